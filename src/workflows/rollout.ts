import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { Ownership, TimedRequest } from '../activities/index.js';
import { error } from '../model/findings.js';
import type { Result } from '../model/result.js';
import { formatTarget } from '../model/target.js';
import { count } from '../model/wording.js';
import { readInput } from './calls.js';
import { Journal } from './journal.js';
import { Journey, type Route } from './journey.js';
import { becomeOwner, type Conclusion, type Run } from './ownership.js';
import { Steering } from './steering.js';
import { asStop, type Stop } from './stops.js';
import { describePlan } from './summaries.js';

const REFUSED: Conclusion = { outcome: 'refused', message: 'Nothing was changed.' };

export function rollout(input: unknown): Promise<Result> {
  const journal = new Journal();
  const steering = new Steering(journal);
  // A cancel is an abort, and an abort has work to do. So `Steering` hears of it, and nothing else does.
  return CancellationScope.nonCancellable(async () => {
    const { outcome, message } = await carryOut(input, journal, steering);
    return journal.conclude(outcome, message);
  });
}

async function carryOut(input: unknown, journal: Journal, steering: Steering): Promise<Conclusion> {
  const read = await readInput(input);
  const { namespace, target } = read;
  journal.remember({
    namespace,
    target,
    targets: target ? [target] : [],
    digest: read.valid ? read.request.digest : null,
  });
  journal.find(...(read.findings ?? []));
  if (!read.valid) return REFUSED;
  const manifest = read.request.manifest ?? (input as Pick<TimedRequest, 'manifest'>).manifest;
  const request = { ...read.request, manifest, requestedAt: workflowInfo().startTime.toISOString() };
  const run = { request, journal, steering };

  let ownership: Ownership | Conclusion;
  try {
    ownership = await becomeOwner(run);
  } catch (thrown) {
    journal.find(...asStop(thrown).findings);
    return REFUSED;
  }
  if ('outcome' in ownership) return ownership;
  journal.remember({ owner: true, targets: [...new Set([formatTarget(request.target), ...ownership.targets])] });
  journal.find(...ownership.findings);
  journal.note(`Plan: ${describePlan(ownership.plan)}.`);

  try {
    return await roll(run, new Journey(run, ownership.lock), ownership);
  } catch (thrown) {
    return cannotTidyUp(run, asStop(thrown));
  }
}

async function roll(run: Run, journey: Journey, { plan, canRollBack }: Ownership): Promise<Conclusion> {
  const { request, journal, steering } = run;
  let route: Route | undefined;
  let stop: Stop | undefined;
  for (;;) {
    try {
      if (stop) {
        await journey.standStill('held');
        if (!steering.aborted) journal.forgiveErrors();
      }
      if (!route && !steering.aborted) {
        journal.doing('pods', 'Bringing in the new version.');
        const { names } = await journey.act(
          'begin',
          `begin: bring in the new version of ${formatTarget(request.target)}`,
          { request },
        );
        route = { direction: 'forward', plan, names, done: 0 };
      }
      await journey.travel(route ?? { direction: 'forward', plan, names: { old: '', new: '' }, done: 0 });
      break;
    } catch (thrown) {
      stop = asStop(thrown);
      if (stop.kind === 'LockLost') throw stop;
      journal.find(...stop.findings);
      // Without a beginning there is nothing to look at, and nothing that a resume could continue.
      if (stop.kind !== 'Problem' || request.onFailure !== 'hold' || !route || steering.aborted) {
        return retreat(run, journey, stop, canRollBack);
      }
      steering.paused = true;
    }
  }
  await journey.end('finish');
  const pods = count(route?.plan.bounds.replicas ?? 0, 'ready pod');
  return { outcome: 'succeeded', message: `${route?.names.new ?? ''} has ${pods}.` };
}

/** Goes back to the earlier version where there is one to go back to, and it is ours to restore. */
async function retreat(run: Run, journey: Journey, stop: Stop, canRollBack: boolean): Promise<Conclusion> {
  const { journal } = run;
  const leave = async (conclusion: Conclusion): Promise<Conclusion> => {
    await journey.end('leave');
    return conclusion;
  };
  const superseded = { outcome: 'superseded', message: "Someone else's change stands." } as const;
  if (stop.kind === 'Superseded') return leave(superseded);
  if (!canRollBack)
    return leave({
      outcome: 'failed',
      message: 'There is no earlier version to go back to, so the pods were left as they are.',
    });

  journal.committed = 'the rollout is rolling back';
  journal.doing('pods', 'Rolling back.');
  let route: Route;
  try {
    const course = await journey.act('setCourse', 'roll back: return to the earlier version', { direction: 'back' });
    route = { plan: course.plan, names: course.names, direction: 'back', done: 0 };
    journal.note(`Rolling back: ${describePlan(route.plan)}.`);
    await journey.travel(route);
  } catch (thrown) {
    const { kind, findings } = asStop(thrown);
    if (kind === 'LockLost') throw thrown;
    journal.find(...findings);
    if (kind !== 'Problem') return leave(superseded);
    return leave({
      outcome: 'rollback-failed',
      message: 'The earlier version could NOT be restored. The pods were left as they are.',
    });
  }
  await journey.end('revert');
  const message = `The earlier version is serving again: ${route.names.new} has ${count(route.plan.bounds.replicas, 'ready pod')}.`;
  return {
    outcome: stop.kind === 'Undone' ? 'superseded' : stop.kind === 'Aborted' ? 'aborted' : 'rolled-back',
    message,
  };
}

function cannotTidyUp({ request, journal }: Run, { kind, findings }: Stop): Conclusion {
  journal.find(...findings);
  if (kind === 'LockLost') return { outcome: 'superseded', message: 'This rollout no longer owns the workload.' };
  const target = `${formatTarget(request.target)} -n ${request.namespace}`;
  const remedy = `When the cause is cured, run: rollward recover ${target} --finish`;
  journal.find(error('Unexpected', 'The lock, and perhaps borrowed settings, could not be removed.', remedy));
  return { outcome: 'failed', message: 'The workload could not be given back.' };
}
