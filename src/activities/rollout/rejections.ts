import type { Kind } from '../../kubernetes/resources.js';
import type { Ending, LockRecord } from '../../lock/lease.js';
import { templateDigest } from '../../manifests/change.js';
import { inOrder, type Revision, withVerdict } from '../../manifests/revisions.js';
import { findingsOf } from '../../model/findings.js';
import { driverFor } from '../../workloads/index.js';
import type { OpenSession } from './session.js';

/** The digests of the templates that a lock has tried or given up. None has succeeded while the lock is open. */
export function unprovenIn({ targets, state, givenUp = [] }: LockRecord): string[] {
  const tried = driverFor(targets[0]).history?.triedVersion(state);
  return [...new Set([...givenUp, ...(tried ? [tried] : [])])];
}

export function withFailures(revisions: Revision[], versions: string[]): Revision[] {
  return revisions.map((revision) =>
    versions.includes(templateDigest(revision.template)) ? { ...revision, failed: true } : revision,
  );
}

/** Notes on each revision how it ended, since `undo` needs that after Temporal has forgotten the run. */
export async function noteRejections({ fence, driver, record }: OpenSession, ending: Ending): Promise<void> {
  const { namespace, target } = fence.ref;
  // A workload that has been deleted has no revisions.
  const found = await driver.history?.revisions(fence.api, namespace, target.name).catch((thrown: unknown) => {
    findingsOf(thrown);
  });
  const before = inOrder(found ?? []);
  const after = withFailures(before, unprovenIn(record));
  for (const [index, revision] of after.entries()) {
    const isLatest = index === after.length - 1;
    if (isLatest && ending === 'revert') continue;
    const verdict = { ...revision, failed: revision.failed && !(isLatest && ending === 'finish') };
    if (verdict.failed === before[index]?.failed) continue;
    // A Deployment's controller keeps copying the change cause to the latest revision.
    if (isLatest) await fence.update(target.kind, target.name, (live) => withVerdict(live, verdict));
    await fence.release(revision.kind as Kind, revision.controller, (live) => withVerdict(live, verdict));
  }
}
