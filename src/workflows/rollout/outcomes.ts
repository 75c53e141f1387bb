import type { Conclusion } from '../shared/run.js';
import type { Stop } from '../shared/stops.js';

export const CONCLUSIONS = {
  overtaken: { outcome: 'superseded', message: "Someone else's change stands." },
  lockLost: { outcome: 'superseded', message: 'This rollout no longer owns the workload.' },
  notRestored: {
    outcome: 'rollback-failed',
    message: 'The earlier version could NOT be restored. The pods were left as they are.',
  },
  notReleased: { outcome: 'failed', message: 'The workload could not be given back.' },
} as const satisfies Record<string, Conclusion>;

/** The end of a rollback that `stop` caused. `Undone` means that someone else had turned the workload back. */
export function restored({ kind }: Stop, pods: string): Conclusion {
  const outcome = kind === 'Undone' ? 'superseded' : kind === 'Aborted' ? 'aborted' : 'rolled-back';
  return { outcome, message: `The earlier version is serving again: ${pods}` };
}

export function withNoWayBack({ kind }: Stop, areUntouched: boolean): Conclusion {
  return kind === 'Aborted' && areUntouched
    ? { outcome: 'aborted', message: 'The new version had not been brought in, so no pod was changed.' }
    : { outcome: 'failed', message: 'There is no earlier version to go back to, so the pods were left as they are.' };
}
