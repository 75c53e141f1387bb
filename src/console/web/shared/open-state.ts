import type { Need } from '../../../model/open-run.js';
import type { WaitingFor } from '../../../model/outcomes.js';
import type { State } from './parts.js';

export const NEEDS: Record<Need, State> = {
  held: ['Held', 'bad'],
  approval: ['Needs approval', 'warn'],
  paused: ['Paused', 'plain'],
};

const WAITS: Record<WaitingFor, State> = {
  pods: ['Rolling', 'busy'],
  hook: ['Running a hook', 'busy'],
  check: ['Checking', 'busy'],
  delay: ['Waiting', 'busy'],
  lock: ['Queued', 'plain'],
  window: ['Outside window', 'plain'],
  approval: NEEDS.approval,
  resume: NEEDS.paused,
};

export function openState(needs: Need | null, waitingFor: WaitingFor | null, goingBack: boolean): State {
  if (needs) return NEEDS[needs];
  if (goingBack) return ['Rolling back', 'warn'];
  return waitingFor ? WAITS[waitingFor] : ['Running', 'busy'];
}
