import { condition, workflowInfo } from '@temporalio/workflow';
import type { Ending, LockAttempt, Notice, Ownership, TimedRequest } from '../../activities/index.js';
import { ACTIVITIES } from '../../model/activities.js';
import { error, info } from '../../model/findings.js';
import { formatTarget } from '../../model/target.js';
import type { OutcomeOf, TaskOf } from '../shared/calls.js';
import { INTERRUPTED, unless } from '../shared/interrupt.js';
import { abortedEarly, type Conclusion, REFUSED, type Run, thisWorkflow } from '../shared/run.js';
import { stopOrRethrow } from '../shared/stops.js';
import { CONCLUSIONS } from './outcomes.js';
import type { FencedCall, Lock } from './parts.js';
import type { Owner, Position } from './position.js';
import { describePlan } from './summaries.js';

/** Takes the lock, waiting or attaching as the request says. Returns a conclusion if the run ends without it. */
export async function acquireLock(run: Run, request: TimedRequest): Promise<Ownership | Conclusion> {
  const { journal, steering, call } = run;
  const target = formatTarget(request.target);
  for (;;) {
    if (steering.paused) journal.doing('resume', 'Paused before anything was changed.');
    await condition(() => !steering.paused || steering.aborted);
    if (steering.aborted) return abortedEarly(run);

    journal.doing('lock', `Planning the rollout and locking ${target}.`);
    const attempt = await call('takeLock', `plan the rollout and lock ${target}`, {
      request,
      workflow: thisWorkflow(),
    });
    switch (attempt.kind) {
      case 'taken':
        journal.remember({ owner: true, targets: [...new Set([target, ...attempt.targets])] });
        journal.showReports(attempt);
        journal.find(...attempt.findings);
        journal.record('planned', `Plan: ${describePlan(attempt.plan)}.`);
        return attempt;
      case 'unchanged':
        journal.showReports(attempt);
        journal.find(...attempt.findings);
        return { outcome: 'unchanged', message: `${target} is already as requested, and every pod is ready.` };
      case 'attach': {
        const conclusion = await follow(run, request, attempt);
        if (conclusion) return conclusion;
        break;
      }
      case 'busy':
        if (request.onConflict !== 'wait' && !attempt.soon) {
          journal.find(attempt.finding);
          return REFUSED;
        }
        journal.doing('lock', `Waiting for the lock. ${attempt.finding.message}`);
        await awaitOwner(run, request, attempt, 'wait for the lock');
    }
  }
}

function awaitOwner(
  { steering, call }: Run,
  { namespace }: TimedRequest,
  { target, owner }: LockAttempt & { kind: 'attach' | 'busy' },
  summary: string,
): Promise<OutcomeOf<'awaitOwner'> | typeof INTERRUPTED> {
  return unless(
    () => steering.aborted,
    () => call('awaitOwner', summary, { namespace, target, owner }),
  );
}

/** Shares the outcome of the run that has the same request. Returns nothing if that run is terminated. */
async function follow(
  run: Run,
  request: TimedRequest,
  attempt: LockAttempt & { kind: 'attach' },
): Promise<Conclusion | undefined> {
  const { journal, steering } = run;
  const { workflowId } = attempt.owner;
  journal.doing('lock', `Following workflow ${workflowId}, which has the same request.`);
  journal.find(info('Attached', `Attached to workflow ${workflowId}, which has the same request.`));
  steering.follow(workflowId);
  const waited = await awaitOwner(run, request, attempt, `follow ${workflowId}`);
  if (waited === INTERRUPTED) return { outcome: 'detached', message: `Detached. Workflow ${workflowId} goes on.` };
  if (!waited.result?.outcome) {
    steering.follow(undefined);
    return undefined;
  }
  journal.find(...waited.result.findings);
  return { outcome: waited.result.outcome, message: waited.result.message };
}

const ENDINGS: Readonly<Record<Ending, string>> = {
  finish: 'finish: keep the new version, and tidy up',
  revert: 'finish: keep the earlier version, and tidy up',
  leave: 'leave the pods as they are, and tidy up',
};

/** The lock that a workflow has taken. It owns the fencing token. */
export function ownLock(run: Run, { ownership, turn }: Position): Lock & Owner<'turn'> {
  const { journal, steering } = run;

  const call: FencedCall = (name, summary, task) => {
    const fenced = (): Promise<OutcomeOf<typeof name>> =>
      run.call(name, summary, { ...task, lock: ownership.lock, step: ++turn } as TaskOf<typeof name>);
    return ACTIVITIES[name].policy === 'moving' && steering.steerable ? steering.untilAborted(fenced) : fenced();
  };

  function commitToRollback(): void {
    steering.close('the rollout is rolling back');
    journal.doing('pods', 'Rolling back.');
  }

  async function release(ending: Ending, conclusion: Conclusion): Promise<Conclusion> {
    steering.close('the rollout is ending');
    journal.doing('lock', 'Giving the workload back.');
    try {
      journal.find(...(await call('release', ENDINGS[ending], { ending, notice: noticeOf(conclusion) })).findings);
      await call('unlock', 'delete the lock', {});
      return conclusion;
    } catch (thrown) {
      const { kind, findings } = stopOrRethrow(thrown);
      journal.find(...findings);
      if (kind === 'LockLost') return CONCLUSIONS.lockLost;
      const { target, namespace } = ownership.lock;
      const remedy = `When the cause is cured, run: rollward recover ${formatTarget(target)} -n ${namespace} --finish`;
      journal.find(error('Unexpected', 'The lock, and perhaps borrowed settings, could not be removed.', remedy));
      return CONCLUSIONS.notReleased;
    }
  }

  return { canRollBack: ownership.canRollBack, call, commitToRollback, release, save: () => ({ turn }) };
}

/** The Kubernetes Event that ends a rollout, such as `RolledBack` or `RolloutSucceeded`. */
function noticeOf({ outcome, message }: Conclusion): Notice {
  const name = outcome.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());
  return {
    reason: name.startsWith('Roll') ? name : `Rollout${name}`,
    message: `Workflow ${workflowInfo().workflowId}: ${message}`,
    isWarning: outcome !== 'succeeded',
  };
}
