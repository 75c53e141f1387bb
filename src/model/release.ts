import type { KubeObject } from './kubernetes.js';

/** An object's type and name, and nothing of its content. */
export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
}

export function refTo({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): ObjectRef {
  return { apiVersion, kind, name, namespace };
}

export function stubOf({ apiVersion, kind, ...metadata }: ObjectRef): KubeObject {
  return { apiVersion, kind, metadata };
}

export interface ReleaseName {
  name: string;
  namespace: string;
}

/** A stored format: `NAMESPACE/NAME`. A chart's objects have Helm's marks instead. */
export const RELEASE = 'rollward/release';
export const HELM_NAME = 'meta.helm.sh/release-name';

export function isOfRelease({ metadata }: Partial<KubeObject>): boolean {
  return [RELEASE, HELM_NAME].some((mark) => metadata?.annotations?.[mark]);
}

/** A release's objects, as Temporal knows them. They are in Secrets of the release's namespace. */
export interface ContentRef {
  id: string;
  /** How many Secrets they fill. */
  parts: number;
  /** It is salted, so that it gives no hint of a Secret's values. */
  digest: string;
}

/** Where a revision's objects are: in Rollward's own Secrets, or in a record of Helm's. With neither, it has none. */
export interface Source extends ReleaseName {
  content?: ContentRef;
  helmRevision?: number;
}

/** A Service that keeps its running pods until a later stage. `selector` is that of the workloads behind it. */
export interface Bridge {
  service: string;
  namespace?: string;
  selector: Record<string, string>;
}

/** Objects go by their places in the source. */
export type PartStep =
  | { action: 'write'; objects: number[]; bridges?: Bridge[] }
  | { action: 'job' | 'hook'; object: number; label: string }
  | { action: 'await'; objects: ObjectRef[] };

/** A stored format: the share of a release that one stage has. It stands in for the manifests of the stage's input. */
export interface Part {
  source: Source;
  isChart?: true;
  /** An object is written although the server drops a field of it. */
  force?: true;
  /** The objects that are taken from another release. */
  taken?: number[];
  /** Of a rollout: its manifest, and whether its pods are replaced although that has the template which they run. */
  workload?: { object: number; restart: boolean; isNew?: true };
  /** Of an `apply`. */
  steps?: PartStep[];
}

/** What a release adds to its result. Each list of objects is cut at 100. */
export interface ReleaseReport {
  /** The revision that the run makes. Where it makes none, the one that is serving. */
  revision: number | null;
  /** The latest revision that had succeeded before. */
  previous: number | null;
  /** Of an undo: the revision whose objects it restores. */
  restores?: number;
  pruned: string[];
}

export const MOST_REPORTED = 100;

export function isReleaseTarget(text: string | undefined): boolean {
  return /^release\/[^/]+$/.test(text ?? '');
}
