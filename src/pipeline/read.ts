import { readApplyRequest } from '../manifests/apply-request.js';
import { readRequest } from '../manifests/read-request.js';
import { readReleaseStage } from '../manifests/release-request.js';
import { checkApprovers, readApprovers } from '../model/approvals.js';
import { digest } from '../model/digest.js';
import { invalidInput } from '../model/findings.js';
import { isObject, type JsonObject, omit, type Path, sum } from '../model/json.js';
import { parseInput } from '../model/parse.js';
import {
  childInput,
  LARGEST_STATE_BYTES,
  type Pipeline,
  STAGE_TYPES,
  type StageSpec,
  type StageType,
  UNNAMED,
} from '../model/pipeline.js';
import { parseSchedulerRequest } from '../model/scheduler-request.js';
import { Faults, type Locate } from './faults.js';
import { MOST_CHILDREN, pipelineSchema, type StageInput } from './schema.js';
import { sortStages } from './sort.js';

/** Temporal refuses a payload of 2 MB, and a continue-as-new carries the stages' state beside the input. */
const LARGEST_INPUT_BYTES = 1024 * 1024;
const DEFAULT_CONCURRENCY = 4;
const STATE_BYTES_EACH = 1200;

const READERS: Readonly<Record<StageType, (input: unknown, encrypted: boolean) => unknown>> = {
  rollout: (input) => readRequest(input),
  schedulerUpgrade: parseSchedulerRequest,
  apply: readApplyRequest,
  release: readReleaseStage,
};

/** Checks a pipeline's input, and that of each of its children. `cluster` is the pipeline's own. */
export function readPipeline(raw: unknown, cluster: string, locate?: Locate, encrypted = false): Pipeline {
  checkLimits(raw);
  const faults = new Faults(locate);
  const input = faults.within([], '', () => parseInput(pipelineSchema, withClustersAsMaps(raw)));
  faults.throwIfAny();
  const { name = UNNAMED, concurrency = DEFAULT_CONCURRENCY, onFailure = 'hold', dryRun = false } = input ?? {};
  const given = input?.stages ?? [];

  checkUnique(given, faults);
  const specs = given.map((stage, index) => readStage(stage, index, cluster, faults));
  faults.throwIfAny();
  const stages = sortStages(specs, faults);
  for (const spec of specs) checkChildren(raw as JsonObject, spec, given[spec.index]?.clusters, faults, encrypted);
  faults.throwIfAny();

  checkExpandedSize(raw as JsonObject, specs);
  const settings = { name, concurrency, onFailure, dryRun };
  const meaning = { ...omit(raw as JsonObject, 'actor', 'reason', 'labels', 'onConflict'), ...settings };
  return { ...settings, onConflict: input?.onConflict ?? 'refuse', digest: digest(meaning), stages };
}

/** Each child's input travels in the plan, and a stage's state travels beside the input. */
function checkExpandedSize(raw: JsonObject, specs: StageSpec[]): void {
  const inputs = specs.flatMap((spec) => spec.placements.map(({ cluster }) => childInput(raw, spec, cluster)));
  const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
  const bytes = Math.max(bytesOf(inputs), bytesOf(raw)) + inputs.length * STATE_BYTES_EACH;
  if (bytes <= LARGEST_STATE_BYTES) return;
  throw invalidInput(
    `With each stage counted for each of its clusters, the pipeline comes to ${Math.ceil(bytes / 1000)} kB: the limit is ${LARGEST_STATE_BYTES / 1000} kB.`,
    'Split it into several pipelines.',
  );
}

export function checkStageInput(type: StageType, input: unknown, encrypted = false): void {
  if (isObject(input) && 'dryRun' in input)
    throw invalidInput('dryRun cannot be given for one stage.', 'Use rollward pipeline plan, or dryRun at the top.');
  READERS[type](input, encrypted);
}

/** Before anything else, so that a huge input is refused without being read. */
function checkLimits(raw: unknown): void {
  if (!isObject(raw) || !Array.isArray(raw.stages)) return;
  const children = sum(
    raw.stages.map((stage) => (isObject(stage) && Array.isArray(stage.clusters) ? stage.clusters.length : 1)),
  );
  if (children > MOST_CHILDREN)
    throw invalidInput(
      `The pipeline has ${children} stages, counting each once for each of its clusters: the limit is ${MOST_CHILDREN}.`,
      'Split it into several pipelines.',
    );
  checkSize(raw, 'The pipeline');
}

export function checkSize(input: JsonObject, what: string): void {
  const bytes = Buffer.byteLength(JSON.stringify(input));
  if (bytes > LARGEST_INPUT_BYTES)
    throw invalidInput(
      `${what} is ${Math.ceil(bytes / 1024)} KiB with its manifests: the limit is ${LARGEST_INPUT_BYTES / 1024} KiB.`,
      'Split it into several pipelines, or apply the largest objects with kubectl first.',
    );
}

