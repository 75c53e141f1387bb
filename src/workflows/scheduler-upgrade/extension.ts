import type { Extension } from '../rollout/extension.js';
import { INTERRUPTED, unless } from '../shared/interrupt.js';

/** Enough for a new leader to take the lock over. Nothing is scheduled while a broken scheduler holds it. */
const VERIFY_WITHIN_MS = 60_000;

/** Writes the scheduler's ConfigMap before its pods, and verifies it after them. An upgrade's undo is verified too. */
export const schedulerRollout: Extension = {
  attach({ journal, steering, request, call, reports }) {
    const { scheduler, progressDeadline: patienceMs = VERIFY_WITHIN_MS } = request;
    const restoredTo = request.errand?.scheduler;
    if (!scheduler && !restoredTo) return {};
    return {
      async prepare() {
        if (scheduler)
          await call('writeSchedulerConfig', `write ConfigMap ${reports.scheduler?.configMap ?? ''}`, { request });
      },

      async verify(direction) {
        const which = direction === 'forward' && !restoredTo ? 'new' : 'restored';
        const summary = `verify the ${which} scheduler: its weights, and a canary pod`;
        journal.doing('check', `Waiting to ${summary}.`);
        const verified = await unless(
          () => direction === 'forward' && steering.aborted,
          () => call('verifyScheduler', summary, { direction, expect: scheduler?.expect, patienceMs, restoredTo }),
        );
        if (verified === INTERRUPTED) return undefined;
        journal.find(...verified.findings);
        return verified.message;
      },
    };
  },
};
