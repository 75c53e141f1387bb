import type { InjectedSinks } from '@temporalio/worker';
import type { Level, Logger } from 'pino';
import type { ReportSinks, RunEnded, RunEvent, Wait } from '../model/events.js';
import type { Outcome } from '../model/outcomes.js';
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
  const fn: InjectedSinks<ReportSinks>['rollward']['report']['fn'] = ({ workflowId, runId }, subject, news) => {
    // Deferred, because the SDK waits for a sink before it sends the workflow's commands.
    setImmediate(() => {
      const [level, fields] = logLineOf(news);
      log[level]({ workflowId, runId, ...subject, ...fields }, news.message);
      if ('outcome' in news && !news.dryRun) metrics.ended(subject.type, news.outcome, news.seconds);
    });
  };
  return { rollward: { report: { fn } } };
}

function logLineOf(news: RunEvent | RunEnded | Wait): [Level, object] {
  if ('outcome' in news) {
    const { outcome, dryRun, seconds, causes } = news;
    return [LEVELS[outcome] ?? 'warn', { event: 'outcome', outcome, dryRun, seconds, causes }];
  }
  if ('waitingFor' in news && news.waitingFor)
    return [news.held ? 'warn' : 'info', { event: 'wait', waitingFor: news.waitingFor, held: news.held }];
  return ['info', { event: 'type' in news && news.type === 'started' ? 'start' : 'step' }];
}
