import { sum } from '../../model/json.js';
import type { Pod } from '../../model/kubernetes.js';
import { isActive } from '../scaling/readiness.js';
import type { Fits, Outlook } from './checkpoints.js';
import { type Amounts, add, amountsOf, hostPortsOf, parseAmounts, sharedHostPort, total } from './pod-needs.js';
import { exclusion, keysThatSeparate, requiredTerms, termSelects } from './selectors.js';
import type { ClusterNode, Situation } from './situation.js';
import { groupBy } from '../../model/json.js';

/** Rules to leave out, to find which one is to blame. */
export interface Ignoring {
  antiAffinity?: boolean;
  hostPorts?: boolean;
}

/** Somewhere that holds old pods, and how many new ones it can take with 0, 1, 2... of those still there. */
type Capacities = number[];

const ONE_POD = { pods: 1000 };

/** Digests of replicas share their containers. Working out each pod of a large cluster would hold up a worker's heartbeats. */
const knownNeeds = new WeakMap<object, Amounts>();

function needsOf(pod: Pod): Amounts {
  const key = pod.spec?.containers ?? pod;
  const needs = knownNeeds.get(key) ?? add(amountsOf(pod, 'requests'), ONE_POD);
  knownNeeds.set(key, needs);
  return needs;
}

/**
 * How many new pods the nodes can take. It models the scheduler's hard rules only as far as it can be sure, so it may
 * see room that is not there, and with the best outlook never misses room that is.
 */
export class Room {
  /** For each node that can take no new pod even without the old ones, why not. */
  readonly refusals = new Map<string, string>();
  readonly fits: Fits;
  readonly #pod: Pod;
  readonly #ignoring: Ignoring;
  readonly #requests: Amounts;
  readonly #nodes: Map<string | undefined, ClusterNode>;
  readonly #neighbours: Map<string | undefined, Pod[]>;
  readonly #old: Map<string | undefined, Pod[]>;
  readonly #capacities = new Map<string, Capacities>();

  constructor(situation: Situation, nodes: ClusterNode[], outlook: Outlook, ignoring: Ignoring = {}) {
    const { pod, oldPods, newPods, clusterPods = [] } = situation;
    const own = new Set([...oldPods, ...newPods].map(({ metadata }) => metadata.uid));
    const others = clusterPods.filter((other) => !own.has(other.metadata.uid) && isActive(other));
    const placed = newPods.filter((fresh) => isActive(fresh) && fresh.spec?.nodeName);
    const neighbours = [...others.filter((other) => outlook === 'worst' || !mayMakeWay(other, pod)), ...placed];
    const old = oldPods.filter(isActive);

    this.#pod = pod;
    this.#ignoring = ignoring;
    this.#requests = needsOf(pod);
    this.#nodes = new Map(nodes.map((node) => [node.metadata.name, node]));
    this.#neighbours = groupBy(neighbours, ({ spec }) => spec?.nodeName);
    this.#old = groupBy(old, (other) =>
      outlook === 'best' && mayMakeWay(other, pod) ? undefined : other.spec?.nodeName,
    );

    const barred = this.#barredDomains(neighbours);
    const wanted = situation.clusterPods ? this.#wantedDomains([...others, ...placed, ...old]) : [];
    for (const node of nodes) {
      const refusal = exclusion(pod, node) ?? this.#affinityRefusal(node, barred, wanted);
      if (refusal) this.refusals.set(node.metadata.name, refusal);
      else this.#capacities.set(node.metadata.name, this.#capacitiesOf(node));
    }

