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
  podsThroughout,
  withCounters,
} from '../../../planning/checks/compare.js';
import { fillQuery } from '../../../planning/checks/placeholders.js';
import { serverNamed } from '../../../planning/checks/prometheus.js';
import { conclusive, type Reading } from '../../../planning/checks/reading.js';
import type { Window } from '../../../planning/checks/sequential-test.js';
import { isActive, statusesOf } from '../../../planning/scaling/readiness.js';
import { sum } from '../../../model/json.js';
import { observeWatched } from '../observe.js';
import type { OpenSession } from '../session.js';
import { askPrometheus } from './prometheus.js';
import type { MeasureTask, Taken } from './task.js';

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
  const look: Look = {
    at: Date.now(),
    pods: { old: livesOf(old.flatMap(({ pods }) => pods)), new: livesOf(fresh?.pods ?? []) },
  };
  let comparison: Comparison = { startedAt: look.at, ...(task.comparison ?? freshComparison()) };

  const server = serverNamed(compare.server, config);
  const ask = async (query: 'events' | 'total', lives: string[], at: number): Promise<number> => {
    const subject = {
      namespace: lock.namespace,
      workload: request.target.name,
      pods: lives.map((life) => life.replace(/\/.*/, '')),
    };
    const answer = await askPrometheus(server, fillQuery(compare[query], subject), session.fence.api.signal, at);
    if (answer.kind === 'value' && query === 'events') comparison = { ...comparison, hasEvents: true };
    if (answer.kind === 'value') return answer.value;
    // Many libraries make a counter only with its first event.
    if (answer.kind === 'unusable' && answer.isEmpty) return 0;
    throw problem('CheckInconclusive', `For ${query}, Prometheus server ${compare.server} ${answer.why}.`, '');
  };
  const { from } = comparison;
  const pods = from && podsThroughout(from, look);
  if (from && pods && pods.old.length > 0 && pods.new.length > 0) {
    const read = async (at: number): Promise<Window> => {
      const side = async (lives: string[]): Promise<Counted> => ({
        events: await ask('events', lives, at),
        total: await ask('total', lives, at),
      });
      const [stable, canary] = await Promise.all([side(pods.old), side(pods.new)]);
      return { old: stable, new: canary };
    };
    const [before, after] = await Promise.all([read(from.at), read(look.at)]);
    comparison = withCounters(comparison, look, before, after);
  } else comparison = { ...comparison, from: look };

  const { isOverdue, ...reading } = judgeComparison(comparison, compare, look.at, timing.progressDeadlineMs);
  return { reading, comparison, isOverdue, findings: remarksOn(reading, comparison, check.name) };
}

function livesOf(pods: Pod[]): string[] {
  return pods
    .filter(isActive)
    .map((pod) => `${pod.metadata.name}/${sum(statusesOf(pod).map(({ restartCount }) => restartCount))}`);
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
