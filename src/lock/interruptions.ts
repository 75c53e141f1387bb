import { error, type Finding } from '../model/findings.js';

/** Someone else has changed the workload. The lock is still ours, and so is the tidying up. */
export class Superseded extends Error {
  override readonly name: 'Superseded' | 'Undone' = 'Superseded';
  readonly finding: Finding;

  constructor(message: string) {
    super(message);
    this.finding = error(
      'OtherWriter',
      message,
      'Find out who else deploys this workload, then start again if need be.',
    );
  }
}

/** Someone else has put the earlier version back, as `kubectl rollout undo` does. Its pods still have to return. */
export class Undone extends Superseded {
  override readonly name = 'Undone';
}

/** The lock is no longer ours, so nothing more may be written. */
export class LockLost extends Error {
  override readonly name = 'LockLost';
  readonly finding: Finding;

  constructor(message: string) {
    super(message);
    this.finding = error('Superseded', message, 'See where the workload stands with rollward status.');
  }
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
