import { setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from '@temporalio/worker';

const IDLE_MS = 200;
const LONGEST_WAIT_MS = 1500;

/**
 * Resolves when no task has begun or ended for a moment, or after a short time anyway. The SDK drops a task that is
 * on its way when it shuts down, and that task then has to time out. Tasks come in bursts, so a quiet moment is the safest
 * time. The worker goes on working meanwhile.
 */
export async function untilIdle(worker: Worker): Promise<void> {
  const began = performance.now();
  let [quietSince, activities] = [began, -1];
  for (let now = began; now - quietSince < IDLE_MS && now - began < LONGEST_WAIT_MS; now = performance.now()) {
    const { numInFlightActivities, numInFlightWorkflowActivations } = worker.getStatus();
    if (numInFlightWorkflowActivations > 0 || numInFlightActivities !== activities) quietSince = now;
    activities = numInFlightActivities;
    await sleep(2);
  }
}
