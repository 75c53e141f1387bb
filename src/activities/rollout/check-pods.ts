import { unless } from '../../kubernetes/api-error.js';
import { LockLost } from '../../lock/interruptions.js';
import type { CheckRun } from '../../lock/lease.js';
import { digest } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import { hookExit } from '../../model/hooks.js';
import type { Pod } from '../../model/kubernetes.js';
import type { Session } from '../../workloads/driver.js';

/** Finds a workload's check pods. The last pod of a check stays after the rollout if it failed, for its log. */
const FAMILY_LABEL = 'checks.rollward/workload';
/** The rollout that a pod ran for: the lock and its epoch. */
const ROLLOUT_LABEL = 'checks.rollward/rollout';

type Build = (mark: string) => Promise<{ pod: Pod; family: string }>;

const rolloutMark = ({ fence: { ref } }: Session): string => digest([ref.id, ref.epoch]);
const isOwn = (session: Session, { metadata }: Pod): boolean =>
  metadata.labels?.[ROLLOUT_LABEL] === rolloutMark(session);

export async function podsLabelled({ fence }: Session, label: string, value: string): Promise<Pod[]> {
  const labelSelector = `${label}=${value}`;
  return (await fence.api.list<Pod>({ kind: 'Pod', namespace: fence.ref.namespace, labelSelector })).items;
}

/** Starts the pod of one measurement, or finds the one that was started. `build` must put its mark in the name. */
export async function startCheckPod(session: Session, check: string, number: number, build: Build): Promise<CheckRun> {
  const { api, ref, live } = session.fence;
  const latest = session.record.checkRuns?.find((run) => run.check === check && run.epoch === ref.epoch);
  if (latest?.uid && latest.number === number) return latest;

  const { pod: wanted, family: familyName } = await build(digest([ref.id, ref.epoch, check, number]).slice(0, 10));
  const { name } = wanted.metadata;
  const family = digest(familyName);
  const run = { check, number, pod: name, family, epoch: ref.epoch, startedAt: new Date().toISOString() };
  const claimed = await claim(session, run);
  if (claimed.uid) return claimed;
  await clearEarlier(session, family);

  const labels = { ...wanted.metadata.labels, [FAMILY_LABEL]: family, [ROLLOUT_LABEL]: rolloutMark(session) };
  for (;;) {
    // Read first: if the pod has the last of a quota, creating it again is refused before the name is looked at.
    const pod =
      (await live.get<Pod>('Pod', name)) ??
      (await unless([409], api.create({ ...wanted, metadata: { ...wanted.metadata, labels } })));
    if (!pod) continue;
    return claim(session, { ...run, uid: pod.metadata.uid }).catch(async (thrown: unknown) => {
      // A creation cannot be fenced, so one that came too late takes itself back.
      if (thrown instanceof LockLost) await discard(session, pod);
      throw thrown;
    });
  }
}

/** Records a run in the lock, and gives the one that stands: a pod that is known to have existed is never replaced. */
async function claim({ fence }: Session, run: CheckRun): Promise<CheckRun> {
  const isSame = ({ check }: CheckRun): boolean => check === run.check;
  const { checkRuns } = await fence.amend((record) => {
    const runs = record.checkRuns ?? [];
    const latest = runs.find((other) => isSame(other) && other.epoch === run.epoch);
    if (latest && latest.number > run.number)
      throw problem('CheckInconclusive', 'A later measurement has already been taken.', '');
    if (latest?.number === run.number && latest.uid) return record;
    return { ...record, checkRuns: [...runs.filter((other) => !isSame(other)), run] };
  });
  return checkRuns?.find(isSame) ?? run;
}

/** Leaves only each check's latest pod. The lock is read after the pods, since a pod is claimed before it exists. */
async function clearEarlier(session: Session, family: string): Promise<void> {
  const pods = await podsLabelled(session, FAMILY_LABEL, family);
  const { checkRuns = [] } = (await session.fence.confirm()).record;
  for (const pod of pods)
    if (!isOwn(session, pod) || !checkRuns.some((run) => run.pod === pod.metadata.name)) await discard(session, pod);
}

/** Removes every check pod but those that have failed. `sparingOwn` spares this rollout's. */
export async function stopCheckPods(session: Session, { sparingOwn = false } = {}): Promise<void> {
  for (const family of new Set(session.record.checkRuns?.map((run) => run.family))) {
    for (const pod of await podsLabelled(session, FAMILY_LABEL, family))
      if (!hookExit(pod)?.exitCode && !(sparingOwn && isOwn(session, pod))) await discard(session, pod);
  }
}

/** Deletes a pod without waiting for it to go: no rollback should wait for a check. */
export async function discard({ fence }: Session, pod: Pod): Promise<void> {
  await unless([409], fence.api.deleteByUid(pod));
}
