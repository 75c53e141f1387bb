import type { Source } from '../../kubernetes/source.js';
import { sameValue } from '../../model/digest.js';
import { valueAt } from '../../model/json.js';
import { annotate, type Controller, type Deployment } from '../../model/kubernetes.js';
import type { Sizes } from '../../model/plan.js';
import { allSides, hasSeen, type Observation, sizesOf } from '../../planning/scaling/observation.js';
import { excessOver, type Push, withoutGrowth } from '../../planning/scaling/stand.js';
import type { Resize } from '../../planning/scaling/verdict.js';
import type { Limit, Session, Slip } from '../driver.js';
import { changed, resized, resumed } from '../pushes.js';
import { resizeBack } from '../size-back.js';
import {
  type Borrowed,
  type DeploymentState,
  HELD_MIN_READY_SECONDS,
  hasSurgeBeenTakenBack,
  holdFor,
  isLent,
  liveSurge,
  withSurge,
} from './hold.js';
import { expectVersion, observeDeployment } from './observe.js';
import { oldShrinks } from './own-shrinks.js';
import { hasTakenHold, lend } from './park.js';
import { MAX_REPLICAS, noteSize, notesOtherSize } from './size.js';

const STRATEGY_PARTS = [['type'], ['rollingUpdate', 'maxSurge'], ['rollingUpdate', 'maxUnavailable']];

/** A Deployment beside the sizes that it has to return to. */
interface Scene {
  session: Session<DeploymentState>;
  limit: Limit;
  live: Deployment;
  observation: Observation;
  goal: Sizes;
}

type Move = Omit<Slip, 'push'>;

/**
 * A paused controller undoes any change of the total, and one that is neither paused nor held rolls on. Under the hold
 * it leaves both sides alone, as long as the total is not below its surge. So that is where pods are put back: the
 * Deployment is paused and held, unpaused, scaled, and parked again.
 */
export async function findDeploymentSlip(
  source: Source,
  session: Session<DeploymentState>,
  limit: Limit,
): Promise<Slip | undefined> {
  const { state } = session.record;
  // Under Recreate there is no step between the versions to stay at.
  if (!state.hold?.strategy?.rollingUpdate || state.lateShrink) return undefined;
  const live = expectVersion(await source.get<Deployment>('Deployment', state.name), state, [state.wanted]);
  const { replicas, paused = false } = live.spec;
  // Again, since the ReplicaSets must not be older than the Deployment.
  const observation = await observeDeployment(source, state, 'forward');
  if (replicas !== limit.observation.size.replicas || replicas !== observation.size.replicas) return {};

  const sizes = sizesOf(observation);
  const scene = { session, limit, live, observation, goal: withoutGrowth(limit.sizes, sizes.new, replicas) };
  const excess = excessOver(scene.goal, sizes.new);
  // A person has paused it, and has to resume it.
  if (paused && !state.parked && isHeld(live) && !excess) return undefined;
  const isThere = limit.still ? sameValue(sizes, scene.goal) : !excess;
  if (isThere && (limit.still ? isAtRest(scene) : isHeld(live) && !paused)) return undefined;

  const push = loosening(scene) ?? (excess && growth(scene));
  return { push: push && { ...push, excess }, ...nextMove(scene, isThere) };
}

function isHeld({ spec }: Deployment): boolean {
  return spec.minReadySeconds === HELD_MIN_READY_SECONDS;
}

function holdWith({ session }: Scene, surge: number): Borrowed {
  return holdFor(withSurge(session.record.bounds, surge));
}

/** Paused beside a whole new side, the controller would empty the old one. There the hold stays. */
function restingPlace(scene: Scene): { values: Borrowed; paused: boolean } {
  const { goal, live, session } = scene;
  const hold = holdWith(scene, goal.old + goal.new - live.spec.replicas);
  return goal.old > 0 && goal.new === live.spec.replicas
    ? { values: hold, paused: false }
    : { values: { ...session.record.state.own.finish, strategy: hold.strategy }, paused: true };
}

function isAtRest(scene: Scene): boolean {
  const { values, paused } = restingPlace(scene);
  const { spec } = scene.live;
  return (
    (spec.paused ?? false) === paused && isHeld(scene.live) !== paused && sameValue(spec.strategy, values.strategy)
  );
}

