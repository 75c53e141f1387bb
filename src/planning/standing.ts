// What a run says of itself in a list.
import { isError } from '../model/findings.js';
import { isObject, listOf, valueAt } from '../model/json.js';
import type { RunProgress, Standing } from '../model/open-run.js';
import { STAGE_TYPES, type StageStatus } from '../model/pipeline.js';
import type { Direction, Plan } from '../model/plan.js';
import type { Status } from '../model/result.js';
import type { Halt } from '../model/steps.js';
import { DNS_LABEL } from '../model/target.js';
import { abridge } from './abridge.js';

/** A list has hundreds of these, and a history one for each step. */
const MOST = { changes: 3, namespaces: 50, gates: 10, characters: 300 } as const;

export type Origin = Pick<Standing, 'actor' | 'namespaces'>;
export type Seen = Pick<Status, 'waitingFor' | 'held' | 'message' | 'findings' | 'change' | 'trafficWeights'> &
  Pick<Standing, 'gates' | 'progress'>;

/** Reads the input leniently, as it has not been checked yet. */
export function originOf(input: unknown): Origin {
  const { actor, stages } = isObject(input) ? input : {};
  const namespaces = listOf(stages).flatMap((stage) => {
    const own = STAGE_TYPES.map((type) => valueAt(stage, [type, 'namespace']));
    const placed = listOf(valueAt(stage, ['clusters'])).map((place) => valueAt(place, ['with', 'namespace']));
    return placed.length > 0 ? placed.flatMap((namespace) => namespace ?? own) : own;
  });
  const isName = (name: unknown): name is string => typeof name === 'string' && DNS_LABEL.test(name);
  return {
    actor: typeof actor === 'string' ? actor.slice(0, 200) : null,
    namespaces: [...new Set(namespaces.filter(isName))].slice(0, MOST.namespaces),
  };
}

export function standingOf({ actor, namespaces }: Origin, seen: Seen, now: string, before?: Standing): Standing {
  const { waitingFor, held, progress, change, findings } = seen;
  const standing: Standing = {
    version: 1,
    actor,
    namespaces,
    change: change ? abridge(change, MOST) : null,
    progress,
    weight: seen.trafficWeights?.at(-1)?.weight ?? null,
    waitingFor,
    since: now,
    held,
    code: findings.find(isError)?.code ?? null,
    gates: seen.gates.slice(0, MOST.gates),
    message: seen.message.slice(0, MOST.characters),
  };
  return before && waitOf(before) === waitOf(standing) ? { ...standing, since: before.since } : standing;
}

/** It has moved no pod and needs nobody. Of a stage, its parent's row says as much. */
export function isOnlyStarting({ progress, gates, waitingFor }: Standing): boolean {
  return progress === null && gates.length === 0 && (waitingFor === 'lock' || waitingFor === 'pods');
}

/** Equal for as long as one wait lasts. A gate's wait goes on while a pipeline's other stages move. */
function waitOf({ waitingFor, held, gates: [gate], progress, message }: Standing): string {
  return JSON.stringify(gate && waitingFor !== 'resume' ? [gate.name] : [waitingFor, held, progress, message]);
}

interface Leg {
  direction: Direction;
  plan: Plan;
  /** How many of the plan's scaling steps are done. */
  done: number;
  halt?: Halt;
}

/** On the way to a halt, the plan's bounds split the workload's size between the sides, unless each has it whole. */
export function progressOfPods({ direction, plan: { start, steps, bounds }, done, halt }: Leg): RunProgress {
  const isSplit = halt !== undefined && !('beside' in halt);
  const total = isSplit ? (bounds.whole ?? bounds.replicas + bounds.keepOld) : bounds.replicas;
  const asked = (steps[done - 1] ?? start).new;
  return { done: Math.min(asked, total), total, unit: 'pods', goingBack: direction === 'back' };
}

/** While a pipeline goes back, `done` counts the stages that are still in effect. */
export function progressOfStages(stages: StageStatus[], goingBack: boolean): RunProgress | null {
  const finished: StageStatus['outcome'][] = ['succeeded', 'unchanged', 'skipped'];
  const done = stages.filter(({ outcome }) => finished.includes(outcome)).length;
  return stages.length > 0 ? { done, total: stages.length, unit: 'stages', goingBack } : null;
}
