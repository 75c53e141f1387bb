// The end of a drain: a pod that has been out of its Services for long enough is deleted.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { listLocks } from '../../lock/lease.js';
import { type Finding, info } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { formatTarget, type Target } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { hasEnded, isActive, isTerminating } from '../../planning/scaling/readiness.js';
import { POLL_MS, readyEndpoints } from '../endpoints.js';
import { DRAINING_LABEL, noteOn, withNote } from './note.js';
import { omit } from '../../model/json.js';
import type { Drain } from '../../model/traffic.js';
import { clearAbandonedStandIns } from './stand-ins.js';

export async function drainingPods(api: KubeApi, namespace: string, lockId?: string): Promise<Pod[]> {
  const labelSelector = lockId ? `${DRAINING_LABEL}=${lockId}` : DRAINING_LABEL;
  return (await api.list<Pod>({ kind: 'Pod', namespace, labelSelector })).items;
}

/** Takes each pod one step on. It needs no fence, since a pod that has been detached never comes back. */
export async function sweep(api: KubeApi, namespace: string, pods: Pod[]): Promise<void> {
  const draining = pods.filter((pod) => !isTerminating(pod)).map((pod) => ({ pod, note: noteOn(pod) }));
  const services = new Set(draining.flatMap(({ note }) => (note && note.leftAt === undefined ? note.services : [])));
  const listed = services.size > 0 ? [...(await readyEndpoints(api, namespace, [...services])).values()].flat() : [];
  await Promise.all(
    draining.map(async ({ pod, note }) => {
      if (!note || hasEnded(pod) || Date.now() - (note.leftAt ?? Infinity) >= note.milliseconds)
        await unless([409], api.delete(pod));
      else if (note.leftAt === undefined && !listed.includes(pod.metadata.name))
        await unless([404, 409], api.replace(withNote(pod, { ...note, leftAt: Date.now() })));
    }),
  );
}

/** Takes pods that have left only a Service's copy out of the Service too, before a route returns to that. */
export async function drainFurther(
  api: KubeApi,
  namespace: string,
  lockId: string,
  { labels, services }: NonNullable<Drain['unsplit']>,
): Promise<void> {
  for (;;) {
    const due = (await drainingPods(api, namespace, lockId)).filter(
      (pod) => isActive(pod) && labels.some((key) => pod.metadata.labels?.[key] !== undefined),
    );
    if (due.length === 0) return;
    for (const pod of due) {
      const [note, metadata] = [noteOn(pod), { ...pod.metadata, labels: omit(pod.metadata.labels, ...labels) }];
      await unless(
        [404, 409],
        api.replace(
          note ? withNote({ ...pod, metadata }, { ...note, services, leftAt: undefined }) : { ...pod, metadata },
        ),
      );
    }
  }
}

/** Returns when each of the pods that `find` gives has been deleted. */
export async function sweepAll(api: KubeApi, namespace: string, find: () => Promise<Pod[]>): Promise<void> {
  for (let pods = await find(); !pods.every(isTerminating); pods = await find()) {
    await sweep(api, namespace, pods);
    await sleep(POLL_MS, undefined, { signal: api.signal });
  }
}

/** Finishes the drains of a rollout whose lock has been deleted. */
export async function sweepAbandoned(api: KubeApi, namespace: string, target: Target): Promise<Finding[]> {
  const findings = [clearAbandonedStandIns(api, namespace, target), sweepAbandonedPods(api, namespace, target)];
  return (await Promise.all(findings)).flat();
}

async function sweepAbandonedPods(api: KubeApi, namespace: string, target: Target): Promise<Finding[]> {
  const isOurs = (pod: Pod): boolean =>
    !isTerminating(pod) && (noteOn(pod)?.targets.includes(formatTarget(target)) ?? false);
  const found = (await drainingPods(api, namespace)).filter(isOurs);
  const locks = found.length > 0 ? (await listLocks(api, namespace)).map(({ id }) => id) : [];
  const names = found
    .filter(({ metadata }) => !locks.includes(metadata.labels?.[DRAINING_LABEL] ?? ''))
    .map(({ metadata }) => metadata.name);
  if (names.length === 0) return [];
  await sweepAll(api, namespace, async () =>
    (await drainingPods(api, namespace)).filter(({ metadata }) => names.includes(metadata.name)),
  );
  return [info('Restored', `Deleted ${count(names.length, 'pod')} that an earlier rollout had left draining.`)];
}