function loosening(scene: Scene): Push | undefined {
  const { live, session, limit } = scene;
  const { state } = session.record;
  const { strategy } = restingPlace(scene).values;
  const parts = STRATEGY_PARTS.filter((part) => !sameValue(valueAt(live.spec.strategy, part), valueAt(strategy, part)));
  const rewritten = changed(live, 'strategy', parts);
  // A sync may bring the very values that were lent for an earlier step.
  const isForeign = !isLent(state, live.spec.strategy) || (limit.still && hasSurgeBeenTakenBack(state, live));
  const foreign = parts.length > 0 && isForeign ? rewritten : undefined;
  if (foreign?.by || isHeld(live) || live.spec.paused) return foreign;
  return state.parked ? resumed(live) : changed(live, 'minReadySeconds');
}

function growth({ live, observation }: Scene): Push {
  const scaled = observation.new && resized(observation.new.controller);
  return scaled?.by ? scaled : resized(live);
}

function nextMove(scene: Scene, isThere: boolean): Move | undefined {
  const { session, limit, live, observation, goal } = scene;
  const { replicas, paused } = live.spec;
  const sizes = sizesOf(observation);
  // With no new pod, a pause is the only way to make none.
  if (limit.still && (isThere || goal.new === 0)) return rest(scene);

  // With this surge, a pause changes no size.
  const stop = { mend: () => lend(session, () => holdWith(scene, sizes.old + sizes.new - replicas), true) };
  if (!paused && !isHeld(live)) return stop;
  const [repair] = observation.repairs ?? [];
  if (repair) return { mend: () => session.fence.write(repair) };
  if (paused && !isSettled(scene)) return undefined;

  if (paused && !isHeld(live)) {
    if (!limit.still || !favoursOld(scene)) return stop;
    if (sizes.new === goal.new) return rest(scene);
    const resize = resizeBack(observation, goal, limit.bounds);
    return resize && resize.controller === observation.new?.controller ? { mend: () => scale(scene, resize) } : stop;
  }

  // If the old side has the full size and there is no surge, the controller would stop an old pod.
  const surge = goal.old < replicas ? 0 : goal.new;
  const hold = holdWith(scene, surge);
  if (paused && !hasTakenHold(live, observation.new?.controller)) return undefined;
  if (paused || !sameValue(live.spec.strategy, hold.strategy)) {
    const most = { old: surge > 0 ? replicas : replicas - 1, new: replicas };
    return { mend: () => lend(session, () => hold, false), shrinks: shrinksTo(scene, most) };
  }
  const resize = isSettled(scene) && resizeBack(observation, goal, limit.bounds, replicas + surge);
  return resize ? { mend: () => scale(scene, resize) } : undefined;
}

function rest(scene: Scene): Move | undefined {
  if (isAtRest(scene)) return undefined;
  const { values, paused } = restingPlace(scene);
  return { mend: () => lend(scene.session, () => values, paused), shrinks: shrinksTo(scene, scene.goal) };
}

function shrinksTo({ observation: { old, new: fresh } }: Scene, most: Sizes): Resize[] {
  const shrinks = oldShrinks(
    old.map(({ controller }) => controller),
    most.old,
  );
  const isOver = fresh && fresh.controller.spec.replicas > most.new;
  return isOver ? [...shrinks, { controller: fresh.controller, replicas: most.new }] : shrinks;
}

function isSettled({ live, observation }: Scene): boolean {
  const isResizing = allSides(observation).some(({ controller }) => notesOtherSize(controller, live.spec.replicas));
  return hasSeen(live) && !isResizing;
}

/**
 * A paused controller makes up the total on its largest ReplicaSet, and shares a smaller surge out in proportion. Where
 * neither touches the new side, the pause can stay.
 */
function favoursOld({ observation, live, goal }: Scene): boolean {
  const sizes = sizesOf(observation);
  const active = observation.old.filter(({ controller }) => controller.spec.replicas > 0);
  const surge = liveSurge(live);
  if (active.length !== 1 || surge === undefined || Math.min(sizes.old, goal.old) <= sizes.new) return false;
  return Math.round((goal.new * (goal.old + goal.new)) / (live.spec.replicas + surge)) === goal.new;
}

function scale({ session, live }: Scene, { controller, replicas }: Resize): Promise<Controller | undefined> {
  const ceiling = String(live.spec.replicas + (liveSurge(live) ?? 0));
  const noted = annotate(noteSize(controller, live.spec.replicas), { [MAX_REPLICAS]: ceiling });
  return session.scale(noted, replicas);
}
