import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError, hasStatus, unless } from '../../kubernetes/api-error.js';
import { checkPermissions } from '../../kubernetes/cluster-check.js';
import { discoverKinds } from '../../kubernetes/discovery.js';
import { pathOf } from '../../kubernetes/resources.js';
import { formatSelector } from '../../kubernetes/source.js';
import { isDraining } from '../drain/note.js';
import { error, type Finding, invalidInput, problem, warning } from '../../model/findings.js';
import type { Pod, PodTemplate } from '../../model/kubernetes.js';
import type { Traffic } from '../../model/steps-schema.js';
import { DEFAULT_PROPAGATION_MS, type RouteKind, type Split } from '../../model/traffic.js';
import { nearMatch, someOf } from '../../model/wording.js';
import { serviceSelects } from '../../planning/preflight/selectors.js';
import type { Service } from '../../planning/preflight/situation.js';
import { stableIndex } from '../../planning/scaling/halts.js';
import { allSides, type Observation, type Side } from '../../planning/scaling/observation.js';
import { isActive, isReady } from '../../planning/scaling/readiness.js';
import { objectionTo } from '../../planning/routing/acceptance.js';
import { checkPolicies, POLICY_GROUPS, POLICY_KINDS, type Policy } from '../../planning/routing/policies.js';
import {
  copiesOf,
  type Route,
  servicesIn,
  split as splitRoute,
  unsplit,
  withoutSplits,
} from '../../planning/routing/rules.js';
import { tellApart } from '../../planning/routing/versions.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { POLL_MS } from '../endpoints.js';
import { copyOf, splitOf } from './copies.js';

/** A release may have written the route a moment ago. */
const STATUS_WAIT_MS = 5000;

export async function planSplit(
  api: KubeApi,
  request: TimedRequest,
  traffic: Traffic,
  { observation, podTemplate }: Proposal<unknown>,
): Promise<{ split: Split; findings: Finding[] }> {
  const { namespace, dryRun, steps = [] } = request;
  const [kind, name] = traffic.grpcRoute
    ? (['GRPCRoute', traffic.grpcRoute] as const)
    : (['HTTPRoute', traffic.httpRoute ?? ''] as const);
  const writes = (...verbs: string[]): string[] => (dryRun ? [] : verbs);
  await checkPermissions(api, namespace, {
    [kind]: ['get', ...writes('update')],
    Service: ['list', ...writes('get', 'create', 'delete')],
    EndpointSlice: writes('list'),
  });
  const { items: services } = await api.list<Service>({ kind: 'Service', namespace });
  const live = await findRoute(api, namespace, kind, name);
  // Rollouts that share the route, or that this one takes over from, may have split it.
  const route = withoutSplits(live);

  const stable = stableSide(observation).controller;
  const service = chooseService(traffic, route, services, [stable.spec.template, podTemplate]);
  const split: Split = {
    version: 1,
    kind,
    route: name,
    service: service.metadata.name,
    propagationMs: traffic.propagation ?? DEFAULT_PROPAGATION_MS,
    ...tellApart('traffic', stable, podTemplate),
  };
  const headers = steps.flatMap(({ header }) => header ?? []);
  const trials = [
    () =>
      api.replace(splitRoute(unsplit(live, split.service), split.service, { weight: 1, headers, hasCanary: true }), {
        dryRun: true,
      }),
    () => api.create(copyOf(service, split, 'old', split.old), { dryRun: true }),
  ];
  const findings = await Promise.all([
    checkStrangers(api, service, observation),
    checkAttachments(api, route, split, headers.length > 0),
    checkOtherRoutes(api, namespace, split),
    ...trials.map((trial) => trial().then(() => [], asRefusal)),
  ]);
  return { split, findings: [objectionTo(live)?.finding ?? [], ...findings].flat() };
}

async function findRoute(api: KubeApi, namespace: string, kind: RouteKind, name: string): Promise<Route> {
  for (const deadline = Date.now() + STATUS_WAIT_MS; ; await sleep(POLL_MS)) {
    const route = await api.get<Route>(kind, namespace, name);
    if (!route) break;
    if ((objectionTo(route)?.isRefusal ?? true) || Date.now() > deadline) return route;
  }
  const list = await unless([403, 404], api.list({ kind, namespace }));
  const meant = nearMatch(name, list?.items.map(({ metadata }) => metadata.name) ?? []);
  const remedy = list ? 'Create it first.' : 'Check that the cluster serves Gateway API v1, and create it first.';
  throw invalidInput(
    `traffic: there is no ${kind} ${name} in namespace ${namespace}.`,
    meant ? `Did you mean ${meant}?` : remedy,
  );
}

