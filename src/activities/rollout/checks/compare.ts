import pLimit from 'p-limit';
import { type Finding, problem, warning } from '../../../model/findings.js';
import type { Pod } from '../../../model/kubernetes.js';
import type { Counted } from '../../../model/steps.js';
import type { Compare } from '../../../model/steps-schema.js';
import type { WorkerConfig } from '../../../model/worker-config.js';
import {
  type Comparison,
  freshComparison,
  judgeComparison,
  type Look,
  withLook,
} from '../../../planning/checks/compare.js';
import { fillQuery } from '../../../planning/checks/placeholders.js';
import { serverNamed } from '../../../planning/checks/prometheus.js';
import { conclusive, type Reading } from '../../../planning/checks/reading.js';
import { isActive, statusesOf } from '../../../planning/scaling/readiness.js';
import { sum } from '../../../model/json.js';
import { observeWatched } from '../observe.js';
import type { OpenSession } from '../session.js';
import { askPrometheus } from './prometheus.js';
import type { MeasureTask, Taken } from './task.js';

/** Of each version. Each costs two queries at every look, and its counters go into the history. */
const MOST_PODS = 20;

/** One look at both versions' counters. A query that gives no number is thrown, which makes it inconclusive. */
export async function compareVersions(
  session: OpenSession,
  task: MeasureTask,
  compare: Compare,
  config: WorkerConfig,
): Promise<Taken> {
  const { check, lock, request } = task;
  const { start, timing } = session.record;
  if (start.old === 0) {
    const message = `Check ${check.name} has no old version to compare with, and has measured nothing.`;
    return { reading: conclusive(true, null, message), findings: [warning('Unchecked', message)] };
  }
  const { old, new: fresh } = await observeWatched(session, 'forward');
  const at = Date.now();
  const earlier = { startedAt: at, ...(task.comparison ?? freshComparison()) };
  const server = serverNamed(compare.server, config);
  const inTurn = pLimit(4);

  const ask = async (query: 'events' | 'total', { metadata }: Pod): Promise<number | undefined> => {
    const filled = fillQuery(compare[query], {
      namespace: lock.namespace,
      workload: request.target.name,
      pods: [metadata.name],
    });
    const answer = await inTurn(askPrometheus, server, filled, session.fence.api.signal, at);
    if (answer.kind === 'value') return answer.value;
    if (answer.kind === 'unusable' && answer.isEmpty) return undefined;
    inTurn.clearQueue();
    throw problem('CheckInconclusive', `For ${query}, Prometheus server ${compare.server} ${answer.why}.`, '');
  };
  const read = async (pods: Pod[]): Promise<Look['old']> => {
    const chosen = pods
      .filter(isActive)
      .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name))
      .slice(0, MOST_PODS);
    const entries = chosen.map(async (pod): Promise<[string, Counted][]> => {
      const [events, total] = await Promise.all([ask('events', pod), ask('total', pod)]);
      if (events !== undefined) earlier.hasEvents = true;
      // Many libraries make a counter only with its first event. A total of 0 may be a query's stand-in for no series.
      return total ? [[lifeOf(pod), { events: events ?? 0, total }]] : [];
    });
    return Object.fromEntries((await Promise.all(entries)).flat());
  };
  const [stable, canary] = await Promise.all([read(old.flatMap(({ pods }) => pods)), read(fresh?.pods ?? [])]);

  const comparison = withLook(earlier, { old: stable, new: canary }, at);
  const { isOverdue, ...reading } = judgeComparison(comparison, compare, at, timing.progressDeadlineMs);
  return { reading, comparison, isOverdue, findings: remarksOn(reading, comparison, check.name) };
}

function lifeOf(pod: Pod): string {
  return `${pod.metadata.name}/${sum(statusesOf(pod).map(({ restartCount }) => restartCount))}`;
}

function remarksOn({ verdict }: Reading, { hasEvents }: Comparison, name: string): Finding[] {
  if (verdict !== 'passed' || hasEvents) return [];
  const message = `Check ${name} passed, but its events query matched no series of either version.`;
  return [
    warning(
      'Unchecked',
      message,
      'If there have been such events, correct the query. If not, end it with "or vector(0)".',
    ),
  ];
}
