// What goes back ahead of the rest of its stage, because a workload's own way back depends on it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';
import { readLive } from '../../kubernetes/discovery.js';
import { type Finding, info, isError } from '../../model/findings.js';
import { identityOf, isA, isCustom, labelOfObject } from '../../model/object-kinds.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import { isOfRelease } from '../../model/release.js';
import { secretsMadeFrom } from '../../planning/dependencies.js';
import { statusOf } from '../../planning/object-status.js';
import { intentToWrite } from '../approvals/intents.js';
import type { Context } from '../shared/context.js';
import { REACTION_MS } from './await.js';
import { type Entry, markRestored, readLedger } from './ledger.js';
import { poll } from './poll.js';
import { faultsOf } from './preview.js';
import { putBack } from './undo.js';

const CONTROLLER_PATIENCE_MS = 60_000;

/**
 * Puts back the ConfigMaps and Secrets that a workload reads, and the objects that those are made from. One that a stage
 * created stays, since the failed pods may still be using it.
 */
export async function restoreConfig(
  api: KubeApi,
  configs: SnapshotRef[],
  reads: { namespace: string; names: string[] },
): Promise<Finding[]> {
  const namesOf = ({ object, before = object }: Entry): string[] =>
    isA(object, 'ConfigMap', 'Secret')
      ? [`${object.kind}/${object.metadata.name}`]
      : isCustom(object)
        ? secretsMadeFrom(before).map((name) => `Secret/${name}`)
        : [];
  const isRead = (entry: Entry): boolean =>
    entry.object.metadata.namespace === reads.namespace && namesOf(entry).some((name) => reads.names.includes(name));
  const findings = new Map<string, Finding>();
  for (const ref of configs) {
    for (const entry of (await readLedger(api, ref)).filter(isRead)) {
      const identity = identityOf(entry.object);
      if (entry.before && findings.get(identity)?.severity !== 'warning')
        findings.set(identity, await restoreEarly(api, ref, entry));
    }
  }
  return [...findings.values()];
}

async function restoreEarly(api: KubeApi, ref: SnapshotRef, entry: Entry): Promise<Finding> {
  if (!entry.restored) {
    const faults = await putBack(api, entry).catch((thrown: unknown) => faultsOf(entry.object, thrown));
    const fault = faults.find(isError);
    if (fault) return { ...fault, severity: 'warning' };
    if (isCustom(entry.object)) await awaitController(api, entry);
    await markRestored(api, ref, entry);
  }
  return info('Restored', `${labelOfObject(entry.object)} is put back first, so that the earlier pods can start.`);
}

/** A controller needs time to make the earlier Secret again. If it does not, the earlier pods show what is wrong. */
async function awaitController(api: KubeApi, { resource, object }: Entry): Promise<void> {
  await sleep(REACTION_MS, undefined, { signal: api.signal });
  await poll(
    api,
    CONTROLLER_PATIENCE_MS,
    async () => statusOf(await readLive(api, resource, object)).state !== 'in-progress',
  );
}

/** A workload that a release created may be the operator of resources that it created, and has to outlive them. */
export async function removeFinalized({ api, policies }: Context, configs: SnapshotRef[]): Promise<void> {
  for (const ref of configs) {
    const created = (await readLedger(api, ref)).filter(({ before, object }) => !before && isCustom(object));
    const objects = created.map(({ object }) => object);
    await policies?.require({ ...intentToWrite(objects, ref.namespace), restores: ref });
    for (const entry of created) {
      const removing = readLive(api, entry.resource, entry.object).then((live) =>
        live?.metadata.finalizers?.length && isOfRelease(live) ? putBack(api, entry) : [],
      );
      // The undo of its own stage reports a fault.
      await removing.catch((thrown: unknown) => faultsOf(entry.object, thrown));
    }
  }
}