    const keys = new Set([pod, ...old].flatMap((other) => this.#separating(other)));
    const views = [[...this.#capacities.values()], ...[...keys].map((key) => this.#byDomain(key))];
    const tables = views.map((view) => totalsByOldPods(view, old.length, outlook));
    this.fits = (pods) =>
      pods.new <= placed.length || tables.every((table) => placed.length + (table[pods.old] ?? 0) >= pods.new);
  }

  /** The nodes that could take a new pod if the old ones were gone. */
  get eligible(): string[] {
    return [...this.#capacities.keys()].filter((name) => !this.refusals.has(name));
  }

  /** Whether a node can take a new pod beside all of its old ones. */
  hasRoomBesideOld(node: string): boolean {
    return (this.#capacities.get(node)?.at(-1) ?? 0) > 0;
  }

  #separating(other: Pod): string[] {
    return this.#ignoring.antiAffinity ? [] : keysThatSeparate(this.#pod, other);
  }

  #domain(key: string, nodeName: string | undefined): string | undefined {
    const value = this.#nodes.get(nodeName)?.metadata.labels?.[key];
    return value === undefined ? undefined : `${key}=${value}`;
  }

  #barredDomains(neighbours: Pod[]): Set<string | undefined> {
    const barred = new Set(
      neighbours.flatMap((other) => this.#separating(other).map((key) => this.#domain(key, other.spec?.nodeName))),
    );
    barred.delete(undefined);
    return barred;
  }

  /** A term that the pod meets itself is left out: the first such pod may go anywhere. */
  #wantedDomains(present: Pod[]): [key: string, domains: Set<string | undefined>][] {
    return requiredTerms(this.#pod, 'podAffinity')
      .filter((term) => termSelects(term, this.#pod, this.#pod) === false)
      .map((term) => {
        const partners = present.filter((other) => termSelects(term, this.#pod, other) !== false);
        return [term.topologyKey, new Set(partners.map(({ spec }) => this.#domain(term.topologyKey, spec?.nodeName)))];
      });
  }

  #affinityRefusal(
    { metadata }: ClusterNode,
    barred: Set<string | undefined>,
    wanted: [string, Set<string | undefined>][],
  ): string | undefined {
    if (Object.entries(metadata.labels ?? {}).some(([key, value]) => barred.has(`${key}=${value}`)))
      return "ruled out by another pod's anti-affinity";
    const lonely = wanted.some(
      ([key, domains]) => metadata.labels?.[key] === undefined || !domains.has(this.#domain(key, metadata.name)),
    );
    return lonely ? 'without the pod that it has affinity to' : undefined;
  }

  #capacitiesOf({ metadata: { name, labels = {} }, status }: ClusterNode): Capacities {
    const ports = this.#ignoring.hostPorts ? [] : hostPortsOf(this.#pod);
    const clashes = (other: Pod): boolean =>
      sharedHostPort(ports, other) !== undefined || this.#separating(other).some((key) => key in labels);
    const neighbours = this.#neighbours.get(name) ?? [];
    const old = this.#old.get(name) ?? [];
    const [allocatable, used, oldNeeds] = [
      parseAmounts(status?.allocatable),
      total(neighbours.map(needsOf)),
      old.map(needsOf),
    ];

    const capacities = Array.from({ length: old.length + 1 }, () => (clashes(this.#pod) ? 1 : Infinity));
    for (const [resource, request] of Object.entries(this.#requests)) {
      if (request === 0) continue;
      let free = (allocatable[resource] ?? 0) - (used[resource] ?? 0);
      if (free < request) this.refusals.set(name, `short of ${resource}`);
      // The smallest stay, in case the old pods differ.
      [0, ...oldNeeds.map((need) => need[resource] ?? 0).sort((a, b) => a - b)].forEach((taken, staying) => {
        free -= taken;
        capacities[staying] = Math.min(capacities[staying] ?? 0, Math.max(0, Math.floor(free / request)));
      });
    }
    const port = neighbours.map((other) => sharedHostPort(ports, other)).find(Boolean);
    if (port) this.refusals.set(name, `with host port ${port} taken`);
    const harmless = old.filter((other) => !clashes(other)).length;
    return capacities.map((capacity, staying) => (port || staying > harmless ? 0 : capacity));
  }

  /** One old pod can bar a whole zone, even from a node that could take no new pod itself. */
  #byDomain(key: string): Capacities[] {
    const lone = this.#separating(this.#pod).includes(key);
    return [...groupBy([...this.#nodes.values()], ({ metadata }) => metadata.labels?.[key])].map(([value, nodes]) => {
      const names = nodes.map(({ metadata }) => metadata.name);
      const room = sum(names.map((name) => this.#capacities.get(name)?.[0] ?? 0));
      if (value === undefined) return [room];
      const old = names.flatMap((name) => this.#old.get(name) ?? []);
      const harmless = old.filter((other) => !this.#separating(other).includes(key)).length;
      return Array.from({ length: old.length + 1 }, (_, staying) =>
        staying > harmless ? 0 : Math.min(room, lone ? 1 : room),
      );
    });
  }
}

/** A pod that can be preempted, or that ends by itself, is not certain to stay in the way. */
function mayMakeWay({ spec }: Pod, { spec: ours }: Pod): boolean {
  const preemptible = (spec?.priority ?? 0) < (ours?.priority ?? 0) && ours?.preemptionPolicy !== 'Never';
  return preemptible || (spec?.restartPolicy ?? 'Always') !== 'Always';
}

/** For each number of old pods that stay, the room that is left. Their controller chooses which, so it is a knapsack. */
function totalsByOldPods(places: Capacities[], oldPods: number, outlook: Outlook): number[] {
  const pick = outlook === 'best' ? Math.max : Math.min;
  const inTheWay = places.filter((capacities) => capacities.at(-1) !== capacities[0]);
  const elsewhere = oldPods - sum(inTheWay.map(({ length }) => length - 1));
  const always = sum(places.map((capacities) => (capacities.at(-1) === capacities[0] ? (capacities[0] ?? 0) : 0)));
  let totals = Array.from({ length: elsewhere + 1 }, () => always);
  for (const capacities of inTheWay) {
    const next: number[] = [];
    totals.forEach((sofar, before) => {
      capacities.forEach((capacity, staying) => {
        next[before + staying] = pick(next[before + staying] ?? sofar + capacity, sofar + capacity);
      });
    });
    totals = next;
  }
  return totals;
}
