import type { VERDICTS } from '../model/activities.js';
import { error, type Finding, Problem, problem } from '../model/findings.js';
import type { Request } from '../model/request.js';
import { formatTarget } from '../model/target.js';

/** Someone else has changed the workload. The lock is still ours, and so is the tidying up. */
export class Superseded extends Error {
  override readonly name: 'Superseded' | 'Undone' = 'Superseded';
}

/** Someone else has put the earlier version back, as `kubectl rollout undo` does. Its pods still have to return. */
export class Undone extends Superseded {
  override readonly name = 'Undone';
}

/** The lock is no longer ours, so nothing more may be written. */
export class LockLost extends Error {
  override readonly name = 'LockLost';
}

/** Something that holds no lock of ours is rolling the workload, until this pod ends. */
export class BusyWithPod extends Error {
  override readonly name = 'BusyWithPod';
  readonly pod: string;

  constructor(pod: string, message: string) {
    super(message);
    this.pod = pod;
  }
}

/** The verdict on a rollout that an error stands for, if it is one. */
export function verdictOf(thrown: unknown): { kind: (typeof VERDICTS)[number]; findings: Finding[] } | undefined {
  if (thrown instanceof Problem) return { kind: 'Problem', findings: thrown.findings };
  if (thrown instanceof LockLost) {
    const remedy = 'See where the workload stands with rollward status.';
    return { kind: 'LockLost', findings: [error('Superseded', thrown.message, remedy)] };
  }
  if (thrown instanceof BusyWithPod) return { kind: 'Superseded', findings: [error('OtherWriter', thrown.message)] };
  if (!(thrown instanceof Superseded)) return undefined;
  const remedy = 'Find out who else deploys this workload, then start again if need be.';
  return { kind: thrown.name, findings: [error('OtherWriter', thrown.message, remedy)] };
}

/** Refuses a rollout that cannot take over from the one that holds the lock. */
export function halfWayThrough(
  { target, namespace }: Pick<Request, 'target' | 'namespace'>,
  theirs: string,
  ours: string,
): Problem {
  return problem(
    'Busy',
    `${formatTarget(target)} is half way through ${theirs}, and ${ours} cannot start from there.`,
    `Abort that one. If it was abandoned, run: rollward recover ${formatTarget(target)} -n ${namespace} --revert`,
  );
}
