// Edits of a Gateway API route's rules. HTTPRoute and GRPCRoute have the same shape, as far as these go.
import { digest } from '../../model/digest.js';
import { omit, parseJson, sum } from '../../model/json.js';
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
  /** By rule: what its weights were multiplied by, so that the shares are whole numbers. */
  factors: Record<string, number | undefined>;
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

/** A rule is known by its matches, which outlast most edits. Of several with the same, only the first gets requests. */
function keysOf(rules: Rule[]): string[] {
  const digests = rules.map(({ matches = [] }) => digest(matches));
  return digests.map((own, at) => `${own}.${digests.slice(0, at).filter((earlier) => earlier === own).length}`);
}

/** By Service. */
function notesOn({ metadata }: Route): Map<string, Partial<Note>> {
  const prefix = noteName('');
  const notes = Object.entries(metadata.annotations ?? {}).filter(([name]) => name.startsWith(prefix));
  return new Map(notes.map(([name, text]) => [name.slice(prefix.length), parseJson(text) ?? {}]));
}

/** The owner may have a rule with the same matches as one that was added, and the owner's come first. */
function withoutAdded(rules: Rule[], added: string[]): Rule[] {
  const digests = rules.map(({ matches = [] }) => digest(matches));
  const times = (list: string[], own?: string): number => list.filter((other) => other === own).length;
  return rules.filter((_, at) => times(digests.slice(at), digests[at]) > times(added, digests[at]));
}

function namesCopy({ backendRefs = [] }: Rule, route: Route, service: string): boolean {
  const copies = Object.values(copiesOf(service));
  return backendRefs.some((backend) => isService(backend, route) && copies.includes(backend.name));
}

/** Whether someone has applied the route anew, which leaves the note and nothing that it describes. */
export function hasLostSplit(route: Route, service: string): boolean {
  return notesOn(route).has(service) && !route.spec.rules?.some((rule) => namesCopy(rule, route, service));
}

/** Shares the requests for `service` between its copies. The route must not be split for that Service already. */
export function split(route: Route, service: string, { weight, headers, hasCanary }: Shares): Route {
  const copies = copiesOf(service);
  const { rules = [] } = route.spec;
  const others = [...notesOn(route)].filter(([other]) => !hasLostSplit(route, other));
  const isOwn = (backend: Backend): boolean => isService(backend, route) && backend.name === service;

  const factors: Note['factors'] = {};
  const shared = keysOf(rules).flatMap((key, at) => {
    const { backendRefs = [], ...rule } = rules[at] ?? {};
    if (!backendRefs.some(isOwn)) return rules[at] ?? [];
    const factor = 100 / backendRefs.filter(isOwn).map(weightOf).reduce(gcd, 100);
    // Whichever rollout leaves a rule last divides its weights again.
    factors[key] = factor * Math.max(1, ...others.map(([, note]) => note.factors?.[key] ?? 1));
    const share = (backend: Backend): Backend[] => {
      const whole = weightOf(backend) * factor;
      if (!isOwn(backend)) return [{ ...backend, weight: whole }];
      const canary = (whole / 100) * weight;
      const stable = { ...backend, name: copies.old, weight: whole - canary };
      return hasCanary ? [stable, { ...backend, name: copies.new, weight: canary }] : [stable];
    };
    return { ...rule, backendRefs: backendRefs.flatMap(share) };
  });

  // A header outranks a query parameter, so a rule that has one is copied too, or it would lose those requests.
  const outranked = withoutAdded(
    rules,
    others.flatMap(([, { added = [] }]) => added),
  ).filter(
    ({ backendRefs, matches }) => backendRefs?.some(isOwn) || matches?.some(({ queryParams }) => queryParams?.length),
  );
  const toCanary = (backend: Backend): Backend => (isOwn(backend) ? { ...backend, name: copies.new } : backend);
  const added = headers.flatMap((header) =>
    outranked.flatMap((rule) => {
      const matches = matchesWith(rule, header);
      return matches.length > 0 ? { ...omit(rule, 'name'), matches, backendRefs: rule.backendRefs?.map(toCanary) } : [];
    }),
  );
  const note: Note = { version: 1, factors, added: added.map(({ matches }) => digest(matches)) };
  return withRules(route, [...shared, ...added], service, JSON.stringify(note));
}

/** Whether a route is split like this. The rules that several rollouts have added may be in any order. */
export function isSplit(route: Route, service: string, shares: Shares): boolean {
  const digestsOf = ({ spec }: Route): string => (spec.rules ?? []).map(digest).sort().join();
  return digestsOf(route) === digestsOf(split(unsplit(route, service), service, shares));
}

/** A match can ask for one value of a header, so one that already has this header is left out. */
function matchesWith({ matches = [] }: Rule, header: Header): Match[] {
  return (matches.length > 0 ? matches : [{}])
    .filter(({ headers = [] }) => headers.every(({ name }) => name.toLowerCase() !== header.name.toLowerCase()))
    .map((match) => ({ ...match, headers: [...(match.headers ?? []), { type: 'Exact', ...header }] }));
}

/** The route as its owner wrote it, with whatever anyone has changed since it was split for `service`. */
export function unsplit(route: Route, service: string): Route {
  const copies = copiesOf(service);
  const { rules } = route.spec;
  if (!rules?.some((rule) => namesCopy(rule, route, service))) return withRules(route, rules, service, undefined);

  const notes = notesOn(route);
  const { factors = {}, added = [] } = notes.get(service) ?? {};
  const is = (name: string, backend?: Backend): boolean => backend?.name === name && isService(backend, route);
  const join = (backends: Backend[]): Backend[] =>
    backends.flatMap((backend, at) => {
      if (is(copies.new, backend)) return is(copies.old, backends[at - 1]) ? [] : { ...backend, name: service };
      if (!is(copies.old, backend)) return backend;
      const pair = backends.slice(at, is(copies.new, backends[at + 1]) ? at + 2 : at + 1);
      return { ...backend, name: service, weight: sum(pair.map(weightOf)) };
    });
  const keys = keysOf(rules);
  const restore = (rule: Rule): Rule => {
    if (!namesCopy(rule, route, service)) return rule;
    const joined = { ...rule, backendRefs: join(rule.backendRefs ?? []) };
    const factor = factors[keys[rules.indexOf(rule)] ?? ''] ?? 1;
    const isShared = [...notes.keys()].some((other) => namesCopy(joined, route, other));
    if (isShared || joined.backendRefs.some((backend) => weightOf(backend) % factor !== 0)) return joined;
    return {
      ...rule,
      backendRefs: joined.backendRefs.map((backend) => ({ ...backend, weight: weightOf(backend) / factor })),
    };
  };
  return withRules(route, withoutAdded(rules, added).map(restore), service, undefined);
}

/** Any object, without the splits that rollouts have left in it. */
export function withoutSplits<T extends KubeObject>(object: T): T {
  const route = object as KubeObject as Route;
  return [...notesOn(route).keys()].reduce(unsplit, route) as KubeObject as T;
}

function withRules(route: Route, rules: Rule[] | undefined, service: string, note: string | undefined): Route {
  const others = omit(route.metadata.annotations, noteName(service));
  const annotations = note === undefined ? others : { ...others, [noteName(service)]: note };
  return { ...route, metadata: { ...route.metadata, annotations }, spec: { ...route.spec, rules } };
}
