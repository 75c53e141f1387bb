// Edits of a Gateway API route's rules. HTTPRoute and GRPCRoute have the same shape, as far as these go.
import { digest } from '../../model/digest.js';
import { omit, sum } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import type { Header } from '../../model/traffic.js';
import type { Shares } from './weights.js';

export interface Reference {
  group?: string;
  kind?: string;
  namespace?: string;
  name: string;
  sectionName?: string;
  port?: number;
}

interface Backend extends Reference {
  weight?: number;
}

interface Match {
  headers?: (Header & { type?: string })[];
  queryParams?: unknown[];
}

export interface Rule {
  name?: string;
  matches?: Match[];
  backendRefs?: Backend[];
}

export interface Route extends KubeObject {
  spec: { parentRefs?: Reference[]; rules?: Rule[] };
  status?: {
    parents?: {
      parentRef: Reference;
      conditions?: { type: string; status: string; reason?: string; message?: string; observedGeneration?: number }[];
    }[];
  };
}

/** A stored format, on the route: what it takes to undo a split, with no lock. */
interface Note {
  version: 1;
  /** Every weight beside the Service's was multiplied by this, so that the shares are whole numbers. */
  factor: number;
  /** The digests of the matches of the rules that were added for headers. */
  added: string[];
}

const LONGEST_NAME = 63;

/** Each Service has its own, since several workloads may share a route. */
export function noteName(service: string): string {
  return `split-v1.rollward/${service}`;
}

/** The names of the two copies of a Service. */
export function copiesOf(service: string): { old: string; new: string } {
  const room = LONGEST_NAME - '-rollward-stable'.length;
  const base = service.length <= room ? service : `${service.slice(0, room - 7)}-${digest(service).slice(0, 6)}`;
  return { old: `${base}-rollward-stable`, new: `${base}-rollward-canary` };
}

export function isService({ group = '', kind = 'Service', namespace }: Reference, { metadata }: KubeObject): boolean {
  return group === '' && kind === 'Service' && (namespace ?? metadata.namespace) === metadata.namespace;
}

/** The Services of its own namespace that a route sends requests to. */
export function servicesIn(route: Route): string[] {
  const backends = (route.spec.rules ?? []).flatMap(({ backendRefs = [] }) => backendRefs);
  return [...new Set(backends.filter((backend) => isService(backend, route)).map(({ name }) => name))];
}

const weightOf = ({ weight = 1 }: Backend): number => weight;
const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** Shares the requests for `service` between its copies. The route must not be split already. */
export function split(route: Route, service: string, { weight, headers, hasCanary }: Shares): Route {
  const copies = copiesOf(service);
  const { rules = [] } = route.spec;
  const isOwn = (backend: Backend): boolean => isService(backend, route) && backend.name === service;
  const hasOwn = ({ backendRefs = [] }: Rule): boolean => backendRefs.some(isOwn);
  const own = rules.flatMap(({ backendRefs = [] }) => backendRefs.filter(isOwn));
  const factor = 100 / own.map(weightOf).reduce(gcd, 100);

  const share = (backend: Backend): Backend[] => {
    const whole = weightOf(backend) * factor;
    if (!isOwn(backend)) return [{ ...backend, weight: whole }];
    const canary = (whole / 100) * weight;
    const stable = { ...backend, name: copies.old, weight: whole - canary };
    return hasCanary ? [stable, { ...backend, name: copies.new, weight: canary }] : [stable];
  };
  const shared = rules.map((rule) =>
    hasOwn(rule) ? { ...rule, backendRefs: rule.backendRefs?.flatMap(share) } : rule,
  );

  // A header outranks a query parameter, so a rule that has one is copied too, or it would lose those requests.
  const outranked = rules.filter(
    (rule) => hasOwn(rule) || rule.matches?.some(({ queryParams }) => queryParams?.length),
  );
  const toCanary = (backend: Backend): Backend => (isOwn(backend) ? { ...backend, name: copies.new } : backend);
  const added = headers.flatMap((header) =>
    outranked.flatMap((rule) => {
      const matches = matchesWith(rule, header);
      return matches.length > 0 ? { ...omit(rule, 'name'), matches, backendRefs: rule.backendRefs?.map(toCanary) } : [];
    }),
  );
  const note: Note = { version: 1, factor, added: added.map(({ matches }) => digest(matches)) };
  return withRules(route, [...shared, ...added], service, JSON.stringify(note));
}

/** A match can ask for one value of a header, so one that already has this header is left out. */
function matchesWith({ matches = [] }: Rule, header: Header): Match[] {
  return (matches.length > 0 ? matches : [{}])
    .filter(({ headers = [] }) => headers.every(({ name }) => name.toLowerCase() !== header.name.toLowerCase()))
    .map((match) => ({ ...match, headers: [...(match.headers ?? []), { type: 'Exact', ...header }] }));
}

/** The route as its owner wrote it, with whatever anyone has changed since it was split. */
export function unsplit(route: Route, service: string): Route {
  const copies = Object.values(copiesOf(service));
  const isCopy = (backend: Backend | undefined): backend is Backend =>
    backend !== undefined && isService(backend, route) && copies.includes(backend.name);
  const { rules = [] } = route.spec;
  const hasCopy = ({ backendRefs = [] }: Rule): boolean => backendRefs.some(isCopy);
  // A route that has been applied anew keeps the note, and nothing that it describes.
  if (!rules.some(hasCopy)) return withRules(route, route.spec.rules, service, undefined);

  const { factor = 1, added = [] } = JSON.parse(
    route.metadata.annotations?.[noteName(service)] ?? '{}',
  ) as Partial<Note>;
  const join = (backends: Backend[]): Backend[] => {
    const isPair = (first?: Backend, second?: Backend): boolean =>
      isCopy(first) && isCopy(second) && first.name === copies[0] && second.name === copies[1];
    const joined = backends.flatMap((backend, at) => {
      if (!isCopy(backend)) return backend;
      if (isPair(backends[at - 1], backend)) return [];
      const parts = isPair(backend, backends[at + 1]) ? backends.slice(at, at + 2) : [backend];
      return { ...backend, name: service, weight: sum(parts.map(weightOf)) };
    });
    const divides = joined.every((backend) => weightOf(backend) % factor === 0);
    return divides ? joined.map((backend) => ({ ...backend, weight: weightOf(backend) / factor })) : joined;
  };
  const isAdded = ({ matches = [] }: Rule, at: number): boolean =>
    // The owner may have a rule with the same matches, and those come first.
    rules.slice(at).filter((later) => digest(later.matches ?? []) === digest(matches)).length <=
    added.filter((known) => known === digest(matches)).length;
  const own = rules
    .filter((rule, at) => !isAdded(rule, at))
    .map((rule) => (hasCopy(rule) ? { ...rule, backendRefs: join(rule.backendRefs ?? []) } : rule));
  return withRules(route, own, service, undefined);
}

function withRules(route: Route, rules: Rule[] | undefined, service: string, note: string | undefined): Route {
  const others = omit(route.metadata.annotations, noteName(service));
  const annotations = note === undefined ? others : { ...others, [noteName(service)]: note };
  return { ...route, metadata: { ...route.metadata, annotations }, spec: { ...route.spec, rules } };
}
