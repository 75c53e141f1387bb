// What a manifest's pods need from the other objects of an application.
import { sameValue } from '../model/digest.js';
import { error, type Finding, warning } from '../model/findings.js';
import { isObject, valueAt } from '../model/json.js';
import { containersOf, type KubeObject, type Pod } from '../model/kubernetes.js';
import { isA, isCustom, labelOfObject } from '../model/object-kinds.js';
import { type Reference, referencesOf } from './preflight/references.js';

/** Says which Secrets a controller makes from an object, where its kind does not show that. */
export const MAKES_SECRETS = 'rollward/makes-secrets';

/** Where sealed and external secrets, certificates, Vault and Crossplane name the Secret that they make. */
const TARGET_PATHS = [
  ['spec', 'target', 'name'],
  ['spec', 'secretName'],
  ['spec', 'destination', 'name'],
  ['spec', 'writeConnectionSecretToRef', 'name'],
] as const;

const annotationOf = (object: object, key: string): unknown => valueAt(object, ['metadata', 'annotations', key]);

export function secretsMadeFrom(object: KubeObject): string[] {
  const declared = [MAKES_SECRETS, 'service.beta.openshift.io/serving-cert-secret-name'].flatMap((key) => {
    const names = annotationOf(object, key);
    return typeof names === 'string' ? (names.match(/[^\s,]+/g) ?? []) : [];
  });
  if (declared.length > 0 || !isCustom(object)) return declared;
  const named = TARGET_PATHS.map((path) => valueAt(object, path)).filter((name) => typeof name === 'string');
  if (named.length > 0) return named;
  return /Secret$|^OnePasswordItem$/.test(object.kind) ? [object.metadata.name] : [];
}

/** An operator names what it makes after its resource, as in `db-app` for the database `db`. */
export function mayMakeSecret(object: KubeObject, name: string): boolean {
  return (
    secretsMadeFrom(object).includes(name) || (isCustom(object) && `${name}-`.startsWith(`${object.metadata.name}-`))
  );
}

/** Runs `read` on the pod of a workload, a Job or a Pod. A malformed one needs nothing: the API server refuses it. */
function fromPod<T>(object: KubeObject, read: (pod: Pod) => T[]): T[] {
  const job = isA(object, 'CronJob') ? valueAt(object, ['spec', 'jobTemplate']) : object;
  const spec = valueAt(job, isA(object, 'Pod') ? ['spec'] : ['spec', 'template', 'spec']);
  if (!isObject(spec)) return [];
  // Charts render an empty list as null.
  const tidy: unknown = JSON.parse(JSON.stringify(spec), (_, value: unknown) => value ?? undefined);
  try {
    return read({ apiVersion: 'v1', kind: 'Pod', metadata: { name: '' }, spec: tidy as Pod['spec'] });
  } catch (thrown) {
    if (thrown instanceof TypeError) return [];
    throw thrown;
  }
}

/** By the name of the container. */
export function imagesIn(object: KubeObject | undefined): Map<string, string> {
  return new Map(object && fromPod(object, containersOf).map(({ name, image = '' }) => [name, image]));
}

/** The ConfigMaps and Secrets without which its pods do not start. */
export function configNeededBy(object: KubeObject): Reference[] {
  return fromPod(object, (pod) => referencesOf(pod).filter(({ mild }) => !mild));
}

/** What a pod reads only as it starts: its environment, a `subPath` mount, and all that an init container mounts. */
export function configReadAtStart(object: KubeObject): Reference[] {
  return fromPod(object, (pod) => {
    const inits = (pod.spec?.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy !== 'Always');
    const once = containersOf(pod).flatMap((container) =>
      (container.volumeMounts ?? []).filter(
        (mount) => inits.includes(container) || (mount.subPath ?? mount.subPathExpr),
      ),
    );
    const volumes = pod.spec?.volumes?.filter(({ name }) => once.some((mount) => mount.name === name));
    const spec = { ...pod.spec, containers: pod.spec?.containers ?? [], volumes, imagePullSecrets: [] };
    return referencesOf({ ...pod, spec }, { optionalToo: true });
  });
}

export function valuesOf(config: KubeObject | undefined): Record<string, unknown> {
  return Object.assign({}, valueAt(config, ['data']), valueAt(config, ['binaryData']));
}

/** The keys of a ConfigMap or a Secret that are added, changed or removed. */
export function changedKeys(before: KubeObject | undefined, after: KubeObject | undefined): string[] {
  const [was, is] = [valuesOf(before), valuesOf(after)];
  return Object.keys({ ...was, ...is }).filter((key) => !sameValue(was[key], is[key]));
}

export function readsAnyOf({ keys }: Reference, changed: string[]): boolean {
  return keys.length === 0 ? changed.length > 0 : keys.some((key) => changed.includes(key));
}

export interface Need {
  kind: 'ConfigMap' | 'Secret' | 'ServiceAccount' | 'PersistentVolumeClaim';
  name: string;
}

export function needsOf(task: KubeObject): Need[] {
  const others = fromPod(task, ({ spec }): Need[] => {
    const account = spec?.serviceAccountName ?? spec?.serviceAccount ?? '';
    const claims = (spec?.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
    return [
      ...(['', 'default'].includes(account) ? [] : [{ kind: 'ServiceAccount' as const, name: account }]),
      ...claims.map((name) => ({ kind: 'PersistentVolumeClaim' as const, name })),
    ];
  });
  return [...configNeededBy(task), ...others];
}

/** Whether `object` is what a task needs, or makes it. */
export function provides(object: KubeObject, { kind, name }: Need, namespace: string | undefined): boolean {
  if (object.metadata.namespace !== namespace) return false;
  return (
    (isA(object, kind) && object.metadata.name === name) ||
    (kind === 'Secret' && secretsMadeFrom(object).includes(name))
  );
}

/** For a need of a Job or a hook that is neither in the cluster nor among the `earlier` objects. */
export function unmetNeed(task: KubeObject, need: Need, earlier: KubeObject[], all: KubeObject[]): Finding {
  const subject = `${labelOfObject(task)} needs ${need.kind} ${need.name}`;
  if (all.some((other) => provides(other, need, task.metadata.namespace))) {
    const remedy = `Make that a hook with a lower weight, or give it an earlier wave, or run ${labelOfObject(task)} later.`;
    return error('ConfigMissing', `${subject}, which is written only after it has run.`, remedy);
  }
  const remedy = `Add it to the manifests, or create it in namespace ${task.metadata.namespace ?? ''}.`;
  return earlier.some((other) => other !== task && (isCustom(other) || isA(other, 'Job', 'Pod')))
    ? warning(
        'ConfigMissing',
        `${subject}, which does not exist. An earlier Job or a controller may create it.`,
        remedy,
      )
    : error('ConfigMissing', `${subject}, which does not exist.`, remedy);
}
