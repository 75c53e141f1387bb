/** Time for a gateway to follow a change. No API says when it has. */
export const DEFAULT_PROPAGATION_MS = 10_000;

export type RouteKind = 'HTTPRoute' | 'GRPCRoute';

export interface Header {
  name: string;
  value: string;
}

/** A stored format: how blue-green's Services tell the versions apart. Their own selectors lack `label`. */
export interface Pins {
  active: string;
  preview?: string;
  label: string;
  old: string;
  /** Absent in a lock that release 0.1.0 took. */
  propagationMs?: number;
}

/** A stored format: the route whose requests for `service` are shared between two copies of that Service. */
export interface Split {
  version: 1;
  kind: RouteKind;
  route: string;
  service: string;
  propagationMs: number;
  /** The label that tells the versions apart, and its value on the stable one. */
  label: string;
  old: string;
}

/** A stored format: how a pod is taken out of its Services. */
export interface Drain {
  version: 1;
  milliseconds: number;
  /** The labels that are removed, and the Services that the pod then leaves. */
  labels: string[];
  services: string[];
  /** Beside a `Split`: the same for the workload's own Services, where that is safe. It applies once the route is restored. */
  unsplit?: Pick<Drain, 'labels' | 'services'>;
}

/** What the routers and the drain keep of their plans, in the lock. */
export interface Routing {
  pins?: Pins;
  split?: Split;
  drain?: Drain;
}

/** The new version's percentage of the requests from this time on. It is `null` once the route is its owner's again. */
export interface WeightSince {
  at: string;
  weight: number | null;
}

/** Adds the entries of `latest` that are later than all that are known. */
export function withWeights(known: WeightSince[], latest: WeightSince[]): WeightSince[] {
  const since = known.at(-1)?.at ?? '';
  return [...known, ...latest.filter(({ at }) => at > since)];
}

export function describeWeight(weight: WeightSince['weight']): string {
  return weight === null ? 'The route is as its owner wrote it.' : `The new version gets ${weight}% of the requests.`;
}
