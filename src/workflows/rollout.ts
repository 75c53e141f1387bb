import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { Ownership, TimedRequest } from '../activities/index.js';
import { error } from '../model/findings.js';
import type { Outcome, Result } from '../model/result.js';
import { formatTarget } from '../model/target.js';
import { readInput } from './calls.js';
import { Journal } from './journal.js';
import { Journey } from './journey.js';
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
    return await roll(run, ownership);
  } catch (thrown) {
    return cannotTidyUp(run, asStop(thrown));
  }
}

async function roll(run: Run, ownership: Ownership): Promise<Conclusion> {
  const { request, journal, steering } = run;
  const journey = new Journey(run, ownership);
  let message: string | undefined;
  for (let held = false; message === undefined; held = true) {
    try {
      if (held) await journey.waits.standStill('held');
      if (held && !steering.aborted) journal.forgiveErrors();
      message = await journey.forward();
    } catch (thrown) {
      const stop = asStop(thrown);
      if (stop.kind === 'LockLost') throw stop;
      journal.find(...stop.findings);
      const holds = stop.kind === 'Problem' && request.onFailure === 'hold' && !steering.aborted;
      if (!holds) return retreat(run, journey, stop, ownership.canRollBack);
      steering.paused = true;
    }
  }
  await journey.end('finish');
  return { outcome: 'succeeded', message };
}

/** Goes back to the earlier version where there is one to go back to, and it is ours to restore. */
async function retreat({ journal }: Run, journey: Journey, stop: Stop, canRollBack: boolean): Promise<Conclusion> {
  const leave = async (outcome: Outcome, message: string): Promise<Conclusion> => {
    await journey.end('leave');
    return { outcome, message };
  };
  const yieldToOther = (): Promise<Conclusion> => leave('superseded', "Someone else's change stands.");
  if (stop.kind === 'Superseded') return yieldToOther();
  if (!canRollBack)
    return leave('failed', 'There is no earlier version to go back to, so the pods were left as they are.');

  let restored: string;
  try {
    restored = await journey.back();
  } catch (thrown) {
    const { kind, findings } = asStop(thrown);
    if (kind === 'LockLost') throw thrown;
    journal.find(...findings);
    if (kind !== 'Problem') return yieldToOther();
    return leave('rollback-failed', 'The earlier version could NOT be restored. The pods were left as they are.');
  }
  await journey.end('revert');
  const outcome = stop.kind === 'Undone' ? 'superseded' : stop.kind === 'Aborted' ? 'aborted' : 'rolled-back';
  return { outcome, message: `The earlier version is serving again: ${restored}` };
}

function cannotTidyUp({ request, journal }: Run, { kind, findings }: Stop): Conclusion {
  journal.find(...findings);
  if (kind === 'LockLost') return { outcome: 'superseded', message: 'This rollout no longer owns the workload.' };
  const target = `${formatTarget(request.target)} -n ${request.namespace}`;
  const remedy = `When the cause is cured, run: rollward recover ${target} --finish`;
  journal.find(error('Unexpected', 'The lock, and perhaps borrowed settings, could not be removed.', remedy));
  return { outcome: 'failed', message: 'The workload could not be given back.' };
}