/** One Service can select only one old version, so that has to be able to carry all the traffic. */
function stableSide(observation: Observation): Side {
  const stable = observation.old[stableIndex(observation)];
  const othersServe = observation.old.some((side) => side !== stable && side.pods.some(isReady));
  if (stable && (!othersServe || stable.pods.filter(isReady).length >= observation.size.replicas)) return stable;
  throw invalidInput(
    'traffic needs one old version that serves.',
    'Finish or undo the earlier rollout first, or leave traffic out.',
  );
}

function chooseService(
  { service: asked }: Traffic,
  route: Route,
  services: Service[],
  versions: PodTemplate[],
): Service {
  const subject = `${route.kind} ${route.metadata.name}`;
  const backends = servicesIn(route);
  if (asked !== undefined && !backends.includes(asked))
    throw invalidInput(
      `traffic.service: ${subject} has no backend ${asked}.`,
      `It has ${someOf(backends, 10) || 'none'}.`,
    );
  const [service, ...others] = services.filter(
    (candidate) =>
      (asked === undefined ? backends : [asked]).includes(candidate.metadata.name) &&
      versions.every(({ metadata }) => serviceSelects(candidate, metadata?.labels)),
  );
  if (!service)
    throw problem(
      'SelectorConflict',
      `traffic: ${asked ? `Service ${asked} does not select` : `no backend of ${subject} selects`} both the old pods and the new.`,
      'Point the route at a Service of this namespace whose selector both versions match.',
    );
  if (others.length > 0) {
    const names = [service, ...others].map(({ metadata }) => metadata.name);
    throw invalidInput(
      `traffic: ${subject} has several Services that select the workload.`,
      `Give service: ${names.join(' or ')}.`,
    );
  }
  const copies = Object.values(copiesOf(service.metadata.name));
  const taken = services.find((other) => copies.includes(other.metadata.name) && !splitOf(other));
  if (taken)
    throw invalidInput(
      `traffic: Service ${taken.metadata.name} has the name of a copy that Rollward makes.`,
      'Rename it.',
    );
  return service;
}

async function checkStrangers(api: KubeApi, { metadata, spec }: Service, observation: Observation): Promise<Finding[]> {
  const controllers = allSides(observation).map(({ controller }) => controller.metadata.uid);
  const { items } = await api.list<Pod>({
    kind: 'Pod',
    namespace: metadata.namespace,
    labelSelector: formatSelector(spec?.selector),
  });
  const strangers = items
    .filter((pod) => isActive(pod) && isReady(pod) && !isDraining(pod))
    .filter((pod) => !pod.metadata.ownerReferences?.some(({ uid }) => controllers.includes(uid)));
  if (strangers.length === 0) return [];
  const message = `Service ${metadata.name} also selects other pods, which would get none of the route's requests during the rollout.`;
  return [
    error(
      'UnsafeRouting',
      message,
      'Give the workload a Service of its own.',
      strangers.slice(0, 5).map((pod) => pod.metadata.name),
    ),
  ];
}

async function checkAttachments(
  api: KubeApi,
  route: Route,
  { service }: Split,
  copiesRules: boolean,
): Promise<Finding[]> {
  const findings = (await discoverKinds(api, POLICY_GROUPS, POLICY_KINDS)).map(async (resource) => {
    const path = pathOf(resource, route.metadata.namespace);
    const list = await unless([403], api.call<{ items: Policy[] }>({ method: 'GET', path }));
    if (list) return checkPolicies(list.items, route, service, copiesRules);
    const message = `A ${resource.kind} that names Service ${service} would not apply to its copies, and Rollward may not look for one.`;
    return [warning('Unchecked', message, `Let it list ${resource.plural}.`)];
  });
  return (await Promise.all(findings)).flat();
}

async function checkOtherRoutes(api: KubeApi, namespace: string, split: Split): Promise<Finding[]> {
  const lists = (['HTTPRoute', 'GRPCRoute'] as const).map((kind) =>
    unless([403, 404], api.list<Route>({ kind, namespace })),
  );
  return (await Promise.all(lists))
    .flatMap((list) => list?.items ?? [])
    .filter(
      (other) =>
        (other.kind !== split.kind || other.metadata.name !== split.route) && servicesIn(other).includes(split.service),
    )
    .map(({ kind, metadata }) =>
      warning(
        'UnsafeRouting',
        `${kind} ${metadata.name} also names Service ${split.service}. Its requests follow the count of pods, and are not drained.`,
        `Move its rules into ${split.route}, or give the pods a preStop sleep.`,
      ),
    );
}

/** A conflict is with a gateway's status or an earlier copy, and a plan needs no right to write. */
function asRefusal(thrown: unknown): Finding[] {
  if (hasStatus(thrown, 409)) return [];
  if (!(thrown instanceof ApiError) || thrown.isTransient) throw thrown;
  if (thrown.toFinding().code === 'Forbidden') return [];
  const remedy = 'A route has limits on its rules, backends and weights, and a quota may limit Services.';
  return [
    error('AdmissionDenied', 'The API server refuses the split route or a copy of its Service.', remedy, [
      thrown.message,
    ]),
  ];
}
