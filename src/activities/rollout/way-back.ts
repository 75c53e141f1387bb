import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../kubernetes/api-error.js';
import { missingPermissions } from '../../kubernetes/cluster-check.js';
import type { Fence } from '../../lock/fence.js';
import { trialPod } from '../../manifests/trial-pod.js';
import { type Finding, Problem } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { diagnoseLonePod } from '../../planning/diagnosis/index.js';
import { hasEnded, isReady, statusesOf } from '../../planning/scaling/readiness.js';
import { cannotStart, obstaclesTo, stopsOnTrust, withoutTrust } from '../../planning/scaling/way-back.js';
import type { EarlierVersion } from '../../workloads/driver.js';
import { EvidenceReader } from '../shared/evidence.js';
import { make, remove } from './made.js';
import { PreflightReader } from './preflight-reader.js';
import { drainBeforeTurn, drainBeforeUnpark } from './drains.js';
import type { OpenSession } from './session.js';

/** A pull that is merely slow holds a rollback up for this long. One that has failed gets time for another try. */
const SLOW_PULL_MS = 10_000;
const FAILED_PULL_MS = 30_000;

/**
 * Points the workload at its earlier version, having checked that this can start. If it cannot, a rollout that can add
 * a pod before it stops one goes on in that way, and any other throws the cause and leaves its pods serving.
 */
export async function turnBack(session: OpenSession): Promise<void> {
  const { fence, driver, record } = session;
  const earlier = await driver.earlierVersion(fence.live, record.state);
  const obstacles = earlier && stopsOnTrust(earlier, record) ? await findObstacles(session, earlier) : [];
  const { pacing } = driver;
  const turn = async (): Promise<void> => {
    await drainBeforeUnpark(session);
    if (earlier) await drainBeforeTurn(session, 'back', earlier.replicas);
    if (pacing.style !== 'scaling') await pacing.turnBack(session);
  };
  if (obstacles.length === 0) return turn();

  const refusal = new Problem(...obstacles.map(cannotStart));
  if (record.pace.style === 'recreate') throw refusal;
  const inPlace = pacing.style === 'replacing';
  session.record = await fence.amend((lock) => ({
    ...lock,
    earlierCannotStart: true,
    ...(!inPlace && withoutTrust(lock)),
  }));
  // Left as it is, the workload's own controller would finish the rollout that has failed.
  await turn();
  if (inPlace) throw refusal;
}

async function findObstacles(session: OpenSession, earlier: EarlierVersion): Promise<Finding[]> {
  const { template, pods, otherPods, inPlace } = earlier;
  const { api, ref } = session.fence;
  const surroundings = await new PreflightReader(api, ref.namespace).surroundings(template, otherPods, {
    neighbours: false,
  });
  for (const claim of inPlace?.ownClaims ?? []) surroundings.claims.delete(claim);
  // Such a pod takes the place of the one on its node.
  if (inPlace?.perNode) surroundings.nodes = undefined;
  // The rollout was forced past the same refusal, and its pods were admitted after all.
  if (session.record.findings.some(({ code }) => code === 'AdmissionDenied')) surroundings.denial = undefined;
  const obstacles = obstaclesTo(earlier, surroundings);
  return obstacles.length > 0 || pods.some(isReady) ? obstacles : tryImages(session, earlier);
}

/** Registries delete old images, and only a kubelet can tell. A trial that cannot be made stands in nobody's way. */
async function tryImages({ fence, record }: OpenSession, { template }: EarlierVersion): Promise<Finding[]> {
  const { api, ref } = fence;
  if ((await missingPermissions(api, ref.namespace, { Pod: ['get', 'create', 'delete'] })).length > 0) return [];
  const name = `rollward-trial-${record.id}`;
  try {
    await make(fence, trialPod(template, name, ref.namespace));
    return await awaitPulls(fence, name);
  } catch (thrown) {
    if (thrown instanceof ApiError) return [];
    throw thrown;
  } finally {
    await remove(fence, { kind: 'Pod', name });
  }
}

async function awaitPulls(fence: Fence, name: string): Promise<Finding[]> {
  const evidenceReader = new EvidenceReader(fence);
  for (const began = Date.now(); ; await sleep(250)) {
    const pod = await fence.live.get<Pod>('Pod', name);
    if (!pod || hasEnded(pod)) return [];
    evidenceReader.follow(() => ({ objects: [pod], nodes: [], leases: false }));
    const now = Date.now();
    const { finding, final } = diagnoseLonePod(pod, evidenceReader.gathered, now, [pod]);
    const reasons = statusesOf(pod).map(({ state }) => state?.waiting?.reason ?? '');
    const failing = finding.code === 'ImagePull' && reasons.some((reason) => reason.includes('Image'));
    if (failing && (final || now - began > FAILED_PULL_MS)) return [finding];
    const pulling = reasons.length === 0 || reasons.includes('ContainerCreating');
    if (!failing && (!pulling || finding.code === 'Unschedulable' || now - began > SLOW_PULL_MS)) return [];
  }
}
