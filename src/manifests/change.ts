import { digest, sameValue } from '../model/digest.js';
import { invalidInput } from '../model/findings.js';
import { isObject, omit, parseJson, withValueAt } from '../model/json.js';
import {
  annotate,
  CHANGE_CAUSE,
  type Container,
  containersOf,
  type KubeObject,
  LAST_APPLIED,
  type PodTemplate,
  type Workload,
  withSpec,
} from '../model/kubernetes.js';
import type { Manifest, Request } from '../model/request.js';
import { nearMatch } from '../model/wording.js';
import { type ContainerEdit, editContainer } from './container-edit.js';
import { type Edit, undoEdits } from './edits.js';
import { settleObject } from './exclusions.js';
import { mergeThreeWays } from './merge.js';
import { withoutDeparted } from './ownership/departed.js';
import { HASH_LABEL } from '../model/kubernetes.js';
import { ownTemplate } from './stand-ins.js';

/** A request, with the time that `restart` writes. It is fixed, so that a retry makes the same template. */
export interface Change extends Pick<Request, 'image' | 'images' | 'manifest' | 'restart' | 'replicas' | 'namespace'> {
  requestedAt: string;
  /** The template of the revision that `toRevision` asks for. */
  template?: PodTemplate;
  /** A change of one container's image, flags and file. */
  containerEdit?: ContainerEdit;
  /** Edits to take back. */
  reversal?: Edit[];
  /** The change gives up the live version for an earlier one, which has already shown that it runs. */
  isUndo?: boolean;
  /** For `kubectl rollout history`. */
  cause?: string;
  /** An autoscaler owns `replicas`, whatever a manifest says. */
  keepsSize?: boolean;
}

const RESTARTED_AT = ['metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'];
const SERVER_METADATA = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
];

/** Identifies a version. It ignores the hash labels that tell one controller's pods from another's. */
export function templateDigest(template: PodTemplate): string {
  const { metadata, spec } = ownTemplate(template);
  return digest({
    labels: omit(metadata?.labels, 'pod-template-hash', HASH_LABEL),
    annotations: metadata?.annotations ?? {},
    rest: omit(metadata, 'labels', 'annotations', 'creationTimestamp'),
    spec,
  });
}

export function withoutServerFields<T extends KubeObject>(object: T): T {
  return { ...omit(object, 'status'), metadata: omit(object.metadata, ...SERVER_METADATA) };
}

/** The workload as the request wants it. `live` is absent when a manifest is to create it. */
export function applyChange<T extends Workload>(live: T | undefined, change: Change): T {
  if (change.reversal && live)
    return withSpec<Workload>(undoEdits(live, change.reversal), {
      template: change.template ?? live.spec.template,
    }) as T;
  const changed = change.manifest ? applyManifest(live, change.manifest, change.namespace) : live;
  if (!changed) throw new Error('Only a manifest can create a workload.');
  const { restart, requestedAt, namespace } = change;
  // Beside a manifest, only a restart is allowed, and only a pipeline or a release asks for both.
  const template = changeTemplate(
    changed.spec.template,
    change.manifest ? { restart, requestedAt, namespace } : change,
  );
  const replicas = change.keepsSize && live ? live.spec.replicas : (change.replicas ?? changed.spec.replicas);
  const result = withSpec<Workload>(changed, { template, replicas }) as T;
  return change.template ? rememberAsApplied(result) : result;
}

/** Records an undo's template as applied, or the next `kubectl apply` would keep its fields as another writer's. */
function rememberAsApplied<T extends Workload>(workload: T): T {
  if (!workload.metadata.annotations?.[LAST_APPLIED]) return workload;
  const applied = withValueAt(lastApplied(workload), ['spec', 'template'], workload.spec.template);
  return annotate(workload, { [LAST_APPLIED]: `${JSON.stringify(applied)}\n` });
}

/** A new revision gets the rollout's cause, unless its manifest gives one. */
export function withCause<T extends Workload>(workload: T, { cause, manifest }: Change): T {
  return annotate(workload, { [CHANGE_CAUSE]: manifest?.metadata.annotations?.[CHANGE_CAUSE] ?? cause });
}

function applyManifest<T extends Workload>(live: T | undefined, manifest: Manifest, namespace: string): T {
  const { metadata, ...rest } = withoutServerFields(manifest);
  const wanted = {
    ...rest,
    metadata: { ...metadata, namespace, annotations: omit(metadata.annotations, LAST_APPLIED) },
  };
  const merged = mergeThreeWays(lastApplied(live), wanted, live && withoutDeparted(live, wanted)) as T;
  return withLastApplied(settleObject(merged, wanted, live), wanted, live);
}

/** Another order of the keys is no reason to write. */
export function withLastApplied<T extends KubeObject>(merged: T, record: object, live: KubeObject | undefined): T {
  const same = sameValue(lastApplied(live), record) ? live?.metadata.annotations?.[LAST_APPLIED] : undefined;
  return annotate(merged, { [LAST_APPLIED]: same ?? `${JSON.stringify(record)}\n` });
}

export function lastApplied(live: KubeObject | undefined): Partial<Manifest> {
  const applied = parseJson(live?.metadata.annotations?.[LAST_APPLIED] ?? '{}');
  if (applied === undefined)
    throw invalidInput(
      `The live object's annotation ${LAST_APPLIED} is not JSON, so the manifest cannot be merged.`,
      'Repair it with kubectl apply set-last-applied.',
    );
  // An applied export names server fields. Their absence from the next manifest must not remove them.
  return isObject(applied) && isObject(applied.metadata) ? withoutServerFields(applied as unknown as Manifest) : {};
}

function changeTemplate(template: PodTemplate, change: Change): PodTemplate {
  if (change.template) return change.template;
  if (change.containerEdit) return editContainer(template, change.containerEdit);
  if (change.restart) return withValueAt(template, RESTARTED_AT, change.requestedAt);
  if (change.image !== undefined) return setImages(template, { [onlyContainer(template)]: change.image });
  return change.images ? setImages(template, change.images) : template;
}

function onlyContainer(template: PodTemplate): string {
  const [first = '', ...others] = (template.spec?.containers ?? []).map(({ name }) => name);
  if (others.length === 0) return first;
  throw invalidInput(
    `image does not say which container to change: the workload has ${[first, ...others].join(', ')}.`,
    `Name it with images, as in --images ${first}=IMAGE.`,
  );
}

function setImages(template: PodTemplate, images: Record<string, string>): PodTemplate {
  const names = containersOf(template).map(({ name }) => name);
  const unknown = Object.keys(images).find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw invalidInput(`images: the workload has no container "${unknown}".`, containerAdvice(unknown, names));
  const set = (container: Container): Container =>
    Object.hasOwn(images, container.name) ? { ...container, image: images[container.name] } : container;
  const { containers = [], initContainers } = template.spec ?? {};
  return {
    ...template,
    spec: { ...template.spec, containers: containers.map(set), initContainers: initContainers?.map(set) },
  };
}

/** The remedy for a container's name that is missing, or is not among `names`. */
export function containerAdvice(given: string | undefined, names: string[]): string {
  const meant = given === undefined ? undefined : nearMatch(given, names);
  return `${meant ? `Did you mean ${meant}? ` : ''}Its containers are ${names.join(', ')}.`;
}
