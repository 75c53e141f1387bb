import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { digest, sameValue } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import { annotate, type KubeObject } from '../../model/kubernetes.js';
import { apiGroupOf, isCustom } from '../../model/object-kinds.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import type { Scope } from '../../model/pipeline.js';

/** One Lease has all of a namespace's reservations, so that any number of objects is taken in one compare-and-set. */
const RESERVATIONS_LEASE = 'rollward-pipelines';
const ANNOTATION = 'rollward/reservations';

/** Holds the reservations of objects that are in no namespace, or in one that does not exist yet. */
export const COMMON_NAMESPACE = 'default';

/** A run that is no part of a pipeline has asked for a reserved object. */
export interface LaterRequest {
  object: string;
  by: WorkflowRef;
  at: number;
  /** It asked for a number of replicas and nothing else. */
  sizeOnly?: boolean;
}

/** A stored format: the lock of a run that writes many objects, and can take them all back until it ends. */
export interface Reservation {
  owner: WorkflowRef;
  /** The id of the owner's Temporal namespace. It tells a run that has been forgotten from one on another server. */
  temporal?: string;
  /** Digests of the run's name in each of its namespaces. */
  names: string[];
  /** By `keyOf`. */
  objects: string[];
  requests: LaterRequest[];
}

/** Built-in kinds go without their group, which a workload's target does not have. */
export function keyOf(object: KubeObject): string {
  const { name, namespace = '' } = object.metadata;
  return digest([isCustom(object) ? apiGroupOf(object) : '', object.kind, namespace, name]);
}

export function scopesOf(objects: KubeObject[]): Scope[] {
  const namespaces = new Set(objects.map(({ metadata }) => metadata.namespace));
  return [...namespaces].map((namespace) => ({
    namespace,
    objects: objects.filter(({ metadata }) => metadata.namespace === namespace).map(keyOf),
  }));
}

function contentOf(lease: KubeObject | undefined): Reservation[] {
  if (!lease) return [];
  const { namespace = '', annotations } = lease.metadata;
  try {
    const content = JSON.parse(annotations?.[ANNOTATION] ?? '') as { version?: unknown; reservations: Reservation[] };
    if (content.version === 1) return content.reservations;
  } catch {
    // Reported below, with the Lease's name.
  }
  throw problem(
    'Busy',
    `Lease ${RESERVATIONS_LEASE} in namespace ${namespace} is not one that this version of Rollward can read.`,
    'If a later version wrote it, use that version. Otherwise delete the Lease.',
  );
}

export async function readReservations(api: KubeApi, namespace: string): Promise<Reservation[]> {
  return contentOf(await api.get('Lease', namespace, RESERVATIONS_LEASE));
}

/** Repeats `change` until its answer is written over what it saw. Gives false if there is no such namespace. */
export async function amendReservations(
  api: KubeApi,
  namespace: string,
  change: (found: Reservation[]) => Reservation[] | Promise<Reservation[]>,
): Promise<boolean> {
  const metadata = { name: RESERVATIONS_LEASE, namespace, labels: { 'app.kubernetes.io/part-of': 'rollward' } };
  for (;;) {
    const lease = await api.get('Lease', namespace, RESERVATIONS_LEASE);
    const found = contentOf(lease);
    const reservations = await change(found);
    if (sameValue(reservations, found)) return true;
    const holderIdentity = reservations.map(({ owner }) => `workflow ${owner.workflowId}`).join(', ');
    const blank = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: lease?.metadata ?? metadata };
    const content = JSON.stringify({ version: 1, reservations });
    const filled = annotate({ ...blank, spec: { holderIdentity } }, { [ANNOTATION]: content });
    if (!lease) {
      const created = await unless([404], unless([409], api.create(filled)).then(Boolean));
      if (created !== false) return created ?? false;
      continue;
    }
    const write: Promise<unknown> = reservations.length > 0 ? api.replace(filled) : api.delete(lease);
    const written = write.then(() => true);
    if (await unless([404, 409], written)) return true;
  }
}
