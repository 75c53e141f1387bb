import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { readLive } from '../../kubernetes/discovery.js';
import type { Resource } from '../../kubernetes/resources.js';
import { formatSelector } from '../../kubernetes/source.js';
import { afterApplying } from '../../manifests/apply-merge.js';
import { type Finding, Problem, problem, warning } from '../../model/findings.js';
import { withValueAt } from '../../model/json.js';
import { annotate, isControlledBy, type Pod } from '../../model/kubernetes.js';
import { unhealthyAmong } from '../../planning/diagnosis/unhealthy.js';
import {
  didNotStart,
  endOf,
  explainFailure,
  explainIdleness,
  isStartedFor,
  isWorking,
  type Job,
  jobIsBusy,
  STARTED_FOR,
} from '../../planning/jobs.js';
import { hasEnded } from '../../planning/scaling/readiness.js';
import type { Context } from '../shared/context.js';
import { EvidenceReader } from '../shared/evidence.js';
import { saveSnapshot } from '../shared/undo-snapshot.js';
import { JobLog } from './job-log.js';
import { earlierSnapshots, entryFor, type ObjectTask, refOf } from './ledger.js';
import { poll } from './poll.js';
import { naming } from './preview.js';
import { isHook } from '../../manifests/helm-hooks.js';
import { isOfRelease } from '../../model/release.js';

const JOBS: Resource = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs' };
const EXPIRY = ['spec', 'ttlSecondsAfterFinished'];
/** A longer gap between two looks means that the worker or the API server was away, which is not the Job's fault. */
const LONGEST_TICK_MS = 2000;

export type Watcher = Pick<Context, 'api' | 'report' | 'earlier' | 'showsLogs'>;

/** Starts the Job, at most once for a key, and waits until it has completed. */
export async function runJob(context: Watcher, task: ObjectTask): Promise<{ slots: number }> {
  const uid = await naming(task.object, startOnce(context.api, task));
  await awaitCompletion(context, task, uid);
  return { slots: 2 };
}

/** Saves two undo snapshots: one before the Job is created, and one with its uid afterwards. */
async function startOnce(api: KubeApi, task: ObjectTask): Promise<string | undefined> {
  const [, started] = (await earlierSnapshots(api, task, [task.object])).flat();
  if (started) return started.uid;
  const entry = entryFor(task.object, JOBS, task.object);
  await saveSnapshot(api, refOf(task), task.slot, entry);
  // The Job must not expire before its outcome has been seen, so `settleJob` adds the expiry later.
  const wanted = withValueAt(
    annotate(afterApplying(task.object, undefined), { [STARTED_FOR]: task.key }),
    EXPIRY,
    undefined,
  );
  const job = await poll(api, task.request.progressDeadline, async () => {
    const live = await readLive<Job>(api, JOBS, wanted);
    if (!live) return unless([409], api.serving(JOBS).create(wanted));
    if (isStartedFor(live, task.key)) return live;
    if (!(await mayReplace(api, task.object, live))) throw new Problem(jobIsBusy(live));
    await stopJob(api, live, false);
    await unless([409], api.serving(JOBS).delete(live));
    return undefined;
  });
  if (!job) throw problem('Busy', 'the finished Job of that name does not go away.', 'Look at its finalizers.');
  await saveSnapshot(api, refOf(task), task.slot + 1, { ...entry, uid: job.metadata.uid });
  return job.metadata.uid;
}

/** A release also replaces a Job that cannot run, or the deploy that corrects it would be refused for ever. */
export async function mayReplace(api: KubeApi, manifest: Job, live: Job): Promise<boolean> {
  if (endOf(live)) return true;
  return (isOfRelease(manifest) || isHook(manifest)) && !isWorking(await podsOf(api, live));
}

async function podsOf(api: KubeApi, job: Job): Promise<Pod[]> {
  const labelSelector = formatSelector(job.spec?.selector?.matchLabels);
  const { items } = await api.list<Pod>({ kind: 'Pod', namespace: job.metadata.namespace, labelSelector });
  return items.filter((pod) => isControlledBy(pod, job));
}

async function awaitCompletion(
  { api, report, earlier, showsLogs }: Watcher,
  { object, request }: ObjectTask,
  uid: string | undefined,
): Promise<void> {
  const { name, namespace = '' } = object.metadata;
  const evidenceReader = new EvidenceReader({ api, ref: { namespace } });
  const log = new JobLog({ api, showsLogs }, name);
  let stalledMs = earlier?.stalledMs ?? 0;
  let last = { at: Date.now(), ended: 0 };
  await poll(api, Infinity, async () => {
    const job = await readLive<Job>(api, JOBS, object);
    if (!job || job.metadata.uid !== uid)
      throw problem(
        'JobFailed',
        `Job ${name} was deleted before its outcome was known.`,
        'Find out how far it got before you run it again.',
      );
    if (endOf(job)?.type === 'Complete') return true;
    const pods = await podsOf(api, job);
    if (endOf(job)) throw new Problem(await log.addTo(explainFailure(job, pods)));
    await log.follow(pods);

    const now = { at: Date.now(), ended: pods.filter(hasEnded).length };
    const advances = isWorking(pods) || now.ended > last.ended;
    stalledMs = advances ? 0 : stalledMs + Math.min(LONGEST_TICK_MS, now.at - last.at);
    last = now;
    const idleness = (): ReturnType<typeof explainIdleness> =>
      explainIdleness(job, pods, evidenceReader.gathered, now.at);
    const late = stalledMs > request.progressDeadline;
    if (!advances && (late || idleness().final)) {
      const unhealthy = unhealthyAmong(pods);
      await evidenceReader.gather({ ...unhealthy, objects: [...unhealthy.objects, job] });
      const cause = evidenceReader.qualify(await log.addTo(idleness().finding));
      throw new Problem(didNotStart(job, cause, late ? request.progressDeadline : undefined));
    }
    report({
      stalledMs,
      message: `Waiting for Job ${name}. ${advances ? 'It is running.' : idleness().finding.message}`,
    });
    return false;
  });
}

/** Nothing may go back under a migration that still runs. A Job that failed stays, so that its output can be read. */
export async function stopJob(api: KubeApi, job: Job, mustStay: boolean): Promise<Finding[]> {
  if (!mustStay && endOf(job)?.type !== 'Failed') await api.serving(JOBS).deleteByUid(job);
  // Past its deadline, its controller stops its pods.
  if (mustStay && !endOf(job)) await api.serving(JOBS).replace(withValueAt(job, ['spec', 'activeDeadlineSeconds'], 1));
  return awaitStop(api, job);
}

/** Up to Kubernetes 1.30, a Job counts as failed while its pods are still stopping. */
async function awaitStop(api: KubeApi, job: Job): Promise<Finding[]> {
  const graceMs = ((job.spec?.template.spec?.terminationGracePeriodSeconds ?? 30) + 30) * 1000;
  if (await poll(api, graceMs, async () => (await podsOf(api, job)).every(hasEnded))) return [];
  return [
    warning(
      'SlowTermination',
      `Pods of Job ${job.metadata.name} have not finished shutting down.`,
      'Look at their nodes.',
    ),
  ];
}

/** Lets a Job expire as its manifest asks, now that its outcome is recorded. */
export async function settleJob(api: KubeApi, { object, key }: ObjectTask): Promise<object> {
  const job = await readLive<Job>(api, JOBS, object);
  if (job && isStartedFor(job, key))
    await unless(
      [404],
      api.serving(JOBS).replace(withValueAt(job, EXPIRY, (object as Job).spec?.ttlSecondsAfterFinished)),
    );
  return {};
}
