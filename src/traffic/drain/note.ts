import { omit, parseJson } from '../../model/json.js';
import { annotate, type KubeObject, type Pod } from '../../model/kubernetes.js';
import type { Drain } from '../../model/traffic.js';

/** On each pod that drains. Its value is the id of the lock. */
export const DRAINING_LABEL = 'rollward/draining';
const NOTE_ANNOTATION = 'rollward/drain-v1';
/** A pod outlives its drain by at least this before its kubelet stops it. Clocks differ, and workers restart. */
const MARGIN_MS = 60_000;

/** A stored format, on a pod that drains: all that it takes to finish with it, with no lock. */
export interface DrainNote extends Pick<Drain, 'version' | 'milliseconds' | 'services'> {
  /** The workloads that were locked. */
  targets: string[];
  /** When it was seen to have left its Services. */
  leftAt?: number;
}

export function isDraining({ metadata }: KubeObject): boolean {
  return metadata.labels?.[DRAINING_LABEL] !== undefined;
}

export function noteOn({ metadata }: Pod): DrainNote | undefined {
  return parseJson(metadata.annotations?.[NOTE_ANNOTATION]) as DrainNote | undefined;
}

export function withNote(pod: Pod, note: DrainNote): Pod {
  return annotate(pod, { [NOTE_ANNOTATION]: JSON.stringify(note) });
}

/** The pod, out of its Services and its controller. Its deadline stops it if no worker comes back to. */
export function detached(pod: Pod, drain: Drain, lock: { id: string; targets: string[] }, now: number): Pod {
  const { version, milliseconds, labels, services } = drain;
  const ageMs = Math.max(0, now - Date.parse(pod.status?.startTime ?? pod.metadata.creationTimestamp ?? ''));
  const activeDeadlineSeconds = Math.ceil((ageMs + milliseconds + Math.max(MARGIN_MS, 3 * milliseconds)) / 1000);
  return withNote(
    {
      ...pod,
      metadata: { ...pod.metadata, labels: { ...omit(pod.metadata.labels, ...labels), [DRAINING_LABEL]: lock.id } },
      spec: pod.spec && { ...pod.spec, activeDeadlineSeconds },
    },
    { version, milliseconds, services, targets: lock.targets },
  );
}
