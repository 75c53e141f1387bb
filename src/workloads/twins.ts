import type { Restamp } from '../lock/stamps.js';

/** The versions of a workload that keeps its name from one to the next. */
export interface Versions {
  /** Template digests: the one that was live when the lock was taken, and the one asked for. */
  found?: string;
  wanted: string;
  earlier?: { version: string };
  /** What each version was before a webhook stamped its template anew. Their pods are of that version. */
  twins?: { wanted?: string[]; earlier?: string[] };
}

/** Each version that the write stood for becomes the one that was stored. */
export function restampVersions<State extends Versions>(state: State, { from, to, replaced }: Restamp): State {
  const { found, wanted, earlier, twins } = state;
  // A webhook that turns one version into another has undone the write.
  if ([found, wanted, earlier?.version].includes(to)) return state;
  let next = found !== undefined && from.includes(found) ? { ...state, found: to } : state;
  if (from.includes(wanted))
    next = { ...next, wanted: to, twins: { ...twins, wanted: [...(twins?.wanted ?? []), wanted] } };
  if (earlier && from.includes(earlier.version)) {
    // Kubernetes will replace the pods that were there before a stamped rollback, so the rollback does, within its bounds.
    const before = replaced ? [] : [...(twins?.earlier ?? []), earlier.version];
    next = { ...next, earlier: { ...earlier, version: to }, twins: { ...next.twins, earlier: before } };
  }
  return next;
}

export function twinsOf({ wanted, earlier, twins }: Versions, version: string): string[] {
  return (version === wanted ? twins?.wanted : version === earlier?.version ? twins?.earlier : []) ?? [];
}
