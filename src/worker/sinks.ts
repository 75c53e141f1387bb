import type { InjectedSinks } from '@temporalio/worker';
import type { Level, Logger } from 'pino';
import type { RunEvent, ReportSinks } from '../model/events.js';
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
        fn({ workflowId, runId }, subject, event) {
          // The SDK waits for a sink before it sends the workflow's commands.
          setImmediate(() => {
            const { message, ...fields } = event;
            log[levelOf(event)]({ workflowId, runId, ...subject, ...fields }, message);
            if (event.event === 'outcome' && !event.dryRun) metrics.ended(subject.type, event.outcome, event.seconds);
          });
        },
      },
    },
  };
}

function levelOf(event: RunEvent): Level {
  if (event.event === 'outcome') return LEVELS[event.outcome] ?? 'warn';
  return event.event === 'wait' && event.held ? 'warn' : 'info';
}
