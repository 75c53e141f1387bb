// Turns the order of a release's objects into a pipeline, whose stages name objects by their places in the source.
import { rankOf } from '../manifests/apply-request.js';
import { invalidInput } from '../model/findings.js';
import { groupBy, type JsonObject } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { labelOfObject } from '../model/object-kinds.js';
import { LARGEST_STATE_BYTES, type StageSpec } from '../model/pipeline.js';
import type { Part, PartStep, Source } from '../model/release.js';
import { Faults } from '../pipeline/faults.js';
import type { ObjectStage } from '../pipeline/order-objects.js';
import { sortStages } from '../pipeline/sort.js';
import type { Settings } from './settings.js';

/** Objects that one activity writes, side by side. A pause or an abort acts between two batches. */
const BATCH = 100;
const STATE_BYTES_EACH = 1200;

export interface Staging {
  source: Source;
  isChart: boolean;
  force: boolean;
  cluster: string;
  progressDeadline: number;
  placeOf(object: KubeObject): number;
  settingsOf(workload: KubeObject): Settings;
  /** The workload is new, and can start without the Jobs beside it. */
  goesAhead(workload: KubeObject): boolean;
  isNew(object: KubeObject): boolean;
  restarts(workload: KubeObject): boolean;
  isTaken(object: KubeObject): boolean;
}

export function hookSteps(
  hooks: KubeObject[],
  placeOf: Staging['placeOf'],
  action: 'hook' | 'job' = 'hook',
): PartStep[] {
  return hooks.map((hook) => ({ action, object: placeOf(hook), label: labelOfObject(hook) }));
}

function stepsOf({ role, objects, bridges = [], waitFor = [] }: ObjectStage, staging: Staging): PartStep[] {
  const placeOf = (object: KubeObject): number => staging.placeOf(object);
  if (role !== 'objects') return hookSteps(objects, placeOf, role === 'job' ? 'job' : 'hook');
  const ranks = [...groupBy(objects, (object) => rankOf(object, staging.source.namespace))].sort(([a], [b]) => a - b);
  const writes = ranks.flatMap(([, rank]) =>
    [...groupBy(rank, (object) => Math.floor(rank.indexOf(object) / BATCH)).values()].map((batch): PartStep => {
      const own = bridges.filter(({ service }) => batch.some(({ metadata }) => metadata.name === service));
      return { action: 'write', objects: batch.map(placeOf), ...(own.length > 0 && { bridges: own }) };
    }),
  );
  return waitFor.length > 0 ? [...writes, { action: 'await', objects: waitFor }] : writes;
}

/** The stages, in an order that respects their needs, and the input of each by its `index`. */
export function stagesOf(order: ObjectStage[], staging: Staging): { specs: StageSpec[]; inputs: JsonObject[] } {
  const { source, cluster, progressDeadline } = staging;
  const names = new Map(
    order.flatMap(({ name, role, objects }) => (role === 'workload' || role === 'job' ? [[objects[0], name]] : [])),
  );
  const inputs: JsonObject[] = [];
  const specs = order.map((stage, index): StageSpec => {
    const taken = stage.objects.filter((object) => staging.isTaken(object)).map((object) => staging.placeOf(object));
    const part: Part = {
      source,
      ...(staging.isChart && { isChart: true }),
      ...(staging.force && { force: true }),
      ...(taken.length > 0 && { taken }),
    };
    const takesNoRoom =
      stage.role !== 'workload' || stage.objects.every((object) => staging.isNew(object)) || undefined;
    const base = {
      name: stage.name,
      index,
      placements: [{ cluster, wave: 1 }],
      soakMs: 0,
      irreversible: false,
      takesNoRoom,
    };
    const [workload] = stage.role === 'workload' ? stage.objects : [];
    if (!workload) {
      inputs.push({ apply: { manifests: [], progressDeadline: `${progressDeadline}ms` } });
      return { ...base, type: 'apply', needs: stage.needs, part: { ...part, steps: stepsOf(stage, staging) } };
    }
    const { input, needs } = staging.settingsOf(workload);
    inputs.push({ rollout: input });
    const jobs = staging.goesAhead(workload) ? [] : (stage.needsIfExists ?? []);
    return {
      ...base,
      type: 'rollout',
      needs: [...new Set([...stage.needs, ...jobs, ...needs.flatMap((need) => names.get(need) ?? [])])],
      part: {
        ...part,
        workload: { object: staging.placeOf(workload), restart: staging.restarts(workload), isNew: takesNoRoom },
      },
    };
  });
  if (JSON.stringify([specs, inputs]).length + specs.length * STATE_BYTES_EACH > LARGEST_STATE_BYTES)
    throw invalidInput(
      'The stages of this release are too many for Temporal to carry.',
      'Split it, or use fewer waves.',
    );
  const faults = new Faults();
  const sorted = sortStages(specs, faults);
  faults.throwIfAny();
  return { specs: sorted, inputs };
}
