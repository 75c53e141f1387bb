import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { returnFields } from '../../kubernetes/field-ownership.js';
import { hasToken, MARK_ANNOTATIONS, withoutToken } from '../../lock/fence.js';
import { type Ending, listLocks } from '../../lock/lease.js';
import { type Finding, warning } from '../../model/findings.js';
import { omit } from '../../model/json.js';
import type { Controller, PodTemplate } from '../../model/kubernetes.js';
import { isBare } from '../../model/target.js';
import type { Split } from '../../model/traffic.js';
import { selects } from '../../planning/preflight/selectors.js';
import type { Service } from '../../planning/preflight/situation.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { describePush } from '../../planning/scaling/stand.js';
import { objectionTo } from '../../planning/routing/acceptance.js';
import { copiesOf, noteName, type Route, servicesIn, unsplit } from '../../planning/routing/rules.js';
import { sideOf } from '../../workloads/common.js';
import { settle, settleEndpoints } from '../endpoints.js';
import type { RouterSession } from '../router.js';
import { findCopies, splitOf } from './copies.js';
import { drainFurther } from '../drain/sweep.js';

/** A rollout that is left half way has pods on the move, so its route goes back at once. */
export async function restoreRoute(session: RouterSession, split: Split, ending: Ending): Promise<Finding[]> {
  const { fence, driver, record } = session;
  const { api, ref } = fence;
  const route = await fence.live.get<Route>(split.kind, split.route);
  if (ending !== 'leave' && route && servicesIn(route).includes(copiesOf(split.service).old)) {
    // The gateway may still take pods that have stopped for endpoints of the Service itself.
    const controllers = (await driver.writable(fence.live, record.state)).filter(isBare) as Controller[];
    const sides = await Promise.all(controllers.map((controller) => sideOf(fence.live, controller)));
    const staying = sides.flatMap(({ pods }) => pods.filter(isActive)).map(({ metadata }) => metadata.name);
    await settleEndpoints(api, ref.namespace, [split.service], split.propagationMs, (pod) => staying.includes(pod));
  }
  const { unsplit: further } = record.resolution.drain ?? {};
  if (ending === 'leave' && further) await drainFurther(api, ref.namespace, record.id, further);
  await fence.release<Route>(split.kind, split.route, (live) => unsplit(live, split.service));
  const { routed } = record;
  if (routed?.shares) {
    const weights = [...routed.weights, { at: new Date().toISOString(), weight: null }];
    session.record = { ...record, routed: { ...routed, weights } };
  }
  await deleteCopies(api, ref.namespace, split, () => fence.confirm());
  return routed?.overwritten ? [describePush(routed.overwritten)] : [];
}

async function deleteCopies(
  api: KubeApi,
  namespace: string,
  split: Split,
  confirm?: () => Promise<unknown>,
): Promise<void> {
  const copies = await findCopies(api, namespace, split);
  if (copies.length === 0) return;
  await settle(api, split.propagationMs, async () => {
    const route = await api.get<Route>(split.kind, namespace, split.route);
    return !route || (objectionTo(route)?.isRefusal ?? true);
  });
  await confirm?.();
  for (const copy of copies) await unless([409], api.deleteByUid(copy));
}

/** Restores each route to these pods that is split for a lock which has been deleted since. */
export async function mendSplits(
  api: KubeApi,
  namespace: string,
  templates: PodTemplate[],
  services: Service[],
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const mended = new Set<string>();
  for (const copy of services) {
    const split = splitOf(copy);
    if (!split || mended.has(split.service)) continue;
    const matchLabels = omit(copy.spec?.selector, split.label);
    if (!templates.some(({ metadata }) => selects({ matchLabels }, metadata?.labels))) continue;
    if (!(await mendSplit(api, namespace, split))) continue;
    mended.add(split.service);
    findings.push(restored(split));
  }
  return findings;
}

async function mendSplit(api: KubeApi, namespace: string, split: Split): Promise<boolean> {
  for (;;) {
    const route = await api.get<Route>(split.kind, namespace, split.route);
    const locks = (await listLocks(api, namespace)).flatMap((lock) => [lock, lock.replaced ?? []].flat());
    if (locks.some(({ resolution }) => resolution.split?.service === split.service)) return false;
    const written = route && (await unless([404, 409], api.replace(withoutToken(unsplit(route, split.service)))));
    if (route && !written) continue;
    await returnFields(api, written, (live) => !hasToken(live));
    await deleteCopies(api, namespace, split);
    return true;
  }
}

export function restored({ kind, route, service }: Split): Finding {
  return warning(
    'Restored',
    `An earlier rollout had split ${kind} ${route} by version. It names Service ${service} again.`,
  );
}

/** The commands need no knowledge of the route's rules, which change with each step and are the user's text. */
export function commandsToRestore({ kind, route, service, propagationMs }: Split, namespace: string): string[] {
  const subject = `${kind.toLowerCase()}/${route} -n ${namespace}`;
  const copies = Object.values(copiesOf(service));
  const renames = copies.map((copy) => `-e '/"name":/s/"${copy}"/"${service}"/'`).join(' ');
  const marks = [...MARK_ANNOTATIONS, noteName(service)].map((name) => `${name}-`).join(' ');
  return [
    `kubectl get ${subject} -o json | sed ${renames} | kubectl replace -f -`,
    `kubectl annotate ${subject} ${marks}`,
    `sleep ${Math.ceil(propagationMs / 1000)}; kubectl delete service ${copies.join(' ')} -n ${namespace} --ignore-not-found`,
  ];
}
