import type { Fence } from '../../lock/fence.js';
import type { Made } from '../../lock/lease.js';
import type { Controller, Deployment, KubeObject, Workload } from '../../model/kubernetes.js';
import { replicaSetsOf } from '../../workloads/deployment/observe.js';

/** Creates an object beside the workload. The lock hears of it first, so that whoever ends the rollout can remove it. */
export async function make(fence: Fence, object: KubeObject): Promise<void> {
  const made = { kind: object.kind, name: object.metadata.name } as Made;
  await fence.amend((record) => ({
    ...record,
    made: [...(record.made ?? []).filter(({ kind, name }) => kind !== made.kind || name !== made.name), made],
  }));
  await fence.create(object);
}

export async function remove({ api, live }: Fence, { kind, name }: Made): Promise<void> {
  const object = await live.get(kind, name);
  if (object) await api.deleteByUid(object);
}

/** Removes what was made, except a ConfigMap that the workload goes on to use. */
export async function removeMade(fence: Fence, made: Made[]): Promise<void> {
  for (const object of made) {
    if (object.kind === 'ConfigMap') await releaseConfigMap(fence, object);
    else await remove(fence, object);
  }
}

async function releaseConfigMap(fence: Fence, made: Made): Promise<void> {
  const mounts = ({ spec }: Workload): boolean =>
    spec.template.spec?.volumes?.some(({ configMap }) => configMap?.name === made.name) ?? false;
  const deployment = await fence.live.get<Deployment>('Deployment', fence.ref.target.name);
  const users: Controller[] = deployment ? (await replicaSetsOf(fence.live, deployment)).filter(mounts) : [];
  if ((deployment && mounts(deployment)) || users.some(({ spec }) => spec.replicas > 0)) {
    await fence.release('ConfigMap', made.name);
    return;
  }
  // Left in the history, such a revision would be where `kubectl rollout undo` goes, and its pods could not start.
  for (const { metadata } of users) await fence.deleteIfEmpty('ReplicaSet', metadata.name);
  await remove(fence, made);
}
