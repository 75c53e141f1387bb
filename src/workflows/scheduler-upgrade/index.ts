import { condition, workflowInfo } from '@temporalio/workflow';
import { error, warning } from '../../model/findings.js';
import type { ParentContext } from '../../model/pipeline.js';
import type { Result } from '../../model/result.js';
import type { SchedulerRequest } from '../../model/scheduler-request.js';
import { rolloutFor } from '../../model/scheduler-rollout.js';
import { formatTarget, type Target } from '../../model/target.js';
import { call, readSchedulerInput } from '../shared/calls.js';
import type { Journal } from '../shared/journal.js';
import { type Carried, carriedOver, withErrand } from '../rollout/continuation.js';
import { goOn, REFUSED, roll } from '../rollout/roll.js';
import { asWorkflow, type Companion, type Conclusion, type Run } from '../shared/run.js';
import { INTERRUPTED, type Steering, unless } from '../shared/steering.js';
import { asStop } from '../shared/stops.js';

/** Enough for a new leader to take the lock over. Nothing is scheduled while a broken scheduler holds it. */
const VERIFY_WITHIN_MS = 60_000;

export function schedulerUpgrade(input: unknown, earlier?: Carried, errand?: ParentContext): Promise<Result> {
  const carried = carriedOver(earlier);
  return asWorkflow('schedulerUpgrade', carried, async (journal, steering) => {
    if (carried) return goOn(withCompanion({ request: carried.request, journal, steering }), carried.position);
    const read = await readSchedulerInput(input);
    journal.open(read, read.valid ? read.request.digest : null);
    if (!read.valid) return REFUSED;
    const { request } = read;
    try {
      if (read.onlyVerifies) return await awaitOthersUpgrade(request, journal, steering);
      const target = request.target ?? (await locate(request, journal));
      return target ? await upgrade(withErrand(request, errand), target, { journal, steering }) : REFUSED;
    } catch (thrown) {
      journal.find(...asStop(thrown).findings);
      return REFUSED;
    }
  });
}

async function checkCluster({ namespace }: SchedulerRequest, journal: Journal): Promise<void> {
  await call(journal, 'checkSchedulerAccess', "check the cluster's version and permissions", { namespace });
}

async function locate(request: SchedulerRequest, journal: Journal): Promise<Target | undefined> {
  await checkCluster(request, journal);
  const location = await call(journal, 'locateScheduler', "find the scheduler's Deployment", { request });
  if ('target' in location) {
    const target = formatTarget(location.target);
    journal.remember({ target, targets: [target] });
    return location.target;
  }
  journal.scheduler = location.report;
  journal.find(...location.findings);
  return undefined;
}

async function upgrade(
  asked: SchedulerRequest,
  target: Target,
  run: Pick<Run, 'journal' | 'steering'>,
): Promise<Conclusion> {
  const request = { ...rolloutFor(asked, target), requestedAt: workflowInfo().startTime.toISOString() };
  const conclusion = await roll(withCompanion({ ...run, request }));
  if (conclusion.outcome === 'unchanged' && !asked.dryRun)
    run.journal.find(warning('Unverified', 'There was nothing to roll, so no canary pod was tried.'));
  return conclusion;
}

export function withCompanion(run: Run): Run {
  const { request, journal, steering } = run;
  const { scheduler: { expect } = {}, progressDeadline: patienceMs = VERIFY_WITHIN_MS } = request;
  const restoredTo = request.errand?.scheduler;
  const companion: Companion = {
    async prepare(act) {
      if (request.scheduler)
        await act('writeSchedulerConfig', `write ConfigMap ${journal.scheduler?.configMap ?? ''}`, { request });
    },
    async verify(act, direction) {
      const summary = `verify the ${direction === 'forward' && !restoredTo ? 'new' : 'restored'} scheduler: its weights, and a canary pod`;
      journal.doing('check', `Waiting to ${summary}.`);
      const verified = await unless(
        () => direction === 'forward' && steering.aborted,
        () => act('verifyScheduler', summary, { direction, expect, patienceMs, restoredTo }),
      );
      if (verified === INTERRUPTED) return '';
      journal.find(...verified.findings);
      return verified.message;
    },
  };
  return { ...run, companion };
}

/** It takes no lock, since it changes nothing, and the upgrade that it waits for may be a rollout. */
async function awaitOthersUpgrade(
  request: SchedulerRequest,
  journal: Journal,
  steering: Steering,
): Promise<Conclusion> {
  await checkCluster(request, journal);
  const { baseline, findings } = await call(journal, 'noteSchedulers', 'note the replicas and their images', {
    request,
  });
  journal.find(...findings);
  journal.note(`Watching the scheduler, which runs ${baseline.images.join(' and ')}.`);
  while (!steering.aborted) {
    journal.doing('check', 'Waiting for every replica to run the weights.');
    try {
      const seen = await unless(
        () => steering.paused || steering.aborted,
        () => call(journal, 'awaitWeights', 'wait until every replica runs the weights', { request, baseline }),
      );
      if (seen !== INTERRUPTED) {
        journal.find(...seen.findings);
        return { outcome: 'succeeded', message: seen.message };
      }
    } catch (thrown) {
      journal.find(...asStop(thrown).findings);
      return { outcome: 'failed', message: 'The scheduler is not known to run the weights. Nothing was changed.' };
    }
    journal.doing('resume', 'Paused.');
    await condition(() => !steering.paused || steering.aborted);
  }
  journal.find(error('Aborted', `Aborted${steering.abortedBy ?? ''}.`));
  return { outcome: 'aborted', message: 'No longer waiting. Nothing was changed.' };
}
