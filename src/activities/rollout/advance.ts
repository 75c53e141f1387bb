import { error, type Finding, Problem } from '../../model/findings.js';
import type { Bounds, Direction, Plan } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import { changedImages } from '../../planning/diagnosis/image-ids.js';
import { unhealthyIn } from '../../planning/diagnosis/unhealthy.js';
import { lingeringFinding, needsFreshRead, patience, replan } from '../../planning/scaling/advance.js';
import { upTo } from '../../planning/scaling/halts.js';
import { countsOf, type Names, namesOf, type Observation } from '../../planning/scaling/observation.js';
import { describePush } from '../../planning/scaling/stand.js';
import {
  deadlineFinding,
  type Goal,
  judge,
  type Resize,
  type Verdict,
  waitingMessage,
} from '../../planning/scaling/verdict.js';
import { EvidenceReader } from '../shared/evidence.js';
import { observeLive, observeWatched } from './observe.js';
import { putBack } from './put-back.js';
import { Scaler } from './scaler.js';
import { type FencingToken, fenced, type OpenSession } from './session.js';
import { StallClock } from './stall-clock.js';
import { remarkOnSuccess } from './success-remarks.js';
import type { Pod } from '../../model/kubernetes.js';
import { mayBeWaitingForOthers } from '../../planning/diagnosis/neighbours.js';
import { detachEach } from '../../traffic/drain/detach.js';
import { hinderedBy, mindTraffic } from './mind-traffic.js';

export interface Advance extends FencingToken {
  direction: Direction;
  bounds: Bounds;
  goal: Goal;
  halt?: Halt;
}

export interface Advanced {
  names: Names;
  findings: Finding[];
  /** The workload's size was changed from outside, and this is the way on from here. */
  replanned?: Plan;
}

/** Deadlines depend on the time, which no watch announces. So does readiness, while a pod is proving itself. */
const TICK_MS = 1000;
const SHORT_TICK_MS = 250;
/** How much older than a workload a pod may be, and count as started beside it. */
const BESIDE_MS = 60_000;
const AS_SEEN = { settleMs: 0, minReadySeconds: 0 };

