import { isWorkload } from '../manifests/choose.js';
import { labelOf, nameOf, type SourceObject } from '../manifests/objects.js';
import { error, type Finding, Problem, warning } from '../model/findings.js';
import { valueAt } from '../model/json.js';
import { isA } from '../model/object-kinds.js';
import { UNNAMED } from '../model/pipeline.js';

/** A stage made from plain manifests. Each manifest keeps its file and line, for messages. */
export interface DerivedStage {
  name: string;
  needs: string[];
  apply?: { manifests: SourceObject[]; keepHelmSecrets?: true };
  rollout?: { manifest: SourceObject };
}

const LONGEST_NAME = 63;

function annotation({ value }: SourceObject, key: string): string | undefined {
  const text = valueAt(value, ['metadata', 'annotations', key]);
  return typeof text === 'string' || typeof text === 'number' ? String(text) : undefined;
}

const hooksOf = (object: SourceObject): string[] => annotation(object, 'helm.sh/hook')?.match(/[\w-]+/g) ?? [];
const weightOf = (object: SourceObject): number => Number(annotation(object, 'helm.sh/hook-weight')) || 0;

/** The stages for plain manifests, in the order of `helm upgrade`: hooks, other objects, workloads, hooks. */
export function stagesFor(objects: SourceObject[]): { stages: DerivedStage[]; findings: Finding[] } {
  const hooked = (event: string): SourceObject[] => objects.filter((object) => hooksOf(object).includes(event));
  const plain = objects.filter((object) => hooksOf(object).length === 0);
  const [before, after] = [hooked('pre-upgrade'), hooked('post-upgrade')];
  const groups = [
    ...byWeight('pre-upgrade', before),
    { name: 'objects', objects: plain },
    ...byWeight('post-upgrade', after),
  ];

  const stages: DerivedStage[] = [];
  let needs: string[] = [];
  const addLevel = (level: Omit<DerivedStage, 'needs'>[]): void => {
    const first = stages.length;
    for (const { name, ...work } of level) stages.push({ name: freeName(name, stages), needs, ...work });
    if (level.length > 0) needs = stages.slice(first).map(({ name }) => name);
  };
  for (const group of groups) {
    const workloads = group.objects.filter(({ value }) => isWorkload(value));
    const manifests = group.objects.filter(({ value }) => !isWorkload(value));
    const guard = manifests.some(({ value }) => isA(value, 'Secret')) && { keepHelmSecrets: true as const };
    addLevel(manifests.length > 0 ? [{ name: group.name, apply: { manifests, ...guard } }] : []);
    addLevel(workloads.map((manifest) => ({ name: labelOf(manifest.value), rollout: { manifest } })));
  }
  const used = new Set([...before, ...plain, ...after]);
  return { stages, findings: objects.filter((object) => !used.has(object)).map(leftOut) };
}

/** The server ignores a namespace on these, and so does kubectl. */
const CLUSTER_WIDE =
  /^(Cluster.+|.+Class|.+WebhookConfiguration|.+AdmissionPolicy(Binding)?|APIService|CSIDriver|CustomResourceDefinition|Namespace|PersistentVolume)$/;
const MOST_STRAYS = 20;

/** Throws if an object that the stages write names another namespace than the one that was asked for. */
export function checkNamespace(stages: Omit<DerivedStage, 'name' | 'needs'>[], asked: string): void {
  const objects = new Set(stages.flatMap(({ apply, rollout }) => apply?.manifests ?? rollout?.manifest ?? []));
  const strays = [...objects].flatMap(({ value, locate }) => {
    const own = valueAt(value, ['metadata', 'namespace']);
    if (typeof own !== 'string' || own === '' || own === asked || CLUSTER_WIDE.test(value.kind)) return [];
    return error(
      'InvalidInput',
      `${locate(['metadata', 'namespace'])}: -n is ${asked}, but ${labelOf(value)} says ${own}.`,
      `Make them agree, as with helm template -n ${asked}. For objects in several namespaces, leave -n out.`,
    );
  });
  if (strays.length > 0) throw new Problem(...strays.slice(0, MOST_STRAYS));
}

function byWeight(name: string, hooks: SourceObject[]): { name: string; objects: SourceObject[] }[] {
  const weights = [...new Set(hooks.map(weightOf))].sort((a, b) => a - b);
  return weights.map((weight) => ({ name, objects: hooks.filter((hook) => weightOf(hook) === weight) }));
}

function leftOut(object: SourceObject): Finding {
  return warning(
    'NotApplied',
    `${object.locate([])}: ${labelOf(object.value)} is a Helm hook for ${hooksOf(object).join(', ')}, and is left out.`,
    'A pipeline runs the hooks of an upgrade. To run this one too, name it in a pipeline file.',
  );
}

function asName(text: string): string {
  const allowed = text.replace(/[^\w.-]+/g, '-').replace(/^\W+/, '');
  return allowed.slice(0, LONGEST_NAME);
}

function freeName(wish: string, stages: DerivedStage[]): string {
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? '' : `-${number}`;
    const name = asName(wish).slice(0, LONGEST_NAME - suffix.length) + suffix;
    if (!stages.some((stage) => stage.name === name)) return name;
  }
}

/** The Helm release, or else the first workload, so that each upgrade of one application has the same name. */
export function nameFor(objects: SourceObject[]): string {
  const values = objects.map(({ value }) => value);
  const release = values
    .map((value) => valueAt(value, ['metadata', 'labels', 'app.kubernetes.io/instance']))
    .find((label) => typeof label === 'string');
  const first = values.find(isWorkload) ?? values[0];
  return asName(release ?? (first ? nameOf(first) : '')) || UNNAMED;
}
