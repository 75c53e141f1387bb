// An Argo Rollout that routes with the Gateway API plugin.
import { z } from 'zod';
import { type JsonObject, type Path, sum, valueAt } from '../../../model/json.js';
import type { ApiObject, SourceObject } from '../../objects.js';
import { Draft } from '../draft.js';
import { CANARY, changed, isNamed, lose, loseAllBut, namespaceOf, read } from './parts.js';

const ROUTING = [...CANARY, 'trafficRouting'];
const PLUGIN_NAME = 'argoproj-labs/gatewayAPI';
const PLUGIN = [...ROUTING, 'plugins', PLUGIN_NAME];
const ROUTE_FIELDS = { httpRoute: 'HTTPRoute', grpcRoute: 'GRPCRoute' };
const name = z.string('a name');

/** The input's `traffic`, where the Rollout has one route, in its own namespace. */
export function convertRouting(draft: Draft): JsonObject | undefined {
  const routes = Object.keys(ROUTE_FIELDS).flatMap((field) =>
    [[...PLUGIN, field], ...draft.items([...PLUGIN, `${field}s`]).map((at) => [...at, 'name'])]
      .filter((path) => draft.get(path) !== undefined)
      .map((path) => ({ [field]: read(draft, path, name) })),
  );
  const [own, there] = [namespaceOf(draft.object), draft.get([...PLUGIN, 'namespace'])];
  if (routes.length !== 1 || (own !== undefined && there !== undefined && own !== there)) return undefined;

  loseAllBut(draft, ROUTING, ['plugins', 'maxTrafficWeight', 'managedRoutes']);
  loseAllBut(draft, [...ROUTING, 'plugins'], [PLUGIN_NAME]);
  loseAllBut(draft, PLUGIN, ['namespace', ...Object.keys(ROUTE_FIELDS).flatMap((field) => [field, `${field}s`])]);
  const service = read(draft, [...CANARY, 'stableService'], name);
  draft.note(`the route needs only Service ${service}, which Rollward copies for each version during a rollout`);
  return { ...routes[0], service };
}

export function headerStep(draft: Draft, path: Path): JsonObject[] {
  const [match, ...others] = draft.items([...path, 'match']);
  const value = match && draft.get([...match, 'headerValue', 'exact']);
  if (match && others.length === 0 && value !== undefined)
    return [{ header: { name: read(draft, [...match, 'headerName'], name), value } }];
  lose(draft, path, 'A header step matches one header exactly, and lasts until the rollout ends.');
  return [];
}

/** Argo's canary Service would select both versions, so the stable one takes its place in the route. */
export function alignRoute(source: SourceObject, rollout: ApiObject, input: JsonObject): SourceObject | undefined {
  const isTheRoute = Object.entries(ROUTE_FIELDS).some(
    ([field, kind]) => source.value.kind === kind && isNamed(source.value, valueAt(input, ['traffic', field]), rollout),
  );
  if (!isTheRoute) return undefined;
  const [stable, canary] = ['stableService', 'canaryService'].map((field) => valueAt(rollout, [...CANARY, field]));
  const draft = new Draft(source);
  for (const rule of draft.items(['spec', 'rules'])) {
    const backends = draft
      .items([...rule, 'backendRefs'])
      .map((at) => draft.get(at) as { name?: string; weight?: number });
    const pair = backends.filter((backend) => backend.name === stable || backend.name === canary);
    const [first] = pair;
    if (!first || pair.length < 2) continue;
    const joined = { ...first, name: stable, weight: sum(pair.map(({ weight = 1 }) => weight)) };
    draft.set(
      [...rule, 'backendRefs'],
      backends.flatMap((backend) => (backend === first ? joined : pair.includes(backend) ? [] : backend)),
    );
    draft.note(`Service ${String(stable)} takes the place of ${String(canary)} among the backends`);
  }
  return changed(source, draft);
}