/** Waits until a move within the bounds is possible and makes it, as often as it takes to reach the goal. */
export const advance = fenced(async (session, task: Advance, context): Promise<Advanced> => {
  const { settleMs, progressDeadlineMs } = session.record.timing;
  // The earlier version has already shown that it runs.
  const terms = {
    ...task,
    settleMs: task.direction === 'forward' ? settleMs : 0,
    canRollBack: session.record.canRollBack,
  };
  const clock = new StallClock(context.earlier);
  const evidenceReader = new EvidenceReader(session.fence);
  const scaler = new Scaler(session);
  const pushes: Finding[] = [];
  const drains = session.record.resolution.drain !== undefined;
  /** Treats the halt as the rollout's end. A workload that was pushed past it is blocked while it is put back. */
  const keepToHalt = async (seen: Observation): Promise<Observation> => {
    const slip = task.halt && (await putBack(session, seen, task.halt));
    if (slip?.push && pushes.length === 0) pushes.push(describePush(slip.push));
    const blocked = slip && (seen.blocked ?? error('NotReady', 'The workload is being put back to its step.'));
    return upTo(task.halt, blocked ? { ...seen, blocked } : seen, session.record.start);
  };
  /** A first version puts nothing at risk by waiting for the pods that were started beside it. */
  const verdictOnPods = async (seen: Observation): Promise<Verdict> => {
    const verdict = judge(seen, terms, Date.now(), evidenceReader.gathered);
    if (
      verdict.kind !== 'failed' ||
      verdict.finding.code !== 'CrashLoop' ||
      seen.old.length > 0 ||
      terms.canRollBack ||
      !seen.new
    )
      return verdict;
    const { namespace, creationTimestamp = '' } = seen.new.controller.metadata;
    const { items } = await context.api.list<Pod>({ kind: 'Pod', namespace });
    const outwaitsCrashes = mayBeWaitingForOthers(seen.new.pods, items, Date.parse(creationTimestamp) - BESIDE_MS);
    return judge(seen, { ...terms, outwaitsCrashes }, Date.now(), evidenceReader.gathered);
  };
  const verdictOn = async (seen: Observation): Promise<Verdict> => {
    const verdict = await verdictOnPods(seen);
    const hindrance = await mindTraffic(session, task, seen, verdict);
    return hindrance ? hinderedBy(hindrance, countsOf(seen, AS_SEEN, Date.now())) : verdict;
  };

  for (let conflicts = 0, tickMs: number; ; await session.view.changed(tickMs)) {
    let observation = await keepToHalt(await observeWatched(session, task.direction));
    let verdict = await verdictOn(observation);
    const overdue = verdict.kind === 'wait' && clock.tick(verdict) >= patience(verdict, progressDeadlineMs);
    if (overdue || verdict.kind === 'failed')
      await evidenceReader.gather(unhealthyIn(observation, evidenceReader.gathered, Date.now(), true));
    if (overdue || conflicts > 2 || observation.repairs?.length || needsFreshRead(verdict, task)) {
      observation = await keepToHalt(await observeLive(session, task.direction));
      verdict = await verdictOn(observation);
    }
    tickMs = tickAfter(verdict, drains);
    const advanced = {
      names: namesOf(observation),
      findings:
        task.goal.until === 'whole'
          ? [...changedImages(observation.new?.pods ?? []), ...(observation.remarks ?? []), ...pushes]
          : pushes,
    };

    const arrive = async (...more: Finding[]): Promise<Advanced> => {
      const isLast = task.direction === 'forward' && task.goal.until === 'whole' && !task.halt;
      const remarks = isLast ? await remarkOnSuccess(session, observation) : [];
      return { ...advanced, findings: [...advanced.findings, ...more, ...remarks] };
    };

    switch (verdict.kind) {
      case 'reached':
        return arrive();
      case 'resized':
        return { ...advanced, replanned: replan(session.record, observation, task.direction) };
      case 'failed':
        throw new Problem(evidenceReader.qualify(verdict.finding));
      case 'limit':
        await limitSurge(
          session,
          verdict.ceiling - (observation.ownSize ?? observation.size).replicas,
          verdict.resizes,
        );
        break;
      case 'scale': {
        if (task.direction === 'forward' && scaler.shouldGiveWay(verdict.resizes)) break;
        conflicts = (await scaler.scale(verdict.resizes, task.bounds, observation)) ? 0 : conflicts + 1;
        if (conflicts === 0) clock.restart();
        break;
      }
      case 'wait':
        conflicts = 0;
        if (overdue && clock.tick(verdict) >= patience(verdict, progressDeadlineMs)) {
          if (verdict.lingering) return arrive(lingeringFinding(verdict.lingering, verdict.cause));
          throw new Problem(evidenceReader.qualify(deadlineFinding(verdict, progressDeadlineMs)));
        }
        context.report({ message: waitingMessage(verdict), ...clock.reading() });
        evidenceReader.follow(() => unhealthyIn(observation, evidenceReader.gathered, Date.now(), false));
        for (const repair of observation.repairs ?? []) await session.fence.write(repair);
        await evidenceReader.nudge(observation.new?.controller);
    }
  }
});

function tickAfter(verdict: Verdict, drains: boolean): number {
  if (verdict.kind !== 'wait') return SHORT_TICK_MS;
  if (verdict.lookAgainMs !== undefined) return verdict.lookAgainMs;
  if (verdict.probationMs > 0) return SHORT_TICK_MS;
  return drains ? 2 * SHORT_TICK_MS : TICK_MS;
}

async function limitSurge(session: OpenSession, surge: number, resizes: Resize[]): Promise<void> {
  const { pacing } = session.driver;
  if (pacing.style !== 'holding') return;
  // Left with no surge, the workload's controller stops an old pod itself.
  if (await detachEach(session, surge > 0 ? [] : resizes)) await pacing.limitSurge(session, surge);
}
