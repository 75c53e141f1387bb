// Clears away what a scale-down leaves if it is cut short: a template that makes stand-ins, and the stand-ins.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import type { Kind } from '../../kubernetes/resources.js';
import { listLocks, type LockRecord, mayHaveDrained } from '../../lock/lease.js';
import { STAND_IN, withoutStandIns } from '../../manifests/stand-ins.js';
import { type Finding, info, warning } from '../../model/findings.js';
import type { Controller, Pod } from '../../model/kubernetes.js';
import { formatTarget, isBare, type Target, WORKLOAD_KINDS } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { hasSeen } from '../../planning/scaling/observation.js';
import { untilSeen } from '../../workloads/common.js';
import { deleteStandIns, dismissStandIns } from '../../workloads/stand-ins.js';
import { POLL_MS } from '../endpoints.js';
import type { RouterSession } from '../router.js';

/** By then a stand-in is no longer waiting for a workload's own controller to make the scale-down. */
const STALE_MS = 15_000;
const SEEN_WITHIN_MS = 10_000;
const MOST_NAMED = 20;

function controllerKindsOf(targets: Target[]): Kind[] {
  return [...new Set(targets.flatMap(({ kind }) => WORKLOAD_KINDS[kind].controllerKind ?? []))];
}

function mayHaveStandIns(record: LockRecord): boolean {
  return mayHaveDrained(record) && controllerKindsOf(record.targets).length > 0;
}

/** For each look at a rollout, so it reads only watches. The controllers that are `shrinking` still need their stand-ins. */
export async function mindStandIns(session: RouterSession, shrinking: string[]): Promise<void> {
  const { driver, fence, record, view } = session;
  if (!mayHaveStandIns(record)) return;
  for (const controller of (await driver.writable(view, record.state)).filter(isBare) as Controller[]) {
    if (shrinking.includes(controller.metadata.name)) continue;
    const own = withoutStandIns(controller);
    if (own !== controller) await dismissStandIns(session, await fence.write(own));
    const isStale = ({ metadata }: Pod): boolean =>
      Date.now() - Date.parse(metadata.creationTimestamp ?? '') > STALE_MS;
    await deleteStandIns(fence.api, (await view.ownedBy<Pod>('Pod', controller)).filter(isStale));
  }
}

async function markedControllers(
  api: KubeApi,
  namespace: string,
  targets: Target[],
  labelSelector: string,
): Promise<Controller[]> {
  const lists = controllerKindsOf(targets).map((kind) => api.list<Controller>({ kind, namespace, labelSelector }));
  return (await Promise.all(lists)).flatMap(({ items }) => items);
}

/** For a rollout that ends or turns back, when no scale-down is to come. */
export async function clearStandIns(session: RouterSession): Promise<void> {
  if (!mayHaveStandIns(session.record)) return;
  const { api, ref } = session.fence;
  const { namespace } = ref;
  const labelSelector = `${STAND_IN}=${ref.id}`;
  for (const { kind, metadata } of await markedControllers(api, namespace, session.record.targets, labelSelector))
    await untilSeen(session, await session.fence.update(kind as Kind, metadata.name, withoutStandIns));
  await deleteStandIns(api, (await api.list<Pod>({ kind: 'Pod', namespace, labelSelector })).items);
}

/** The same where the lock has been deleted. */
export async function clearAbandonedStandIns(api: KubeApi, namespace: string, target: Target): Promise<Finding[]> {
  if (controllerKindsOf([target]).length === 0) return [];
  const listStandIns = (): Promise<{ items: Pod[] }> => api.list({ kind: 'Pod', namespace, labelSelector: STAND_IN });
  const [controllers, { items: pods }] = await Promise.all([
    markedControllers(api, namespace, [target], STAND_IN),
    listStandIns(),
  ]);
  if (controllers.length + pods.length === 0) return [];
  const locks = (await listLocks(api, namespace)).map(({ id }) => id);
  const lockOf = ({ metadata }: Controller | Pod): string => metadata.labels?.[STAND_IN] ?? '';
  const lost = [...controllers, ...pods].map(lockOf).filter((id) => !locks.includes(id));
  if (lost.length === 0) return [];
  const isAbandoned = (object: Controller | Pod): boolean => lost.includes(lockOf(object));
  const findings: Finding[] = [];
  for (const { kind, metadata } of controllers.filter(isAbandoned)) {
    // Until the controller has seen its own template, it would replace each stand-in with another.
    for (const deadline = Date.now() + SEEN_WITHIN_MS; ; await sleep(POLL_MS, undefined, { signal: api.signal })) {
      const live = await api.get<Controller>(kind as Kind, namespace, metadata.name);
      if (live && isAbandoned(live)) await unless([404, 409], api.replace(withoutStandIns(live)));
      else if (!live || hasSeen(live) || Date.now() > deadline) break;
    }
    const subject = formatTarget({ kind, name: metadata.name });
    findings.push(info('Restored', `Restored the template of ${subject}, which an earlier rollout had left changed.`));
  }
  await deleteStandIns(api, (await listStandIns()).items.filter(isAbandoned));
  return findings;
}

/** The same with kubectl alone. */
export function wayOutOfStandIns(record: LockRecord, namespace: string): string[] {
  if (!mayHaveStandIns(record)) return [];
  const { id, targets } = record;
  const marked = `-n ${namespace} -l ${STAND_IN}=${id}`;
  const none = { [STAND_IN]: null };
  const template = { metadata: { labels: none }, spec: { nodeSelector: none } };
  const patch = `--type merge -p '${JSON.stringify({ metadata: { labels: none }, spec: { template } })}'`;
  return [
    ...controllerKindsOf(targets).map(
      (kind) =>
        `for c in $(kubectl get ${kind.toLowerCase()} ${marked} -o name); do kubectl patch $c -n ${namespace} ${patch}; done`,
    ),
    `kubectl delete pod ${marked}`,
  ];
}

export function describeUndrained({ undrained = [] }: LockRecord): Finding[] {
  if (undrained.length === 0) return [];
  const names = undrained.slice(0, MOST_NAMED).join(', ') + (undrained.length > MOST_NAMED ? ', and more' : '');
  return [
    warning(
      'UnsafeDrain',
      `Requests may have been lost: ${count(undrained.length, 'pod')} could not be kept from starting in the place of a drained one (${names}). The controller then stopped as many pods with no drain.`,
      `Let admission webhooks and policies pass the node selector ${STAND_IN}, and leave nodeName out of the template. Or give the pods a preStop sleep.`,
    ),
  ];
}
