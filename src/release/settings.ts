// What `defaults` and `workloads` say about each workload of a release.
import { isWorkload } from '../manifests/choose.js';
import { isHook } from '../manifests/helm-hooks.js';
import type { ReleaseRequest } from '../manifests/release-request.js';
import { type JsonObject, omit } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { isA, labelOfObject } from '../model/object-kinds.js';
import { mergeOver } from '../model/pipeline.js';
import { parseRequest } from '../model/request.js';
import { findKind, formatTarget } from '../model/target.js';
import { nearMatch, someOf } from '../model/wording.js';
import { Faults, type Locate } from '../pipeline/faults.js';
import { paceOf } from '../pipeline/inheritance.js';
import type { Ledger } from './history.js';

type Spec = Pick<ReleaseRequest, 'defaults' | 'workloads'>;

export interface Settings {
  /** The input of its rollout, without a change. */
  input: JsonObject;
  /** The workloads and Jobs that go first, however indirectly it needs them. */
  needs: KubeObject[];
  /** `workloads` has an entry for it. */
  isNamed: boolean;
}

const PACES = ['updatePercent', 'maxSurge', 'maxUnavailable', 'strategy'];

/** `deploy/web`, or `shop/deployment/web` where two namespaces have one of that name. */
function isNamed(key: string, object: KubeObject): boolean {
  const [name = '', word = '', namespace = object.metadata.namespace, ...rest] = key.split('/').reverse();
  const label = formatTarget({ kind: findKind(word) ?? word, name });
  return rest.length === 0 && label === labelOfObject(object) && namespace === object.metadata.namespace;
}

/** Throws a `Problem` for a name that the release does not have, a cycle of needs, or fields that do not go together. */
export function settingsFor(
  spec: Spec,
  objects: KubeObject[],
  { updatePercents, locate }: { updatePercents?: Record<number, number | undefined>; locate?: Locate } = {},
): Map<KubeObject, Settings> {
  const faults = new Faults(locate);
  const tasks = objects.filter((object) => !isHook(object) && (isWorkload(object) || isA(object, 'Job')));
  const workloads = tasks.filter(isWorkload);
  const find = (key: string, among: KubeObject[], path: PropertyKey[]): KubeObject[] => {
    const found = among.filter((object) => isNamed(key, object));
    const labels = among.map(labelOfObject);
    const meant = found.length === 0 && nearMatch(key, labels);
    const remedy = meant ? `Did you mean ${meant}?` : `It has ${someOf(labels, 20) || 'none'}.`;
    if (found.length === 0) faults.add(path, `workloads: the release has no workload ${key.slice(0, 300)}.`, remedy);
    return found;
  };

  const own = new Map<KubeObject, { key: string; fields: JsonObject; needs: KubeObject[] }>();
  for (const [key, fields = {}] of Object.entries(spec.workloads)) {
    const needs = ((fields.needs ?? []) as string[]).flatMap((need, at) =>
      find(need, tasks, ['workloads', key, 'needs', at]),
    );
    for (const workload of find(key, workloads, ['workloads', key])) {
      const other = own.get(workload)?.key;
      if (other) faults.add(['workloads', key], `workloads: ${key} and ${other} are the same.`, 'Give it once.');
      own.set(workload, { key, fields: omit(fields, 'needs'), needs });
    }
  }

  const settings = new Map<KubeObject, Settings>();
  for (const workload of workloads) {
    const { key, fields } = own.get(workload) ?? {};
    const merged = mergeOver(spec.defaults, fields) as JsonObject;
    const updatePercent = PACES.some((field) => field in merged)
      ? undefined
      : updatePercents?.[objects.indexOf(workload)];
    const target = labelOfObject(workload);
    const input = {
      ...(updatePercent && { updatePercent }),
      ...merged,
      target,
      namespace: workload.metadata.namespace,
    };
    faults.within(key ? ['workloads', key] : ['defaults'], `${target}: `, () =>
      parseRequest({ ...input, restart: true }),
    );
    const needs = new Set(own.get(workload)?.needs);
    for (const need of needs) for (const further of own.get(need)?.needs ?? []) needs.add(further);
    if (needs.has(workload))
      faults.add(['workloads', key ?? '', 'needs'], `${target} needs itself, in a cycle.`, 'Remove one of the needs.');
    settings.set(workload, { input, needs: [...needs], isNamed: key !== undefined });
  }
  faults.throwIfAny();
  return settings;
}

/** An undo keeps the bounds and deadlines of the latest deploy, but not its steps, checks, hooks or order. */
export function paceIn({ defaults, workloads }: Spec): Ledger['pace'] {
  const kept = (fields: JsonObject = {}): JsonObject => JSON.parse(JSON.stringify(paceOf(fields))) as JsonObject;
  const entries = Object.entries(workloads).map(([key, fields]) => [key, kept(fields)] as const);
  return { defaults: kept(defaults), workloads: Object.fromEntries(entries) };
}

/** The undo's own settings win. Those of a workload that the restored revision lacks are left out. */
export function withPace(spec: Spec, pace: Ledger['pace'], objects: KubeObject[]): Spec {
  const isSet = (object: KubeObject): boolean => Object.keys(spec.workloads).some((key) => isNamed(key, object));
  const inherited = Object.entries(pace?.workloads ?? {})
    .filter(([key]) => objects.some((object) => isNamed(key, object) && !isSet(object)))
    .map(([key, fields]) => [key, omit(fields, ...Object.keys(spec.defaults))] as const);
  return {
    defaults: { ...pace?.defaults, ...spec.defaults },
    workloads: { ...Object.fromEntries(inherited), ...spec.workloads },
  };
}
