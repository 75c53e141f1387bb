import type { InjectedSinks } from '@temporalio/worker';
import type { Level, Logger } from 'pino';
import type { Happening, ReportSinks } from '../model/happening.js';
import type { Outcome } from '../model/result.js';
import type { Metrics } from './metrics.js';

const LEVELS: Partial<Record<Outcome, Level>> = {
  succeeded: 'info',
  unchanged: 'info',
  detached: 'info',
  'rollback-failed': 'error',
  failed: 'error',
};

/** Turns what workflows report into log lines and counts. */
export function reportSinks(log: Logger, metrics: Metrics): InjectedSinks<ReportSinks> {
  return {
    rollward: {
      report: {
        fn({ workflowId, runId }, subject, happening) {
          // The SDK waits for a sink before it sends the workflow's commands.
          setImmediate(() => {
            const { message, ...fields } = happening;
            log[levelOf(happening)]({ workflowId, runId, ...subject, ...fields }, message);
            if (happening.event === 'outcome' && !happening.dryRun)
              metrics.ended(subject.type, happening.outcome, happening.seconds);
          });
        },
      },
    },
  };
}

function levelOf(happening: Happening): Level {
  if (happening.event === 'outcome') return LEVELS[happening.outcome] ?? 'warn';
  return happening.event === 'wait' && happening.held ? 'warn' : 'info';
}
