// A chart's hooks. They are no part of the release: nothing marks, prunes or undoes them.
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { discover, readLive, type Served, scoped } from '../../kubernetes/discovery.js';
import { afterApplying } from '../../manifests/apply-merge.js';
import { hasPolicy } from '../../manifests/helm-hooks.js';
import { type Finding, Problem, problem, warning } from '../../model/findings.js';
import { annotate, type KubeObject, type Pod } from '../../model/kubernetes.js';
import { holdsData, isA, labelOfObject } from '../../model/object-kinds.js';
import { unhealthyAmong } from '../../planning/diagnosis/unhealthy.js';
import { explainFailure, explainIdleness, isStartedFor, isWorking, STARTED_FOR } from '../../planning/jobs.js';
import { hasEnded } from '../../planning/scaling/readiness.js';
import { EvidenceReader } from '../shared/evidence.js';
import { withLog } from '../shared/keep-log.js';
import { reasonToKeep } from '../shared/volume-owners.js';
import { runJob, type Watcher } from './job.js';
import type { ObjectTask } from './ledger.js';
import { poll } from './poll.js';
import { naming } from './preview.js';
import { awaitKind } from './write.js';

const DELETION_PATIENCE_MS = 120_000;

/** A Job or a Pod runs at most once for a key, and is awaited. Any other kind is done once it is written. */
export async function runHook(context: Watcher, task: ObjectTask): Promise<{ slots: number }> {
  if (isA(task.object, 'Job')) return runJob(context, task);
  const { api } = context;
  const resource = await awaitKind(api, task.object);
  const hook = scoped(task.object, resource);
  let written: KubeObject | undefined;
  while (!written) written = await naming(hook, unless([409], writeOnce(api, resource, hook, task.key)));
  if (isA(hook, 'Pod')) await awaitPod(context, written, task.request.progressDeadline);
  return { slots: 0 };
}

async function writeOnce(api: KubeApi, resource: Served, hook: KubeObject, key: string): Promise<KubeObject> {
  const found = await readLive(api, resource, hook);
  if (found && isA(hook, 'Pod') && isStartedFor(found, key)) return found;
  const isReplaced = found && (isA(hook, 'Pod') || hasPolicy(hook, 'before-hook-creation'));
  const live = isReplaced && (await remove(api, resource, found)).length === 0 ? undefined : found;
  const merged = afterApplying(hook, live);
  const served = api.serving(resource);
  return live
    ? served.replace(merged)
    : served.create(isA(hook, 'Pod') ? annotate(merged, { [STARTED_FOR]: key }) : merged);
}

/** Unlike Helm, this deletes no data. */
async function remove(api: KubeApi, resource: Served, live: KubeObject): Promise<Finding[]> {
  const reason = holdsData(live) ? 'deleting it would delete what it holds' : await reasonToKeep(api, live);
  if (reason)
    return [
      warning('NotPruned', `Hook ${labelOfObject(live)} is left: ${reason}.`, 'Delete it yourself, if that may go.'),
    ];
  await api.serving(resource).deleteByUid(live);
  const hasGone = async (): Promise<boolean> =>
    (await readLive(api, resource, live))?.metadata.uid !== live.metadata.uid;
  if (await poll(api, DELETION_PATIENCE_MS, hasGone)) return [];
  throw problem('Busy', 'it was deleted, but is still there.', 'Look at its finalizers.');
}

/** With `unfinishedOnly`, this is for a Pod that must not run on under a rollback. */
export async function deleteHook(api: KubeApi, hook: KubeObject, unfinishedOnly = false): Promise<Finding[]> {
  const resource = await discover(api, hook);
  const live = resource && (await readLive(api, resource, scoped(hook, resource)));
  if (!resource || !live || (unfinishedOnly && hasEnded(live))) return [];
  return naming(hook, remove(api, resource, live));
}

async function awaitPod(context: Watcher, started: KubeObject, deadlineMs: number): Promise<void> {
  const { api, report } = context;
  const { name, namespace = '', uid } = started.metadata;
  const evidence = new EvidenceReader({ api, ref: { namespace } });
  const fail = async (finding: Finding, message: string): Promise<never> => {
    const explained = await withLog(context, { workload: `pod/${name}` }, finding);
    throw new Problem({ ...explained, code: 'HookFailed', message: `Hook pod/${name} ${message}` });
  };
  let idleSince = Date.now();
  await poll(api, Infinity, async () => {
    const pod = await api.get<Pod>('Pod', namespace, name);
    if (!pod || pod.metadata.uid !== uid)
      throw problem(
        'HookFailed',
        `Hook pod/${name} was deleted before its outcome was known.`,
        'Find out how far it got.',
      );
    if (pod.status?.phase === 'Succeeded') return true;
    if (hasEnded(pod)) {
      const finding = explainFailure(started, [pod]);
      return fail(finding, finding.message.slice(finding.message.indexOf('failed')));
    }
    if (isWorking([pod])) idleSince = Date.now();
    const idleness = (): ReturnType<typeof explainIdleness> =>
      explainIdleness(started, [pod], evidence.gathered, Date.now());
    if (!isWorking([pod]) && (idleness().final || Date.now() - idleSince > deadlineMs)) {
      await evidence.gather(unhealthyAmong([pod]));
      const finding = evidence.qualify(idleness().finding);
      return fail(finding, `did not run. ${finding.message}`);
    }
    report({ message: `Waiting for hook pod/${name}.` });
    return false;
  });
}
