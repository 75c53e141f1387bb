import { condition, getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import type { LockAttempt, Ownership } from '../../activities/index.js';
import { info, isError } from '../../model/findings.js';
import { checksOf } from '../../model/steps.js';
import { formatTarget } from '../../model/target.js';
import { call } from '../shared/calls.js';
import type { Conclusion, Run } from '../shared/run.js';
import { INTERRUPTED, unless } from '../shared/steering.js';

/** Gets the lock, waiting or attaching as the request says. Gives a conclusion if the rollout ends before that. */
export async function becomeOwner(run: Run): Promise<Ownership | Conclusion> {
  const { request, journal, steering } = run;
  const { namespace, target, newController, manifest } = request;
  const { workflowId, firstExecutionRunId: firstRunId } = workflowInfo();

  journal.doing('lock', 'Checking the cluster.');
  const scope = { namespace, target, newController, manifestKind: manifest?.kind };
  await unless(
    () => steering.aborted,
    () => call(journal, 'checkCluster', "check the cluster's version and permissions", scope),
  );
  if (checksOf(request).length > 0) {
    const vetted = await steering.untilAborted(() =>
      call(journal, 'vetChecks', 'see that each check can run', { request }),
    );
    journal.find(...vetted.findings);
  }
  if (request.dryRun) return planOnly(run);

  for (;;) {
    if (steering.paused) journal.doing('resume', 'Paused before anything was changed.');
    await condition(() => !steering.paused || steering.aborted);
    if (steering.aborted) return abortedEarly(run);

    journal.doing('lock', `Planning the rollout and locking ${formatTarget(target)}.`);
    const task = { request, workflow: { workflowId, firstRunId } };
    const attempt = await call(journal, 'takeLock', `plan the rollout and lock ${formatTarget(target)}`, task);
    switch (attempt.kind) {
      case 'taken':
        return attempt;
      case 'unchanged':
        journal.scheduler = attempt.scheduler;
        journal.find(...attempt.findings);
        return {
          outcome: 'unchanged',
          message: `${formatTarget(target)} is already as requested, and every pod is ready.`,
        };
      case 'attach': {
        const conclusion = await follow(run, attempt);
        if (conclusion) return conclusion;
        break;
      }
      case 'busy':
        if (request.onConflict !== 'wait' && !attempt.soon) {
          journal.find(attempt.finding);
          return { outcome: 'refused', message: 'Nothing was changed.' };
        }
        journal.doing('lock', `Waiting for the lock. ${attempt.finding.message}`);
        await unless(
          () => steering.aborted,
          () =>
            call(journal, 'awaitOwner', 'wait for the lock', {
              namespace,
              target: attempt.target,
              owner: attempt.owner,
            }),
        );
    }
  }
}

export function abortedEarly({ steering }: Run): Conclusion {
  return { outcome: 'aborted', message: `Aborted${steering.abortedBy ?? ''} before anything was changed.` };
}

async function planOnly({ request, journal, steering }: Run): Promise<Conclusion> {
  const { report, findings } = await steering.untilAborted(() =>
    call(journal, 'plan', `plan the rollout of ${formatTarget(request.target)}`, { request }),
  );
  journal.find(...findings);
  journal.plan = report;
  return {
    outcome: findings.some(isError) ? 'refused' : 'unchanged',
    message: 'This was a dry run, and nothing was changed.',
  };
}

/** Shares the outcome of the run that has the same request. If that one is terminated, this one takes over. */
async function follow(
  { request, journal, steering }: Run,
  { target, owner }: LockAttempt & { kind: 'attach' },
): Promise<Conclusion | undefined> {
  const { workflowId } = owner;
  journal.attachedTo = workflowId;
  journal.doing('lock', `Following workflow ${workflowId}, which has the same request.`);
  journal.find(info('Attached', `Attached to workflow ${workflowId}, which has the same request.`));
  steering.relay = (signal, sender) => getExternalWorkflowHandle(workflowId).signal(signal, sender);

  const task = { namespace: request.namespace, target, owner };
  const waited = await unless(
    () => steering.aborted,
    () => call(journal, 'awaitOwner', `follow ${workflowId}`, task),
  );
  steering.relay = undefined;
  if (waited === INTERRUPTED) return { outcome: 'detached', message: `Detached. Workflow ${workflowId} goes on.` };
  if (!waited.result?.outcome) {
    journal.attachedTo = null;
    return undefined;
  }
  journal.find(...waited.result.findings);
  return { outcome: waited.result.outcome, message: waited.result.message };
}
