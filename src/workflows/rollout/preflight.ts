import { workflowInfo } from '@temporalio/workflow';
import type { TimedRequest } from '../../activities/index.js';
import { isError } from '../../model/findings.js';
import { checksOf } from '../../model/steps.js';
import { formatTarget } from '../../model/target.js';
import { EXTENSIONS } from '../extensions.js';
import { parentContextIn } from '../shared/this-workflow.js';
import { unless } from '../shared/interrupt.js';
import { type Conclusion, DRY_RUN, type Run } from '../shared/run.js';

/** Returns nothing for a bad input. The journal then has the reasons. */
export async function validate(run: Run, given: unknown, fromParent: unknown): Promise<TimedRequest | undefined> {
  const input = EXTENSIONS.reduce((amended, each) => each.amendInput?.(amended, fromParent) ?? amended, given);
  const read = await run.callLocal('readInput', input);
  run.journal.open(read, read.valid ? read.request.digest : null);
  run.gates.setUp(read, parentContextIn(fromParent)?.permit);
  if (!read.valid) return undefined;
  // The activity returns the manifest only if it has converted it, so that the history holds it once.
  const manifest = read.request.manifest ?? (input as Pick<TimedRequest, 'manifest'>).manifest;
  const request: TimedRequest = { ...read.request, manifest, requestedAt: workflowInfo().startTime.toISOString() };
  return EXTENSIONS.reduce((amended, each) => each.amendRequest?.(amended, fromParent) ?? amended, request);
}

/** Checks the cluster and the checks' servers. `takeLock` makes the rest of the pre-flight, in one go with the lock. */
export async function checkAccess({ journal, steering, gates, call }: Run, request: TimedRequest): Promise<void> {
  const { namespace, target, newController, manifest } = request;
  gates.declare(request.steps ?? []);
  journal.doing('lock', 'Checking the cluster.');
  const scope = { namespace, target, newController, manifestKind: manifest?.kind };
  if (!request.isVetted)
    await unless(
      () => steering.aborted,
      () => call('checkCluster', "check the cluster's version and permissions", scope),
    );
  if (checksOf(request).length === 0) return;
  const vetted = await steering.untilAborted(() => call('vetChecks', 'see that each check can run', { request }));
  journal.find(...vetted.findings);
}

export async function planOnly({ journal, steering, call }: Run, request: TimedRequest): Promise<Conclusion> {
  const { report, findings } = await steering.untilAborted(() =>
    call('plan', `plan the rollout of ${formatTarget(request.target)}`, { request }),
  );
  journal.find(...findings);
  journal.show({ dryRun: true, plan: report });
  return findings.some(isError) ? { ...DRY_RUN, outcome: 'refused' } : DRY_RUN;
}
