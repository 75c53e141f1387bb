import type { JsonObject } from '../model/json.js';
import { INHERITED, type Inheritance, type Instance } from './stored.js';
import type { PipelineView } from './view.js';

/** An undo keeps the stage's bounds, but not its steps, hooks or delays. */
const KEPT_FIELDS: readonly string[] = [
  'maxSurge',
  'maxUnavailable',
  'updatePercent',
  'minimumReplicas',
  'progressDeadline',
  'verifyFor',
  'traffic',
  'drain',
  'actor',
  'labels',
];

/** The part of a stage's input that its undo goes by. */
export function paceOf(input: JsonObject, { scheduler }: Pick<Instance, 'scheduler'> = {}): JsonObject {
  const kept = Object.fromEntries(Object.entries(input).filter(([field]) => KEPT_FIELDS.includes(field)));
  // A strategy that moves traffic is part of the steps.
  const own = ['rolling', 'recreate'].find((strategy) => strategy === input.strategy);
  return { ...kept, strategy: scheduler?.fullStop ? 'recreate' : own };
}

export function isHandedOn({ changed, stranded }: Instance): boolean {
  return changed || stranded !== undefined;
}

/** What a successor needs to undo this run. The stages keep their order, and an empty last one needs them all. */
export function inheritanceOf(view: PipelineView): Inheritance {
  const mark = INHERITED + view.token;
  const rename = (name: string): string => (name.includes(INHERITED) ? name : name + mark);
  const asDone = (instance: Instance): Instance => ({
    ...instance,
    state: instance.changed ? 'done' : 'skipped',
    pace: paceOf(view.inputOf(instance), instance),
    corrections: undefined,
    undoChild: undefined,
    again: undefined,
  });
  const stages = view.stored.stages.map(({ spec: { name, needs, type, irreversible }, slots }) => ({
    spec: { name: rename(name), needs: needs.map(rename), type, irreversible, index: 0, placements: [], soakMs: 0 },
    slots: slots.filter(isHandedOn).map(asDone),
    soaked: 0,
    inherited: true,
  }));
  const { reserved } = view.stored;
  const [first] = stages;
  if (!first || stages.every(({ slots }) => slots.length === 0)) return { stages: [], reserved };
  const needs = stages.map(({ spec }) => spec.name);
  const last = { ...first, spec: { ...first.spec, name: mark, needs, irreversible: false }, slots: [] };
  return { stages: [...stages, last], reserved };
}
