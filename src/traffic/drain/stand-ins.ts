// Clears away what a scale-down leaves if it is cut short: a template that makes stand-ins, and the stand-ins.
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import type { Kind } from '../../kubernetes/resources.js';
import { listLocks, type LockRecord } from '../../lock/lease.js';
import { isStandIn, STAND_IN, withoutStandIns } from '../../manifests/stand-ins.js';
import { type Finding, info, warning } from '../../model/findings.js';
import type { Controller, Pod } from '../../model/kubernetes.js';
import { formatTarget, isBare, type Target } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { isActive } from '../../planning/scaling/readiness.js';
import type { RouterSession } from '../router.js';

/** By then a stand-in is no longer waiting for a workload's own controller to make the scale-down. */
const STALE_MS = 15_000;
const MOST_NAMED = 20;

const CONTROLLER_KINDS: Partial<Record<string, Kind>> = {
  Deployment: 'ReplicaSet',
  DeploymentConfig: 'ReplicationController',
  ReplicaSet: 'ReplicaSet',
  ReplicationController: 'ReplicationController',
};

function controllerKindsOf(targets: Target[]): Kind[] {
  return [...new Set(targets.flatMap(({ kind }) => CONTROLLER_KINDS[kind] ?? []))];
}

async function deleteStandIns(api: KubeApi, pods: Pod[]): Promise<void> {
  await Promise.all(pods.filter((pod) => isStandIn(pod) && isActive(pod)).map((pod) => unless([409], api.delete(pod))));
}

/** For each look at a rollout, so it reads only watches. The controllers that are `shrinking` still need their stand-ins. */
export async function mindStandIns(session: RouterSession, shrinking: string[]): Promise<void> {
  const { driver, fence, record, view } = session;
  if (controllerKindsOf(record.targets).length === 0) return;
  for (const controller of (await driver.writable(view, record.state)).filter(isBare) as Controller[]) {
    if (shrinking.includes(controller.metadata.name)) continue;
    if (withoutStandIns(controller) !== controller) await fence.write(withoutStandIns(controller));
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

/** For the end of a rollout, when no scale-down is to come. */
export async function clearStandIns(session: RouterSession): Promise<void> {
  const { api, ref } = session.fence;
  const { namespace } = ref;
  const labelSelector = `${STAND_IN}=${ref.id}`;
  for (const { kind, metadata } of await markedControllers(api, namespace, session.record.targets, labelSelector))
    await session.fence.update(kind as Kind, metadata.name, withoutStandIns);
  await deleteStandIns(api, (await api.list<Pod>({ kind: 'Pod', namespace, labelSelector })).items);
}

/** The same where the lock has been deleted. */
export async function clearAbandonedStandIns(api: KubeApi, namespace: string, target: Target): Promise<Finding[]> {
  if (controllerKindsOf([target]).length === 0) return [];
  const [controllers, { items: pods }] = await Promise.all([
    markedControllers(api, namespace, [target], STAND_IN),
    api.list<Pod>({ kind: 'Pod', namespace, labelSelector: STAND_IN }),
  ]);
  if (controllers.length + pods.length === 0) return [];
  const locks = (await listLocks(api, namespace)).map(({ id }) => id);
  const isAbandoned = ({ metadata }: Controller | Pod): boolean => !locks.includes(metadata.labels?.[STAND_IN] ?? '');
  const findings: Finding[] = [];
  for (const { kind, metadata } of controllers.filter(isAbandoned)) {
    for (;;) {
      const live = await api.get<Controller>(kind as Kind, namespace, metadata.name);
      if (!live || !isAbandoned(live) || (await unless([404, 409], api.replace(withoutStandIns(live))))) break;
    }
    const subject = formatTarget({ kind, name: metadata.name });
    findings.push(info('Restored', `Restored the template of ${subject}, which an earlier rollout had left changed.`));
  }
  await deleteStandIns(api, pods.filter(isAbandoned));
  return findings;
}

/** The same with kubectl alone. */
export function wayOutOfStandIns({ id, targets }: LockRecord, namespace: string): string[] {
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
