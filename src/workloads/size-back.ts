import { problem } from '../model/findings.js';
import type { Controller } from '../model/kubernetes.js';
import type { Bounds, Sizes } from '../model/plan.js';
import { stableIndex } from '../planning/scaling/halts.js';
import { countsOf, type Observation } from '../planning/scaling/observation.js';
import { AS_REPORTED, countSide } from '../planning/scaling/readiness.js';
import { moveBack } from '../planning/scaling/stand.js';
import type { Resize } from '../planning/scaling/verdict.js';
import type { EarlierVersion } from './driver.js';

/** The next write on the way back to `goal`, for a kind that has a controller for each version. */
export function resizeBack(
  observation: Observation,
  goal: Sizes,
  bounds: Bounds,
  leastTotal?: number,
): Resize | undefined {
  const now = Date.now();
  const { old } = countsOf(observation, { minReadySeconds: 0, settleMs: 0 }, now);
  const fresh = countSide(
    observation.new?.controller.spec.replicas ?? 0,
    observation.new?.pods ?? [],
    AS_REPORTED,
    now,
  );
  const move = moveBack({ old, new: fresh }, goal, bounds, leastTotal);
  if (move.new !== undefined && observation.new) return { controller: observation.new.controller, replicas: move.new };
  if (move.old === undefined) return undefined;
  const controller = move.old > old.spec ? toGrow(observation) : toShrink(observation);
  return { controller, replicas: Math.max(0, controller.spec.replicas + move.old - old.spec) };
}

function toGrow(observation: Observation): Controller {
  const stable = observation.old[stableIndex(observation)];
  if (stable) return stable.controller;
  throw problem(
    'NoEarlierVersion',
    'The rollout is past its step, and cannot be put back: the controller of the earlier version has been deleted.',
    'Start a rollout to the version that you want.',
  );
}

function toShrink(observation: Observation): Controller {
  const stable = toGrow(observation);
  const others = observation.old.map(({ controller }) => controller).filter((other) => other !== stable);
  return others.find(({ spec }) => spec.replicas > 0) ?? stable;
}

/** For the kinds that can be observed on the way back without being turned first. */
export function earlierInRollback({ new: earlier, old, size }: Observation): EarlierVersion | undefined {
  return (
    earlier && {
      template: earlier.controller.spec.template,
      replicas: size.replicas,
      pods: earlier.pods,
      otherPods: old.flatMap(({ pods }) => pods),
    }
  );
}
