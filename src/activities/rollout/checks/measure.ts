import { ApiError } from '../../../kubernetes/api-error.js';
import { Superseded } from '../../../lock/interruptions.js';
import { Problem } from '../../../model/findings.js';
import type { Measurement } from '../../../model/steps.js';
import type { WorkerConfig } from '../../../model/worker-config.js';
import { fillQuery, fillUrl, refersToPods } from '../../../planning/checks/placeholders.js';
import { judgeAnswer, serverNamed } from '../../../planning/checks/prometheus.js';
import { inconclusive, type Reading } from '../../../planning/checks/reading.js';
import { isActive, isReady } from '../../../planning/scaling/readiness.js';
import type { Context } from '../../shared/context.js';
import { observeWatched } from '../observe.js';
import { type OpenSession, withSession } from '../session.js';
import { probe } from './http.js';
import { runJob } from './job.js';
import { askPrometheus } from './prometheus.js';
import type { MeasureTask, Taken } from './task.js';
import { compareVersions } from './compare.js';

/** One measurement. It writes no workload, so it may run beside the rollout's other activities. */
export function measure(
  context: Context,
  task: MeasureTask,
  config: WorkerConfig,
): Promise<Omit<Taken, 'reading'> & { measurement: Measurement }> {
  // Without samples, which would reach the audit trail out of order.
  return withSession({ ...context, sample: undefined }, task, async (session) => {
    const { reading, ...rest } = await take(context, session, task, config).catch((thrown: unknown) => ({
      reading: asInconclusive(thrown),
    }));
    return { ...rest, measurement: { check: task.check.name, at: new Date().toISOString(), ...reading } };
  });
}

/** A transient error is left to the activity's retries, which find a job's pod again. */
function asInconclusive(thrown: unknown): Reading {
  if (thrown instanceof Problem) return inconclusive(thrown.message);
  if (thrown instanceof ApiError && !thrown.isTransient)
    return inconclusive(`The API server refused: ${thrown.message}`);
  throw thrown;
}

async function take(context: Context, session: OpenSession, task: MeasureTask, config: WorkerConfig): Promise<Taken> {
  const { compare } = task.check;
  if (task.needsPods) await untilOneIsReady(context, session);
  return compare
    ? compareVersions(session, task, compare, config)
    : { reading: await takeReading(context, session, task, config) };
}

async function takeReading(
  context: Context,
  session: OpenSession,
  task: MeasureTask,
  config: WorkerConfig,
): Promise<Reading> {
  const { prometheus, http, job } = task.check;
  if (job) return runJob(context, session, task, job);

  const usesPods = refersToPods(prometheus?.query ?? http?.url ?? '');
  const pods = usesPods ? await newPodNames(session, task) : [];
  if (usesPods && pods.length === 0) return inconclusive('The new version has no pods for {{pods}} to stand for.');
  const subject = { namespace: task.lock.namespace, workload: task.request.target.name, pods };
  if (http) return probe({ ...http, url: fillUrl(http.url, subject) }, config, context.signal);
  if (!prometheus) throw new TypeError(`Check ${task.check.name} has nothing to measure.`);
  const server = serverNamed(prometheus.server, config);
  return judgeAnswer(await askPrometheus(server, fillQuery(prometheus.query, subject), context.signal), prometheus);
}

async function untilOneIsReady({ report }: Context, session: OpenSession): Promise<void> {
  for (; ; await session.view.changed(500)) {
    const { size, new: side } = await observeWatched(session, 'forward');
    if (size.replicas === 0 || side?.pods.some(isReady)) return;
    report({ message: 'Waiting for a ready pod of the new version.' });
  }
}

/** Includes pods that are not ready: what a failing pod reports is what a check is looking for. */
async function newPodNames(session: OpenSession, { needsPods }: MeasureTask): Promise<string[]> {
  try {
    const { new: side } = await observeWatched(session, 'forward');
    return (side?.pods ?? [])
      .filter(isActive)
      .map(({ metadata }) => metadata.name)
      .sort();
  } catch (thrown) {
    // That is also how a workload looks before its new version has been brought in.
    if (thrown instanceof Superseded && !needsPods) return [];
    throw thrown;
  }
}
