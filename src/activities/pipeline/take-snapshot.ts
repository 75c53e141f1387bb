import { withoutServerFields } from '../../manifests/change.js';
import { editsBetween } from '../../manifests/edits.js';
import type { Workload } from '../../model/kubernetes.js';
import { configurationReadBy } from '../../planning/preflight/references.js';
import { targetOf } from '../../workloads/bare/successor.js';
import { versionOf } from '../../workloads/common.js';
import type { TimedRequest } from '../../workloads/driver.js';
import type { OpenSession } from '../rollout/session.js';
import { saveSnapshot } from '../shared/undo-snapshot.js';
import type { WorkloadSnapshot } from './workload-snapshot.js';

/** Stores what a stage is about to replace. */
export async function takeSnapshot({ driver, fence, record }: OpenSession, request: TimedRequest): Promise<void> {
  const { api } = fence;
  const { live, wanted } = await driver.propose(api, request, record);
  const snapshot: WorkloadSnapshot = {
    target: targetOf(wanted),
    version: versionOf(wanted),
    way: live && wayBack(live, wanted, request),
    reads: live ? configurationReadBy(live.spec.template) : [],
    at: Date.now(),
  };
  const { key = '', configs = [] } = request.errand ?? {};
  const ref = { namespace: request.namespace, key };
  await saveSnapshot(api, ref, 0, snapshot);
  // For `recover`, which has only the lock.
  if (configs.length > 0 && snapshot.reads.length > 0)
    await fence.amend((held) => ({ ...held, restoration: { ref, configs } }));
}

/** A bare controller has a successor under another name, and is itself deleted unless `leaveOld` keeps it. */
function wayBack(live: Workload, wanted: Workload, { leaveOld }: TimedRequest): WorkloadSnapshot['way'] {
  if (live.metadata.name === wanted.metadata.name) return { edits: editsBetween(live, wanted, ['paused']) };
  return leaveOld ? { keptController: targetOf(live) } : { controller: withoutServerFields(live) };
}
