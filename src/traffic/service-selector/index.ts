import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';
import { checkPermissions } from '../../kubernetes/cluster-check.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { Superseded } from '../../lock/interruptions.js';
import { Problem, problem } from '../../model/findings.js';
import type { Pins, TrafficMove } from '../../model/steps.js';
import type { BlueGreen } from '../../model/steps-schema.js';
import type { Side } from '../../planning/scaling/observation.js';
import type { Service } from '../../planning/preflight/situation.js';
import { isReady } from '../../planning/scaling/readiness.js';
import { pinned, planPins, servicesOf, versionLabel } from './pins.js';
import { type Context, type OpenSession, type FencingToken, withSession } from '../../activities/rollout/context.js';
import { observe } from '../../activities/rollout/observe.js';
import { unpinned } from './stale.js';

/** For endpoints and proxies to follow a switch, before the pods that it leaves are stopped. */
const DRAIN_MS = 2000;

export async function preflightPins(
  api: KubeApi,
  { namespace, dryRun }: TimedRequest,
  blueGreen: BlueGreen,
  proposal: Proposal<unknown>,
): Promise<Pins> {
  await checkPermissions(api, namespace, { Service: ['list', ...(dryRun ? [] : ['get', 'update'])] });
  const { items } = await api.list<Service>({ kind: 'Service', namespace });
  return planPins(blueGreen, items.map(unpinned), proposal.observation, proposal.podTemplate);
}

async function repoint(
  { fence }: OpenSession,
  name: string,
  label: string,
  choose: (now?: string) => string | undefined,
): Promise<void> {
  const written = await fence.update<Service>('Service', name, (live) =>
    pinned(live, label, choose(live.spec?.selector?.[label])),
  );
  if (!written) throw problem('OtherWriter', `Someone deleted Service ${name} during the rollout.`, 'Create it again.');
}

function isFull({ pods }: Side, replicas: number): boolean {
  return replicas > 0 && pods.filter(isReady).length >= replicas;
}

/** One write a Service. `moved` is false, and nothing is written, if the new version is not wholly ready just now. */
export function moveTraffic(context: Context, task: FencingToken & { move: TrafficMove }): Promise<{ moved: boolean }> {
  return withSession(context, task, async (session) => {
    const { pins } = session.record.resolution;
    if (!pins) return { moved: true };
    if (task.move === 'pin') {
      // After a takeover, a Service may have been switched already.
      for (const name of servicesOf(pins)) await repoint(session, name, pins.label, (now) => now ?? pins.old);
      return { moved: true };
    }
    const { new: fresh, size } = await observe(session, session.fence.live, 'forward');
    if (!fresh || (size.replicas > 0 && !isFull(fresh, size.replicas))) return { moved: false };
    await repoint(session, pins[task.move] ?? pins.active, pins.label, () => versionLabel(fresh, pins));
    if (task.move === 'active') await sleep(DRAIN_MS, undefined, { signal: context.signal });
    return { moved: true };
  });
}

/**
 * The first move of a rollback. If the old version is no longer whole, a Service that has left it selects both, and
 * so keeps its endpoints while the pods roll back. So does one that has stayed with an old version that has no pod.
 */
export async function returnTraffic(session: OpenSession): Promise<void> {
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
  await sleep(DRAIN_MS);
}

export async function unpinServices({ fence, record: { resolution } }: OpenSession): Promise<void> {
  const label = resolution.pins?.label ?? '';
  for (const name of servicesOf(resolution.pins))
    await fence.release<Service>('Service', name, (live) => pinned(live, label, undefined));
}
