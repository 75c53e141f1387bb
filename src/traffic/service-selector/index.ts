import { checkPermissions } from '../../kubernetes/cluster-check.js';
import { MARK_ANNOTATIONS } from '../../lock/fence.js';
import { Superseded } from '../../lock/interruptions.js';
import { Problem, problem } from '../../model/findings.js';
import type { Service } from '../../planning/preflight/situation.js';
import { isReady } from '../../planning/scaling/readiness.js';
import type { Router, RouterSession } from '../router.js';
import { keepPins, widenForRestamp } from './keep.js';
import {
  blueGreenSteps,
  checkLoadBalancer,
  PIN_ANNOTATION,
  pinned,
  planPins,
  servicesOf,
  versionLabel,
} from './pins.js';
import { mendServices, strandedService, unpinned } from './stale.js';
import type { Pod } from '../../model/kubernetes.js';
import { DEFAULT_PROPAGATION_MS } from '../../model/traffic.js';
import { podsIn } from '../../planning/preflight/judge.js';
import { settleEndpoints } from '../endpoints.js';

/** Blue-green: it pins a Service to one version by adding that version's label to its selector. */
export const serviceSelectors: Router = {
  name: 'blue-green',
  isAskedFor: ({ blueGreen }) => blueGreen !== undefined,
  isPlannedIn: ({ pins }) => pins !== undefined,
  steps: ({ blueGreen }, own, replacesPods) => (blueGreen ? blueGreenSteps(blueGreen, own, replacesPods) : own),

  async plan(api, { namespace, dryRun, blueGreen }, { observation, podTemplate }) {
    await checkPermissions(api, namespace, { Service: ['list', ...(dryRun ? [] : ['get', 'update'])] });
    const { items } = await api.list<Service>({ kind: 'Service', namespace });
    const pins = blueGreen && planPins(blueGreen, items.map(unpinned), observation, podTemplate);
    return { routing: { pins }, findings: pins ? checkLoadBalancer(pins, podsIn(observation).oldPods) : [] };
  },

  async move(session, { move }, observe) {
    const { pins } = session.record.resolution;
    if (!pins) return true;
    if (move === 'pin') {
      // After a takeover, a Service may have been switched already.
      for (const name of servicesOf(pins)) await repoint(session, name, pins.label, (now) => now ?? pins.old);
      return true;
    }
    const { new: fresh, size } = await observe();
    if (!fresh || fresh.pods.filter(isReady).length < size.replicas) return false;
    await repoint(session, (move === 'preview' && pins.preview) || pins.active, pins.label, () =>
      versionLabel(fresh, pins),
    );
    if (move === 'active') await awaitRouting(session, [pins.active], fresh.pods);
    return true;
  },

  keep: keepPins,
  turnBack,
  afterTurnBack: widenForRestamp,

  async fenceOff({ fence, record }) {
    for (const name of servicesOf(record.resolution.pins)) await fence.update('Service', name, (service) => service);
  },

  async restore({ fence, record }) {
    const { pins } = record.resolution;
    for (const name of servicesOf(pins))
      await fence.release<Service>('Service', name, (live) => pinned(live, pins?.label ?? '', undefined));
    return [];
  },

  wayOut({ resolution: { pins } }, namespace) {
    const annotations = Object.fromEntries([...MARK_ANNOTATIONS, PIN_ANNOTATION].map((name) => [name, null]));
    const patch = JSON.stringify({ spec: { selector: { [pins?.label ?? '']: null } }, metadata: { annotations } });
    return servicesOf(pins).map((name) => `kubectl patch service/${name} -n ${namespace} --type merge -p '${patch}'`);
  },

  original: unpinned,
  findStranded: strandedService,
  mend: mendServices,
};

/** Gives the value of the version label that a Service is to select, from the one that it selects now. */
type Choice = (now?: string) => string | undefined;

async function repoint({ fence }: RouterSession, name: string, label: string, choose: Choice): Promise<void> {
  const change = (live: Service): Service => pinned(live, label, choose(live.spec?.selector?.[label]));
  const written = await fence.update<Service>('Service', name, change);
  if (!written) throw problem('OtherWriter', `Someone deleted Service ${name} during the rollout.`, 'Create it again.');
}

/**
 * Points the Services back at the old version if all its pods are ready. If they are not, a Service that had been
 * switched selects both versions, and so keeps its endpoints while the pods roll back. So does a Service that was never
 * switched, if no old pod is ready.
 */
async function turnBack(session: RouterSession): Promise<void> {
  const { fence, record, driver } = session;
  const { pins } = record.resolution;
  if (!pins) return;
  const services = await Promise.all(servicesOf(pins).map((name) => fence.live.get<Service>('Service', name)));
  const earlier = await driver.earlierVersion(fence.live, record.state).catch((thrown: unknown) => {
    if (!(thrown instanceof Problem || thrown instanceof Superseded)) throw thrown;
  });
  const ready = earlier?.pods.filter(isReady).length ?? 0;
  const value = ready > 0 && ready >= (earlier?.replicas ?? 0) ? pins.old : undefined;
  const astray = services.flatMap((service) => {
    const now = service?.spec?.selector?.[pins.label];
    return service && now !== undefined && (now !== pins.old || ready === 0) ? [service.metadata.name] : [];
  });
  if (astray.length === 0) return;
  for (const name of astray) await repoint(session, name, pins.label, () => value);
  await awaitRouting(session, astray, value === undefined ? undefined : earlier?.pods);
}

/** After a switch to these pods, and before those that it leaves are stopped. */
function awaitRouting({ fence, record }: RouterSession, services: string[], pods: Pod[] | undefined): Promise<void> {
  const { propagationMs = DEFAULT_PROPAGATION_MS } = record.resolution.pins ?? {};
  const belongs = (name: string): boolean => pods?.some(({ metadata }) => metadata.name === name) ?? true;
  return settleEndpoints(fence.api, fence.ref.namespace, services, propagationMs, belongs);
}
