import { condition, workflowInfo } from '@temporalio/workflow';
import { warning } from '../../model/findings.js';
import type { Result } from '../../model/result.js';
import type { SchedulerRequest } from '../../model/scheduler-request.js';
import { formatTarget, type Target } from '../../model/target.js';
import { rolloutFor } from '../../scheduler/rollout-request.js';
import { asStage } from '../pipeline/extension.js';
import { parentContextIn } from '../shared/this-workflow.js';
import { assemble } from '../rollout/assemble.js';
import { complete, roll } from '../rollout/index.js';
import type { Carried } from '../rollout/position.js';
import { INTERRUPTED, unless } from '../shared/interrupt.js';
import { asWorkflow, type Conclusion, REFUSED, type Run } from '../shared/run.js';
import { stopOrRethrow } from '../shared/stops.js';

/** A rollout of the scheduler's Deployment. `extension.ts` has the two moves that it adds. */
export function schedulerUpgrade(input: unknown, continued?: Carried, fromParent?: unknown): Promise<Result> {
  return asWorkflow('schedulerUpgrade', input, continued, async (run, carried) => {
    if (carried) return complete(assemble(run, carried.request, carried.position));
    const read = await run.callLocal('readSchedulerInput', input);
    run.journal.open(read, read.valid ? read.request.digest : null);
    run.gates.setUp(read, parentContextIn(fromParent)?.permit);
    if (!read.valid) return REFUSED;
    if (read.onlyVerifies) return awaitOthersUpgrade(run, read.request);
    const target = read.request.target ?? (await locate(run, read.request));
    if (!target) return REFUSED;

    const request = { ...rolloutFor(read.request, target), requestedAt: workflowInfo().startTime.toISOString() };
    const conclusion = await roll(run, asStage(request, fromParent));
    if (conclusion.outcome === 'unchanged' && !request.dryRun)
      run.journal.find(warning('Unverified', 'There was nothing to roll, so no canary pod was tried.'));
    return conclusion;
  });
}

async function checkCluster({ call }: Run, { namespace }: SchedulerRequest): Promise<void> {
  await call('checkSchedulerAccess', "check the cluster's version and permissions", { namespace });
}

async function locate(run: Run, request: SchedulerRequest): Promise<Target | undefined> {
  const { journal, call } = run;
  await checkCluster(run, request);
  const location = await call('locateScheduler', "find the scheduler's Deployment", { request });
  if ('target' in location) {
    const target = formatTarget(location.target);
    journal.remember({ target, targets: [target] });
    return location.target;
  }
  journal.showReports({ scheduler: location.report });
  journal.find(...location.findings);
  return undefined;
}

/** With `expect` alone, the run changes nothing. It takes no lock, since the upgrade that it waits for may need one. */
async function awaitOthersUpgrade(run: Run, request: SchedulerRequest): Promise<Conclusion> {
  const { journal, steering, call } = run;
  await checkCluster(run, request);
  const { baseline, findings } = await call('noteSchedulers', 'note the replicas and their images', {
    request,
  });
  journal.find(...findings);
  journal.record('planned', `Watching the scheduler, which runs ${baseline.images.join(' and ')}.`);
  while (!steering.aborted) {
    journal.doing('check', 'Waiting for every replica to run the weights.');
    try {
      const seen = await unless(
        () => steering.paused || steering.aborted,
        () => call('awaitWeights', 'wait until every replica runs the weights', { request, baseline }),
      );
      if (seen !== INTERRUPTED) {
        journal.find(...seen.findings);
        return { outcome: 'succeeded', message: seen.message };
      }
    } catch (thrown) {
      journal.find(...stopOrRethrow(thrown).findings);
      return { outcome: 'failed', message: 'The scheduler is not known to run the weights. Nothing was changed.' };
    }
    journal.doing('resume', 'Paused.');
    await condition(() => !steering.paused || steering.aborted);
  }
  journal.find(...steering.abortion().findings);
  return { outcome: 'aborted', message: 'No longer waiting. Nothing was changed.' };
}
