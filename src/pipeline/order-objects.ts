// The order of an application's objects, for a release and for a pipeline of plain manifests alike.
import { isWorkload } from '../manifests/choose.js';
import { invalidInput } from '../model/findings.js';
import { groupBy, isObject, valueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { isA, isCustom, labelOfObject } from '../model/object-kinds.js';
import { type Bridge, type ObjectRef, refTo } from '../model/release.js';
import { configNeededBy, mayMakeSecret, secretsMadeFrom } from '../planning/dependencies.js';
import { hasConditions } from '../planning/object-status.js';

const WAVE = 'argocd.argoproj.io/sync-wave';
const LONGEST_NAME = 63;

export interface ObjectStage {
  name: string;
  role: 'hooks' | 'objects' | 'job' | 'workload';
  needs: string[];
  /** The Jobs that a workload waits for only if it exists: a Job may be waiting for a new one. */
  needsIfExists?: string[];
  objects: KubeObject[];
  bridges?: Bridge[];
  waitFor?: ObjectRef[];
}

/** What has to be done for an object. A pipeline learns that only as it runs, and so assumes that everything has. */
export interface Chores {
  writes(object: KubeObject): boolean;
  /** Of a Job that is written: it runs anew, and is not merely updated. */
  runs(job: KubeObject): boolean;
  /** Of a workload that is written: its pods are replaced too. */
  rolls(workload: KubeObject): boolean;
  awaits(object: KubeObject): boolean;
  movesSelector(service: KubeObject): boolean;
}

const always = (): boolean => true;
const EVERYTHING: Readonly<Chores> = {
  writes: always,
  runs: always,
  rolls: always,
  awaits: always,
  movesSelector: always,
};

/** Collects stages in levels. Each level needs the one before it. */
export class StageOrder {
  readonly stages: ObjectStage[] = [];
  readonly #names = new Set<string>();
  #level: string[] = [];

  /** One stage that takes its objects as they are given. */
  addWhole(name: string, role: ObjectStage['role'], objects: KubeObject[]): void {
    if (objects.length > 0) this.#level = [this.#add({ name, role, objects })];
  }

  /** Each of Argo CD's sync waves is finished before the next begins. `jobsInTurn` runs one Job after another. */
  addApplication(objects: KubeObject[], chores = EVERYTHING, jobsInTurn = false): void {
    const waves = [...groupBy(objects, waveOf)].sort(([a], [b]) => a - b);
    const makers: KubeObject[] = [];
    for (const [number, wave] of waves) {
      makers.push(...wave.filter((object) => isCustom(object) || secretsMadeFrom(object).length > 0));
      const suffix = waves.length > 1 ? `-wave${number}` : '';
      const written = wave.filter((object) => chores.writes(object));
      const workloads = written.filter((object) => isWorkload(object) && chores.rolls(object));
      const jobs = written.filter((object) => isA(object, 'Job') && chores.runs(object));
      const plain = written.filter((object) => !workloads.includes(object) && !jobs.includes(object));
      const moving = this.#bridge(plain, objects, chores, number);
      if (plain.length > 0)
        this.#level = [this.#add({ name: `objects${suffix}`, role: 'objects', objects: plain, bridges: moving })];

      const secretStages = this.#secretWaiter(objects, makers);
      const jobStages: string[] = [];
      for (const job of jobs) {
        const needs = [...secretStages(job), ...(jobsInTurn ? jobStages.slice(-1) : [])];
        jobStages.push(this.#add({ name: labelOfObject(job), role: 'job', objects: [job] }, needs));
      }
      const rollouts = workloads.map((workload) =>
        this.#add(
          { name: labelOfObject(workload), role: 'workload', objects: [workload], needsIfExists: jobStages },
          secretStages(workload),
        ),
      );
      if (jobStages.length + rollouts.length > 0) this.#level = [...jobStages, ...rollouts];

      // A custom resource may become ready only once a workload has, so it is awaited last.
      const waitFor = wave.filter((object) => hasConditions(object) && chores.awaits(object)).map(refTo);
      const services = this.#bridged.get(number) ?? [];
      if (waitFor.length + services.length > 0)
        this.#level = [this.#add({ name: `settle${suffix}`, role: 'objects', objects: services, waitFor })];
    }
  }

  /** The Services that get their final selector at the end of each wave. */
  readonly #bridged = new Map<number, KubeObject[]>();

  #bridge(plain: KubeObject[], all: KubeObject[], chores: Chores, wave: number): Bridge[] {
    const workloads = all.filter(isWorkload);
    return plain
      .filter((object) => isA(object, 'Service') && chores.movesSelector(object))
      .flatMap((service) => {
        const behind = workloads.filter((workload) => isBehind(workload, service));
        const last = Math.max(...behind.map(waveOf));
        if (last < wave) return [];
        this.#bridged.set(last, [...(this.#bridged.get(last) ?? []), service]);
        return { service: service.metadata.name, namespace: service.metadata.namespace, selector: sharedBy(behind) };
      });
  }

  /** Gives the stages that wait for the Secrets which an object needs and a controller makes. */
  #secretWaiter(all: KubeObject[], makers: KubeObject[]): (object: KubeObject) => string[] {
    const stages = new Map<string, string>();
    return (object) =>
      (makers.length > 0 ? configNeededBy(object) : []).flatMap(({ kind, name }) => {
        const likely = makers.filter(
          (each) => each !== object && areNeighbours(each, object) && mayMakeSecret(each, name),
        );
        const maker = likely.find((each) => !isWorkload(each) && secretsMadeFrom(each).includes(name));
        const secret = { apiVersion: 'v1', kind, name, namespace: object.metadata.namespace };
        const isGiven = (each: KubeObject): boolean =>
          isA(each, 'Secret') && each.metadata.name === name && areNeighbours(each, object);
        if (kind !== 'Secret' || likely.length === 0 || all.some(isGiven)) return [];
        const key = [secret.namespace, name].join('/');
        const waitFor = [...(maker ? [refTo(maker)] : []), secret];
        const stage = stages.get(key) ?? this.#add({ name: `secret-${name}`, role: 'objects', objects: [], waitFor });
        stages.set(key, stage);
        return stage;
      });
  }

  #add(stage: Omit<ObjectStage, 'needs'>, more: string[] = []): string {
    let name = asStageName(stage.name);
    for (let number = 2; this.#names.has(name); number++)
      name = `${asStageName(stage.name).slice(0, LONGEST_NAME - `-${number}`.length)}-${number}`;
    this.#names.add(name);
    this.stages.push({ ...stage, name, needs: [...new Set([...this.#level, ...more])] });
    return name;
  }
}

export function asStageName(text: string): string {
  return text
    .replace(/[^\w.-]+/g, '-')
    .replace(/^\W+/, '')
    .slice(0, LONGEST_NAME);
}

export function waveOf(object: KubeObject): number {
  const given = valueAt(object, ['metadata', 'annotations', WAVE]) ?? 0;
  if (/^\s*[-+]?\d+\s*$/.test(typeof given === 'string' ? given : JSON.stringify(given))) return Number(given);
  throw invalidInput(
    `${labelOfObject(object)}: its annotation ${WAVE} is not a whole number.`,
    'Give one, such as "-1".',
  );
}

/** An object that names no namespace may turn out to be in any. */
function areNeighbours({ metadata: a }: KubeObject, { metadata: b }: KubeObject): boolean {
  return !a.namespace || !b.namespace || a.namespace === b.namespace;
}

function labelsAt(object: KubeObject, ...path: string[]): [string, string][] {
  const labels = valueAt(object, ['spec', ...path]);
  return Object.entries(isObject(labels) ? labels : {}).filter((entry) => typeof entry[1] === 'string') as [
    string,
    string,
  ][];
}

function isBehind(workload: KubeObject, service: KubeObject): boolean {
  const [selector, labels] = [
    labelsAt(service, 'selector'),
    new Map(labelsAt(workload, 'template', 'metadata', 'labels')),
  ];
  return (
    areNeighbours(workload, service) &&
    selector.length > 0 &&
    selector.every(([key, value]) => labels.get(key) === value)
  );
}

/** The labels that are in the selector of every one. Every version of their pods has those. */
function sharedBy(workloads: KubeObject[]): Record<string, string> {
  const [first = [], ...others] = workloads.map((each) => [
    ...labelsAt(each, 'selector', 'matchLabels'),
    ...labelsAt(each, 'selector'),
  ]);
  const isInAll = ([key, value]: [string, string]): boolean =>
    others.every((other) => new Map(other).get(key) === value);
  return Object.fromEntries(first.filter(isInAll));
}
