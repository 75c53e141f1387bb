import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { checkPermissions } from '../../kubernetes/cluster-check.js';
import { asLabelSelector } from '../../kubernetes/source.js';
import { asWarning, type Finding, problem, warning } from '../../model/findings.js';
import type { Drain, Split } from '../../model/traffic.js';
import { podsIn } from '../../planning/preflight/judge.js';
import type { Claim, Service, Surroundings } from '../../planning/preflight/situation.js';
import { claimsOf } from '../../planning/preflight/volumes.js';
import { allSides } from '../../planning/scaling/observation.js';
import {
  chooseLabels,
  type Neighbourhood,
  type NetworkPolicy,
  objectionsToDrain,
} from '../../planning/routing/drain.js';
import { copiesOf } from '../../planning/routing/rules.js';
import { drainTime } from '../../planning/routing/settings.js';
import { originalServices } from '../../traffic/index.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import type { PreflightReader } from './preflight-reader.js';

interface Known {
  proposal: Proposal<unknown>;
  surroundings: Surroundings | undefined;
  split: Split | undefined;
}

/** Decides which labels a drain removes, and finds what makes that unsafe. */
export async function planDrain(
  api: KubeApi,
  reader: PreflightReader,
  request: TimedRequest,
  known: Known,
): Promise<{ drain?: Drain; findings: Finding[] }> {
  const { proposal, split } = known;
  const { namespace, dryRun } = request;
  const milliseconds = drainTime(request);
  const { replacesPods, sizeNow, size } = proposal.facts;
  if (milliseconds === 0 || (!replacesPods && sizeNow <= size.replicas)) return { findings: [] };

  await checkPermissions(api, namespace, {
    Service: ['list'],
    ...(!dryRun && { Pod: ['get', 'update', 'delete'], EndpointSlice: ['list'] }),
  });
  if (!(await reader.serves('discovery.k8s.io/v1')))
    throw problem(
      'UnsupportedCluster',
      'drain reads EndpointSlices, which needs Kubernetes 1.21 or later.',
      'Set drain to 0.',
    );
  const around = await readNeighbourhood(api, reader, namespace, known);
  const own = chooseLabels(around);
  const objections = objectionsToDrain(own.labels, around);
  if (split) {
    // Only the version's label goes, unless the controllers do not select by that.
    const { labels } = chooseLabels({ ...around, services: [] });
    const copies = { labels: [...new Set([split.label, ...labels])], services: Object.values(copiesOf(split.service)) };
    const drain: Drain = { version: 1, milliseconds, ...copies, unsplit: objections.length === 0 ? own : undefined };
    return { drain, findings: objectionsToDrain(drain.labels, around) };
  }
  // With only a size to change there is no split, and so no label that is safe by itself.
  if (request.drain === undefined && objections.length > 0) return { findings: objections.map(asWarning) };
  if (own.services.length > 0) return { drain: { version: 1, milliseconds, ...own }, findings: objections };
  return { findings: [warning('SettingOverridden', 'No Service selects the pods, so drain will have no effect.')] };
}

async function readNeighbourhood(
  api: KubeApi,
  reader: PreflightReader,
  namespace: string,
  { proposal: { observation, podTemplate }, surroundings }: Known,
): Promise<Neighbourhood> {
  const controllers = allSides(observation)
    .map(({ controller }) => controller)
    .filter(({ spec }) => spec.replicas > 0);
  const { oldPods, newPods } = podsIn(observation);
  const pods = [...oldPods, ...newPods, ...(surroundings ? [surroundings.pod] : [])];
  const readClaim = async (name: string): Promise<Claim | []> =>
    (await reader.permitted('get persistentvolumeclaims', 'volumes', () =>
      api.get<Claim>('PersistentVolumeClaim', namespace, name),
    )) ?? [];
  const [services = [], budgets = [], everywhere, claims] = await Promise.all([
    reader.listHere<Service>('Services', 'Service'),
    reader.budgets(),
    // A policy of another namespace may let these pods in by their labels.
    unless([403], api.listShared<NetworkPolicy>({ kind: 'NetworkPolicy' })),
    Promise.all([...new Set(pods.flatMap(claimsOf))].map(readClaim)),
  ]);
  return {
    namespace,
    versions: [...controllers.map(({ spec }) => spec.template), podTemplate].map(
      ({ metadata }) => metadata?.labels ?? {},
    ),
    controllers: controllers.map(asLabelSelector),
    pods,
    services: originalServices(services),
    budgets,
    policies: everywhere ?? (await reader.listHere<NetworkPolicy>('network policies', 'NetworkPolicy')) ?? [],
    claims: claims.flat(),
  };
}
