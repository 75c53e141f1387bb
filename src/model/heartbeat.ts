/** How late a heartbeat may be before Temporal takes its worker for dead. */
const GRACE_MS = 1500;
const QUICKEST_MS = 500;
/** With the grace, a dead worker is still noticed within five seconds. */
const SLOWEST_MS = 3000;
/** Of activities that only watch, and whose timeout is long. */
const RESTING_MS = 5000;
const BEATS_A_SECOND = 50;

/** Each heartbeat is a write to Temporal's database, so a worker with many steps under way asks for fewer. */
export function heartbeatTimeoutAmong(steps: number): number {
  return GRACE_MS + Math.min(SLOWEST_MS, Math.max(QUICKEST_MS, (steps * 1000) / BEATS_A_SECOND));
}

export function heartbeatInterval(heartbeatTimeoutMs: number): number {
  return Math.min(RESTING_MS, heartbeatTimeoutMs - GRACE_MS);
}

export function isResting(heartbeatTimeoutMs: number): boolean {
  return heartbeatInterval(heartbeatTimeoutMs) > SLOWEST_MS;
}

/** The type of the activity failure with which a worker that is stopping hands its work to another. */
export const WORKER_SHUTDOWN = 'WorkerShutdown';
