import type { Finding } from '../../model/findings.js';
import type { KubeObject, Pod } from '../../model/kubernetes.js';
import type { Side } from '../scaling/observation.js';

export interface KubeEvent extends KubeObject {
  involvedObject: { uid?: string; fieldPath?: string };
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  eventTime?: string | null;
}

/** What the pods and their controllers do not say themselves. Any of it may be missing. */
export interface Evidence {
  events: KubeEvent[];
  /** For each node that is known not to be ready, what its condition says. */
  downNodes: Partial<Record<string, string>>;
  leases: { name: string; holder: string }[];
  /** The controller has been made to try again, so a refusal that it still reports is a present one. */
  retried: boolean;
  /** What Rollward was not allowed to read. */
  forbidden: string[];
}

export const NO_EVIDENCE: Evidence = { events: [], downNodes: {}, leases: [], retried: false, forbidden: [] };

/** What surrounds a pod that is being diagnosed. */
export interface Scene {
  now: number;
  gathered: Evidence;
  /** Watched pods come without their spec. */
  spec: Pod['spec'];
  /** All pods of the same version. */
  peers: Pod[];
  old: Side[];
}

export interface Diagnosis {
  finding: Finding;
  /** Waiting will not help, so the rollout fails without waiting for its deadline. */
  final: boolean;
  /** Why waiting may help, as a sentence. */
  hope?: string;
}

export function timeOf({ lastTimestamp, eventTime }: KubeEvent): number {
  return Date.parse(lastTimestamp ?? eventTime ?? '') || 0;
}

/** The latest first. */
export function eventsOf({ events }: Evidence, { metadata }: KubeObject, ...reasons: string[]): KubeEvent[] {
  return events
    .filter(({ involvedObject, reason = '' }) => involvedObject.uid === metadata.uid && reasons.includes(reason))
    .sort((a, b) => timeOf(b) - timeOf(a));
}

export function containerEvents(gathered: Evidence, pod: Pod, container: string, ...reasons: string[]): KubeEvent[] {
  return eventsOf(gathered, pod, ...reasons).filter(({ involvedObject }) =>
    involvedObject.fieldPath?.endsWith(`{${container}}`),
  );
}

/** A pod may be about to be deleted, and its Events outlast it. */
export function describeCommand({ kind, metadata }: KubeObject): string {
  if (kind === 'Pod')
    return `kubectl get events -n ${metadata.namespace ?? ''} --field-selector involvedObject.name=${metadata.name}`;
  return `kubectl describe ${kind.toLowerCase()} ${metadata.name} -n ${metadata.namespace ?? ''}`;
}
