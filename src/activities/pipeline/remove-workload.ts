import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { deletesClaims, describeClaims, withRetention } from '../../manifests/claim-retention.js';
import { type Finding, type Problem, problem, warning } from '../../model/findings.js';
import type { InPlaceSet } from '../../model/in-place.js';
import type { Workload } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';
import { hasSeen } from '../../planning/scaling/observation.js';
import { poll } from '../apply/poll.js';
import { reasonToKeep, volumesUnder } from '../shared/volume-owners.js';

const DISOWNING_PATIENCE_MS = 20_000;

function staying(workload: Workload, reason: string): Problem {
  const message = `${labelOfObject(workload)} was created by this stage, and is left: ${reason}.`;
  return problem('NotUndone', message, 'Delete it yourself, if that data may go.');
}

/** Deletes a workload that a stage created, and none of its claims. */
export async function removeWorkload(api: KubeApi, live: Workload): Promise<Finding[]> {
  if (deletesClaims(live, 'whenDeleted')) await disownClaims(api, live);
  const reason = await reasonToKeep(api, live);
  if (reason) throw staying(live, reason);
  await api.deleteByUid(live);
  const claims = live.spec.replicas > 0 ? describeClaims(live) : '';
  if (!claims) return [];
  const message = `${labelOfObject(live)} was deleted, and its claims are left: ${claims}.`;
  return [warning('NotUndone', message, 'Delete them yourself, if nothing needs them.')];
}

/** Under `Retain`, the controller takes its owner references off the claims. */
async function disownClaims(api: KubeApi, set: Workload): Promise<void> {
  const { unseen } = await volumesUnder(api, set);
  if (unseen?.startsWith('list'))
    throw staying(set, `it deletes its claims when it goes, and Rollward may not ${unseen}`);
  const disowned = await poll(api, DISOWNING_PATIENCE_MS, async () => {
    const live = await api.get<InPlaceSet>('StatefulSet', set.metadata.namespace, set.metadata.name);
    if (!live) return true;
    if (!deletesClaims(live, 'whenDeleted'))
      return hasSeen(live) && (await volumesUnder(api, live)).volumes.length === 0;
    await unless([409], api.replace(withRetention(live, 'whenDeleted', 'Retain')));
    return false;
  });
  if (!disowned)
    throw staying(set, `it still owns its claims, although whenDeleted has been set to Retain: ${describeClaims(set)}`);
}
