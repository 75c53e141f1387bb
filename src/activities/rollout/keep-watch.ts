import type { GateNotice } from '../../model/approvals.js';
import { formatDuration } from '../../model/duration.js';
import { error, type Finding, Problem } from '../../model/findings.js';
import type { Size } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import { formatTarget } from '../../model/target.js';
import { NO_EVIDENCE } from '../../planning/diagnosis/evidence.js';
import { diagnose } from '../../planning/diagnosis/index.js';
import { unhealthyIn } from '../../planning/diagnosis/unhealthy.js';
import { resolveBounds } from '../../planning/scaling/bounds.js';
import { upTo } from '../../planning/scaling/halts.js';
import { type Observation, sizesOf } from '../../planning/scaling/observation.js';
import { isActive, isReady, readyCondition } from '../../planning/scaling/readiness.js';
import { diagnoseRelapse } from '../../planning/scaling/verification.js';
import { hasMoved } from '../../traffic/router.js';
import { announceGate } from '../approvals/announce-gate.js';
import { EvidenceReader } from '../shared/evidence.js';
import { confirmWatched, observeWatched } from './observe.js';
import { type FencingToken, fenced, type OpenSession } from './session.js';
import { keepStand, takeStand } from './stand.js';
import { followDrains } from './drains.js';

export interface Watch extends FencingToken {
  failOnCrash: boolean;
  begun: boolean;
  /** The halt that has been reached, with every new pod ready. */
  resting?: { halt: Halt; size: Size };
  /** Of the gate at which the rollout waits. */
  notice?: GateNotice;
}

/** How long the new version may have the traffic and no ready pod, while the old version stands by. */
const UNSERVED_MS = 3000;
/** How often a router reads its routes. A worker's role need not let it watch them. */
const ROUTES_MS = 2000;

export interface Watched {
  /** Someone has pushed or resized the workload, or its weight has changed, and the wait goes on. Absent when the halt needs more new pods. */
  findings?: Finding[];
}

/**
 * Keeps the pods where they stand, and makes no new one. It throws when the rollout cannot go on waiting, and returns
 * only when there is something to report, or a halt has grown.
 */
export const keepWatch = fenced(async (session, task: Watch, { api }): Promise<Watched> => {
  const { failOnCrash, begun, resting, notice, lock } = task;
  if (notice) await announceGate(api, [{ namespace: lock.namespace, target: formatTarget(lock.target) }], notice);
  const evidenceReader = new EvidenceReader(session.fence);
  const { progressDeadlineMs } = session.record.timing;
  const { router, driver } = session;
  const { pacing } = driver;
  const latestWeight = (): string | undefined => session.record.routed?.weights.at(-1)?.at;
  const reported = latestWeight();
  for (
    let unreadySince: number | undefined, settled = true, isDraining = false;
    ;
    await session.view.changed(unreadySince || !settled || isDraining ? 1000 : router ? ROUTES_MS : 60_000)
  ) {
    if (!begun) {
      await confirmWatched(session);
      continue;
    }
    const whole = await observeWatched(session, 'forward');
    // An earlier release of Rollward may have parked the rollout without writing a stand.
    const isParked =
      resting !== undefined || !failOnCrash || (pacing.style === 'holding' && pacing.isParked(session.record.state));
    if (isParked && session.record.stand === undefined)
      await takeStand(session, { halt: resting?.halt, arrived: true }, whole);
    const kept = await keepStand(session, whole);
    if (kept.findings.length > 0 || latestWeight() !== reported) return { findings: kept.findings };
    isDraining = (await followDrains(session)) !== undefined;
    ({ settled } = kept);

    const observation = upTo(resting?.halt, whole, session.record.start);
    if (resting && settled && sizesOf(observation).new < observation.size.replicas) return {};
    const ready = observation.new?.pods.filter(isReady).length ?? 0;
    // The places that a StatefulSet has yet to fill count as new, and will be old.
    const expected = Math.min(
      observation.staysNew && !settled ? (observation.new?.pods.length ?? 0) : sizesOf(observation).new,
      observation.size.replicas,
    );
    unreadySince = resting && ready < expected ? (unreadySince ?? firstLapse(observation)) : undefined;
    const unserved = ready === 0 && router !== undefined && hasMoved(session.record, 'active') !== false;
    const patienceMs = Math.min(progressDeadlineMs, unserved ? UNSERVED_MS : Infinity);
    if (unreadySince && Date.now() - unreadySince > patienceMs) {
      const lapse = `A new pod has not been ready for ${formatDuration(patienceMs)}.`;
      const cause = (await investigate(evidenceReader, observation))?.finding ?? error('NotReady', '');
      throw new Problem(
        evidenceReader.qualify({ ...cause, severity: 'error', message: `${cause.message} ${lapse}`.trim() }),
      );
    }
    if (failOnCrash) await failOnRelapse(session, evidenceReader, observation);
    if (failOnCrash && diagnose(observation, NO_EVIDENCE, Date.now())?.final) {
      const diagnosis = await investigate(evidenceReader, observation);
      if (diagnosis?.final) throw new Problem(evidenceReader.qualify(diagnosis.finding));
    }
  }
});

/** When a new pod first turned unready. It is read from the pods, since a pause or a new run restarts the watch. */
function firstLapse({ new: fresh }: Observation): number {
  const unready = fresh?.pods.filter((pod) => isActive(pod) && !isReady(pod)) ?? [];
  const times = unready.flatMap((pod) => readyCondition(pod)?.lastTransitionTime ?? []);
  return Math.min(Date.now(), ...times.map(Date.parse));
}

async function investigate(
  evidenceReader: EvidenceReader,
  observation: Observation,
): Promise<ReturnType<typeof diagnose>> {
  await evidenceReader.gather(unhealthyIn(observation, evidenceReader.gathered, Date.now(), true));
  return diagnose(observation, evidenceReader.gathered, Date.now());
}

/** For a rollout that stands still: throws if new pods have restarted and left the workload below its floor. */
async function failOnRelapse(
  { record }: OpenSession,
  evidenceReader: EvidenceReader,
  observation: Observation,
): Promise<void> {
  const { minAvailable } = resolveBounds(record.pace, observation.ownSize ?? observation.size);
  const rule = { floor: minAvailable, settleMs: record.timing.settleMs };
  const find = (): Finding | undefined => diagnoseRelapse(observation, rule, evidenceReader.gathered, Date.now());
  const relapse = record.canRollBack && find();
  if (!relapse) return;
  await evidenceReader.gather(unhealthyIn(observation, evidenceReader.gathered, Date.now(), true));
  throw new Problem(evidenceReader.qualify(find() ?? relapse));
}
