import type { KubeApi } from '../../kubernetes/api.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import { changedKeys, configReadAtStart, provides, readsAnyOf } from '../../planning/dependencies.js';
import { readLedger } from '../apply/ledger.js';

/** The ConfigMaps and Secrets that these `apply` stages have changed, and that a workload reads as it starts. */
export async function changedConfigOf(api: KubeApi, workload: KubeObject, configs: SnapshotRef[]): Promise<string[]> {
  const { namespace } = workload.metadata;
  const entries = (await Promise.all(configs.map((ref) => readLedger(api, ref))))
    .flat()
    .filter(({ restored }) => !restored);
  const changed = new Set<string>();
  for (const reference of configReadAtStart(workload)) {
    const earliest = entries.findLast(({ object }) => provides(object, reference, namespace));
    const now = earliest && (await api.get(reference.kind, namespace, reference.name));
    if (earliest && readsAnyOf(reference, changedKeys(earliest.before, now)))
      changed.add(labelOfObject(earliest.object));
  }
  return [...changed];
}
