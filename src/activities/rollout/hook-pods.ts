import { unless } from '../../kubernetes/api-error.js';
import type { Source } from '../../kubernetes/source.js';
import { LockLost } from '../../lock/interruptions.js';
import type { HookRun } from '../../lock/lease.js';
import { type HookSetting, isOurHook, RUN_ANNOTATION } from '../../manifests/hook-pod.js';
import { OPENSHIFT } from '../../manifests/numbered-controller.js';
import { digest } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import { hookExit } from '../../model/hooks.js';
import { withValueAt } from '../../model/json.js';
import { annotate, type Pod } from '../../model/kubernetes.js';
import { hasEnded, isTerminating } from '../../planning/scaling/readiness.js';
import type { Session } from '../../workloads/driver.js';
import { discard, podsLabelled } from './check-pods.js';

/** Finds a workload's hook pods, which stay after a rollout so that their logs can be read. */
const FAMILY_LABEL = 'hooks.rollward/workload';

/** The same after a takeover by the same request, which therefore does not run its hooks again. */
function requestMark({ record }: Session): string {
  return digest([record.id, record.requestDigest]);
}

function ranForThisRequest(session: Session, pod: Pod): boolean {
  return pod.metadata.annotations?.[RUN_ANNOTATION]?.startsWith(requestMark(session)) ?? false;
}

/** Records a try in the lock, unless a later step has already moved on. */
async function claim({ fence }: Session, run: HookRun): Promise<void> {
  await fence.amend((record) => {
    const latest = record.hookRun?.epoch === run.epoch ? record.hookRun : undefined;
    if (latest && latest.step > run.step) throw new LockLost(`Hook pod ${run.pod} belongs to a step that is over.`);
    return latest?.step === run.step && latest.uid ? record : { ...record, hookRun: run };
  });
}

/** Starts a hook's pod, or finds the one that already stands for it. Its fixed name is what makes it run once. */
export async function startHookPod(session: Session, wanted: Pod, setting: HookSetting): Promise<HookRun> {
  const { api, ref, step, live } = session.fence;
  const { name } = wanted.metadata;
  const family = digest(setting.family);
  const mark = `${requestMark(session)}/${ref.epoch}/${step}`;
  const run = { pod: name, family, epoch: ref.epoch, step, startedAt: new Date().toISOString() };
  await claim(session, run);
  for (const earlier of await podsLabelled(session, FAMILY_LABEL, family))
    if (!ranForThisRequest(session, earlier)) await makeWay(session, earlier);

  const labelled = withValueAt(wanted, ['metadata', 'labels', FAMILY_LABEL], family);
  for (;;) {
    // Read first: if the pod has the last of a quota, creating it again is refused before the name is looked at.
    const existing = await live.get<Pod>('Pod', name);
    const created = existing
      ? undefined
      : await unless([409], api.create(annotate(labelled, { [RUN_ANNOTATION]: mark })));
    const pod = existing ?? created;
    if (!pod) continue;
    if (pod.metadata.annotations?.[RUN_ANNOTATION] !== mark && !isReusable(session, pod, setting)) {
      await claim(session, run);
      await makeWay(session, pod);
      continue;
    }
    try {
      await claim(session, { ...run, uid: pod.metadata.uid });
      return { ...run, uid: pod.metadata.uid };
    } catch (thrown) {
      // A creation cannot be fenced, so one that came too late takes itself back.
      if (thrown instanceof LockLost && created) await remove(session, created);
      throw thrown;
    }
  }
}

function isReusable(session: Session, pod: Pod, { adoptsExisting = false }: HookSetting): boolean {
  const { name, labels } = pod.metadata;
  const ours = isOurHook(pod);
  if (!ours && !labels?.[OPENSHIFT.deployerFor]) {
    throw problem(
      'HookFailed',
      `The hook needs the name ${name}, which another pod has.`,
      'Delete or rename that pod.',
    );
  }
  const failed = pod.status?.phase === 'Failed' || Boolean(hookExit(pod)?.exitCode);
  return !failed && !isTerminating(pod) && (ours ? ranForThisRequest(session, pod) : adoptsExisting);
}

/** Stops the hooks that are still running, and waits for them to go. `sparingOwn` spares this request's. */
export async function stopHookPods(session: Session, { sparingOwn = false } = {}): Promise<void> {
  const { fence, record } = session;
  const { hookRun } = record;
  if (!hookRun) return;
  if (!sparingOwn) await claim(session, { ...hookRun, epoch: fence.ref.epoch, step: fence.step });
  const adopted = await fence.live.get<Pod>('Pod', hookRun.pod);
  const pods = [
    ...(await podsLabelled(session, FAMILY_LABEL, hookRun.family)),
    ...(adopted && adopted.metadata.uid === hookRun.uid ? [adopted] : []),
  ];
  for (const pod of pods) {
    const exited = hasEnded(pod) || hookExit(pod) !== undefined;
    if (!exited && !(sparingOwn && ranForThisRequest(session, pod))) await remove(session, pod);
  }
}

async function makeWay(session: Session, pod: Pod): Promise<void> {
  if (await remove(session, pod)) return;
  const { name, namespace = '' } = pod.metadata;
  throw problem(
    'HookFailed',
    `The earlier hook pod ${name}, on node ${pod.spec?.nodeName ?? 'none'}, does not go away.`,
    `If it is certainly not running: kubectl delete pod ${name} -n ${namespace} --force --grace-period=0`,
  );
}

/** Gives false if the pod is still there. */
async function remove(session: Session, pod: Pod): Promise<boolean> {
  const { name, uid } = pod.metadata;
  await discard(session, pod);
  const hasGone = async (source: Source): Promise<boolean> => (await source.get('Pod', name))?.metadata.uid !== uid;
  // Twice, because a hook has 10 s to shut down.
  return (await hasGone(session.fence.live)) || (await session.briefly(hasGone)) || session.briefly(hasGone);
}