function withClustersAsMaps(raw: unknown): unknown {
  if (!isObject(raw) || !Array.isArray(raw.stages)) return raw;
  const asMap = (entry: unknown): unknown => (typeof entry === 'string' ? { name: entry } : entry);
  const stages = raw.stages.map((stage: unknown) =>
    isObject(stage) && Array.isArray(stage.clusters) ? { ...stage, clusters: stage.clusters.map(asMap) } : stage,
  );
  return { ...raw, stages };
}

function checkUnique(stages: StageInput[], faults: Faults): void {
  const check = (what: string, names: (string | undefined)[], pathOf: (index: number) => Path): void => {
    for (const [index, name] of names.entries()) {
      if (name !== undefined && names.indexOf(name) < index)
        faults.add(pathOf(index), `The ${what} name ${name} is repeated.`, 'Give each name once.');
    }
  };
  const each = (field: 'name' | 'approval'): (string | undefined)[] => stages.map((stage) => stage[field]);
  check('stage', each('name'), (index) => ['stages', index, 'name']);
  check('gate', each('approval'), (index) => ['stages', index, 'approval']);
  for (const [stage, { clusters = [] }] of stages.entries()) {
    const names = clusters.map(({ name }) => name);
    check('cluster', names, (index) => ['stages', stage, 'clusters', index]);
  }
}

function readStage(stage: StageInput, index: number, home: string, faults: Faults): StageSpec {
  const { name, needs = [], needsIfExists = [], restartOnConfig, soak, approval, window, irreversible = false } = stage;
  const fault = (field: Path, message: string, remedy: string): void =>
    faults.add(['stages', index, ...field], `Stage ${name} ${message}.`, remedy);

  const types = STAGE_TYPES.filter((type) => stage[type] !== undefined);
  const work = types.length === 0 ? 'does nothing' : `has ${types.join(' and ')}`;
  if (types.length !== 1) fault([], work, `Give one of ${STAGE_TYPES.join(', ')}.`);
  if (stage.rollout === undefined && (needsIfExists.length > 0 || restartOnConfig))
    fault([], 'has needsIfExists or restartOnConfig, which are for a rollout', 'Leave that out.');
  const { approvers } = stage;
  if (approvers && approval === undefined)
    fault(['approvers'], 'has approvers, but no approval', 'Name its gate with approval.');
  if (approvers) faults.within(['stages', index], `Stage ${name}: `, () => checkApprovers('approvers', approvers));
  const placements = (stage.clusters ?? [{ name: home }]).map(({ name: cluster, wave = 1 }) => ({ cluster, wave }));
  if (soak !== undefined && new Set(placements.map(({ wave }) => wave)).size < 2) {
    const remedy = 'A soak lies between waves: give a cluster wave: 2, or leave it out.';
    fault(['soak'], 'has a soak, but only one wave', remedy);
  }
  const neverOpens = (field: string, why: string, remedy: string): void =>
    fault(['window', field], `has a window that never opens: ${why}`, remedy);
  if (window?.days?.length === 0) neverOpens('days', 'it has no days', 'Leave days out to mean every day.');
  if (window && window.from === window.to)
    neverOpens('to', 'from equals to', 'For whole days, give "00:00" to "24:00".');

  return {
    name,
    index,
    type: types[0] ?? 'rollout',
    needs: [...new Set([...needs, ...needsIfExists])],
    ...(needsIfExists.length > 0 && { needsIfExists: needsIfExists.filter((need) => !needs.includes(need)) }),
    ...(restartOnConfig && { restartOnConfig }),
    placements: placements.toSorted((a, b) => a.wave - b.wave),
    soakMs: soak ?? 0,
    ...(approval !== undefined && { approval }),
    ...(approvers && { approvers: readApprovers(approvers) }),
    ...(window && { window: { ...window, timeZone: window.timeZone ?? 'UTC' } }),
    irreversible,
  };
}

/** The clusters that have no `with` share one input, so it is checked, and faulted, once. */
function checkChildren(
  raw: JsonObject,
  spec: StageSpec,
  clusters: StageInput['clusters'],
  faults: Faults,
  encrypted: boolean,
): void {
  const { name, index, type } = spec;
  const check = (cluster: string) => (): void => checkStageInput(type, childInput(raw, spec, cluster), encrypted);
  if (clusters?.some((cluster) => !cluster.with) ?? true)
    faults.within(['stages', index, type], `Stage ${name}: `, check(''));
  for (const [place, cluster] of (clusters ?? []).entries()) {
    const path = ['stages', index, 'clusters', place, 'with'];
    if (cluster.with) faults.within(path, `Stage ${name} on ${cluster.name}: `, check(cluster.name));
  }
}
