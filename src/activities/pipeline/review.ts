import type { KubeApi } from '../../kubernetes/api.js';
import { valueAt } from '../../model/json.js';
import { identityOf, isA, labelOfObject } from '../../model/object-kinds.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import { type RestoredConfig, whyUnfit } from '../../planning/preflight/config-fitness.js';
import { type Entry, readLedger } from '../apply/ledger.js';
import type { Context } from '../shared/context.js';
import { lookIfThere, readWorkloadSnapshot } from './workload-snapshot.js';

export interface ReviewTask {
  /** The finished `apply` stages, latest first. */
  configs: SnapshotRef[];
  /** The finished workloads that could go back. */
  workloads: SnapshotRef[];
}

export interface Review {
  /** The objects that are as they were before their stages, by each stage's key. */
  restored: { key: string; objects: string[] }[];
  unfit: { key: string; reason: string }[];
}

/** After a rollback has put configuration back: which that is, and which finished workloads need the new one. */
export async function reviewConfig({ api }: Context, { configs, workloads }: ReviewTask): Promise<Review> {
  const ledgers: { key: string; entries: Entry[] }[] = [];
  for (const ref of configs) ledgers.push({ key: ref.key, entries: await readLedger(api, ref) });
  const latest = new Map(
    ledgers.toReversed().flatMap(({ entries }) => entries.map((entry) => [identityOf(entry.object), entry])),
  );
  const isBack = (entry: Entry): boolean => Boolean(entry.restored && latest.get(identityOf(entry.object))?.restored);
  const restored = ledgers
    .map(({ key, entries }) => ({ key, objects: entries.filter(isBack).map(({ object }) => identityOf(object)) }))
    .filter(({ objects }) => objects.length > 0);

  const back = await Promise.all(
    [...latest.values()]
      .filter((entry) => isBack(entry) && isA(entry.object, 'ConfigMap', 'Secret'))
      .map((entry) => asItIs(api, entry)),
  );
  const unfit: Review['unfit'] = [];
  for (const ref of back.length > 0 ? workloads : []) {
    const reason = await judge(api, ref, back);
    if (reason) unfit.push({ key: ref.key, reason });
  }
  return { restored, unfit };
}

async function asItIs(api: KubeApi, { object, at = 0 }: Entry): Promise<RestoredConfig> {
  const { name, namespace = '' } = object.metadata;
  const live = await api.get(object.kind as 'ConfigMap' | 'Secret', namespace, name);
  const keys = ['data', 'binaryData'].flatMap((field) => Object.keys(valueAt(live, [field]) ?? {}));
  return { namespace, reference: `${object.kind}/${name}`, label: labelOfObject(object), keys, at };
}

async function judge(api: KubeApi, ref: SnapshotRef, back: RestoredConfig[]): Promise<string | undefined> {
  const snapshot = await readWorkloadSnapshot(api, ref);
  // One that has been deleted since needs nothing.
  const seen = snapshot && (await lookIfThere(api, ref.namespace, snapshot.target));
  if (!seen) return undefined;
  const here = back.filter(({ namespace }) => namespace === ref.namespace);
  return whyUnfit(seen.wanted.spec.template, seen.observation.new?.pods ?? [], here);
}
