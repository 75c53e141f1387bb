import { isWorkload } from '../manifests/choose.js';
import { eventsOf, isHook, weightOf } from '../manifests/helm-hooks.js';
import { labelOf, nameOf, type SourceObject } from '../manifests/objects.js';
import { error, type Finding, Problem, warning } from '../model/findings.js';
import { groupBy, isObject, valueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { isA } from '../model/object-kinds.js';
import { UNNAMED } from '../model/pipeline.js';
import type { Bridge, ObjectRef } from '../model/release.js';
import { configReadAtStart } from '../planning/dependencies.js';
import { asStageName, type ObjectStage, StageOrder } from './order-objects.js';

/** A stage made from plain manifests. Each manifest keeps its file and line, for messages. */
export interface DerivedStage {
  name: string;
  needs: string[];
  needsIfExists?: string[];
  restartOnConfig?: true;
  apply?: { manifests: SourceObject[]; keepHelmSecrets?: true; bridges?: Bridge[]; waitFor?: ObjectRef[] };
  rollout?: { manifest: SourceObject };
}

/** The stages for plain manifests: the hooks of `helm upgrade`, and the other objects between them. */
export function stagesFor(given: SourceObject[]): { stages: DerivedStage[]; findings: Finding[] } {
  // The objects are checked later, with their stages. Until then each needs no more than a name.
  const sources = new Map(
    given.map((source): [KubeObject, SourceObject] => {
      const { metadata } = source.value;
      return [
        { ...source.value, metadata: { ...(isObject(metadata) && metadata), name: nameOf(source.value) } },
        source,
      ];
    }),
  );
  const objects = [...sources.keys()];
  const order = new StageOrder();
  const addHooks = (event: string): void => {
    const hooks = objects.filter((object) => eventsOf(object).includes(event));
    for (const [, group] of [...groupBy(hooks, weightOf)].sort(([a], [b]) => a - b)) {
      order.addWhole(
        event,
        'hooks',
        group.filter((hook) => !isWorkload(hook)),
      );
      order.addApplication(group.filter(isWorkload));
    }
  };
  addHooks('pre-upgrade');
  order.addApplication(
    objects.filter((object) => !isHook(object)),
    undefined,
    true,
  );
  addHooks('post-upgrade');

  const used = new Set(order.stages.flatMap((stage) => stage.objects));
  return {
    stages: order.stages.map((stage) => asDerived(stage, (object) => sources.get(object) as SourceObject)),
    findings: [...sources].filter(([object]) => !used.has(object)).map(([, source]) => leftOut(source)),
  };
}

function asDerived(stage: ObjectStage, sourceOf: (object: KubeObject) => SourceObject): DerivedStage {
  const { name, role, needs, needsIfExists = [], objects, bridges = [], waitFor = [] } = stage;
  const [workload] = role === 'workload' ? objects : [];
  if (workload)
    return {
      name,
      needs,
      ...(needsIfExists.length > 0 && { needsIfExists }),
      ...(configReadAtStart(workload).length > 0 && { restartOnConfig: true }),
      rollout: { manifest: sourceOf(workload) },
    };
  const apply = {
    manifests: objects.map(sourceOf),
    ...(objects.some((object) => isA(object, 'Secret')) && { keepHelmSecrets: true as const }),
    ...(bridges.length > 0 && { bridges }),
    ...(waitFor.length > 0 && { waitFor }),
  };
  return { name, needs, apply };
}

/** The server ignores a namespace on these, and so does kubectl. */
const CLUSTER_WIDE =
  /^(Cluster.+|.+Class|.+WebhookConfiguration|.+AdmissionPolicy(Binding)?|APIService|CSIDriver|CustomResourceDefinition|Namespace|PersistentVolume)$/;
const MOST_STRAYS = 20;

/** Throws if an object that the stages write names another namespace than the one that was asked for. */
export function checkNamespace(
  stages: Pick<DerivedStage, 'apply' | 'rollout'>[],
  asked: string,
  peer = 'helm template',
): void {
  const objects = new Set(stages.flatMap(({ apply, rollout }) => apply?.manifests ?? rollout?.manifest ?? []));
  const strays = [...objects].flatMap(({ value, locate }) => {
    const own = valueAt(value, ['metadata', 'namespace']);
    if (typeof own !== 'string' || own === '' || own === asked || CLUSTER_WIDE.test(value.kind)) return [];
    return error(
      'InvalidInput',
      `${locate(['metadata', 'namespace'])}: -n is ${asked}, but ${labelOf(value)} says ${own}.`,
      `Make them agree, as with ${peer} -n ${asked}. For objects in several namespaces, leave -n out.`,
    );
  });
  if (strays.length > 0) throw new Problem(...strays.slice(0, MOST_STRAYS));
}

function leftOut(object: SourceObject): Finding {
  return warning(
    'NotApplied',
    `${object.locate([])}: ${labelOf(object.value)} is a Helm hook for ${eventsOf(object.value).join(', ')}, and is left out.`,
    'A pipeline runs the hooks of an upgrade. To run the others too, use rollward deploy.',
  );
}

/** The Helm release, or else the first workload, so that each upgrade of one application has the same name. */
export function nameFor(objects: SourceObject[]): string {
  const values = objects.map(({ value }) => value);
  const release = values
    .map((value) => valueAt(value, ['metadata', 'labels', 'app.kubernetes.io/instance']))
    .find((label) => typeof label === 'string');
  const first = values.find(isWorkload) ?? values[0];
  return asStageName(release ?? (first ? nameOf(first) : '')) || UNNAMED;
}
