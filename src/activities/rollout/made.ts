import type { Fence } from '../../lock/fence.js';
import type { Made } from '../../lock/lease.js';
import type { KubeObject } from '../../model/kubernetes.js';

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
