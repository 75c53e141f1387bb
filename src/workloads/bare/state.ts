import type { Source } from '../../kubernetes/source.js';
import { Superseded } from '../../lock/interruptions.js';
import type { Restamp } from '../../lock/stamps.js';
import type { Edit } from '../../manifests/edits.js';
import { withoutStandIns } from '../../manifests/stand-ins.js';
import { problem } from '../../model/findings.js';
import { sum } from '../../model/json.js';
import type { Controller } from '../../model/kubernetes.js';
import type { Direction, Size } from '../../model/plan.js';
import { formatTarget, sameTarget, type Target } from '../../model/target.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { hasVersion, isTheOneLocked, sideOf, templateWriter, versionOf } from '../common.js';

export interface Member extends Target {
  /** Absent when a rollout creates the controller, and so a rollback deletes it. */
  uid?: string;
  version: string;
  /** Its size before the rollout, and again after a rollback. */
  startSize: number;
  edits: Edit[];
}

/** A stored format: the bare driver's part of the lock. */
export interface BareState {
  /** Usually two. One when only the size changes, and more when a half-done rollout was taken over. */
  members: Member[];
  /** The version that a rollback returns to. Absent when the workload is new. */
  stable?: Target;
  successor: Target;
  size: Size;
  leaveOld: boolean;
}

export async function getMember(source: Source, member: Member): Promise<Controller | undefined> {
  const controller = await source.get<Controller>(member.kind, member.name);
  return isTheOneLocked(controller, member) ? controller : undefined;
}

export function isStable({ stable }: BareState, member: Target): boolean {
  return stable !== undefined && sameTarget(stable, member);
}

export function restampMember<State extends BareState>(state: State, { stored, from, to }: Restamp): State {
  const target = { kind: stored.kind, name: stored.metadata.name } as Target;
  const members = state.members.map((member) =>
    sameTarget(member, target) && from.includes(member.version) ? { ...member, version: to } : member,
  );
  return { ...state, members };
}

export function successorOf({ members, successor }: BareState): Member | undefined {
  return members.find((member) => sameTarget(member, successor));
}

export async function observeBare(source: Source, state: BareState, direction: Direction): Promise<Observation> {
  const forward = direction === 'forward';
  const growing = state.members.find((member) =>
    forward ? sameTarget(member, state.successor) : isStable(state, member),
  );
  const controller = growing && (await getMember(source, growing));
  const subject = formatTarget(growing ?? state.successor);
  if (!controller || controller.metadata.deletionTimestamp) {
    if (forward) throw new Superseded(`Someone deleted ${subject} during the rollout.`);
    throw problem(
      'NoEarlierVersion',
      `The earlier controller, ${subject}, has been deleted.`,
      'Start a rollout to the version that you want.',
    );
  }
  if (!hasVersion(controller, [growing.version]))
    throw new Superseded(`${templateWriter(controller)} changed the template of ${subject} during the rollout.`);

  const old = await oldSides(source, state, growing, direction);
  return {
    size: forward ? state.size : { replicas: growing.startSize, keepOld: sum(old.map(({ keep }) => keep)) },
    new: await sideOf(source, controller),
    old,
    minReadySeconds: controller.spec.minReadySeconds ?? 0,
    growsItself: false,
  };
}

export async function oldSides(
  source: Source,
  state: BareState,
  growing: Target,
  direction: Direction,
): Promise<Observation['old']> {
  const sides: Observation['old'] = [];
  // Newest first: the pods of an abandoned version go before those that a rollback would need.
  for (const member of state.members.toReversed()) {
    const controller = sameTarget(member, growing) ? undefined : await getMember(source, member);
    if (!controller) continue;
    const keep = direction === 'back' ? member.startSize : isStable(state, member) ? state.size.keepOld : 0;
    sides.push({
      ...(await sideOf(source, controller)),
      keep: Math.min(keep, controller.spec.replicas),
      isEarlier: isStable(state, member),
    });
  }
  return sides;
}

/** The members that still exist, each with its controller and that controller's own template. */
export async function survivors(source: Source, members: Member[]): Promise<Map<Member, Controller>> {
  const found = new Map<Member, Controller>();
  for (const member of members) {
    const controller = await getMember(source, member);
    if (controller) found.set({ ...member, version: versionOf(controller) }, withoutStandIns(controller));
  }
  return found;
}

export async function controllersOf(source: Source, { members }: BareState): Promise<Controller[]> {
  const controllers = await Promise.all(members.map((member) => getMember(source, member)));
  return controllers.filter((controller) => controller !== undefined);
}
