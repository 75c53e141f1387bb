import type { Ownership } from '../../activities/index.js';
import { error } from '../../model/findings.js';
import type { Outcome } from '../../model/result.js';
import { formatTarget } from '../../model/target.js';
import { type Position, startingPosition } from './continuation.js';
import { Journey } from './journey.js';
import { abortedEarly, becomeOwner } from './ownership.js';
import type { Conclusion, Run } from '../shared/run.js';
import { asStop, type Stop } from '../shared/stops.js';
import { describePlan } from './summaries.js';

export const REFUSED: Conclusion = { outcome: 'refused', message: 'Nothing was changed.' };

/** The rollout engine: takes the lock, goes forward, goes back on a failure, and gives the workload back. */
export async function roll(run: Run): Promise<Conclusion> {
  const { request, journal, steering } = run;
  steering.gates.state.names = request.steps?.flatMap(({ approval }) => approval ?? []) ?? [];
  let ownership: Ownership | Conclusion;
  try {
    ownership = await becomeOwner(run);
  } catch (thrown) {
    const { kind, findings } = asStop(thrown);
    if (kind === 'Aborted') return abortedEarly(run);
    journal.find(...findings);
    return REFUSED;
  }
  if ('outcome' in ownership) return ownership;
  journal.remember({ owner: true, targets: [...new Set([formatTarget(request.target), ...ownership.targets])] });
  journal.scheduler = ownership.scheduler;
  journal.find(...ownership.findings);
  journal.note(`Plan: ${describePlan(ownership.plan)}.`);
  return goOn(run, startingPosition(ownership));
}

/** The rest of a rollout that holds its lock. */
export async function goOn(run: Run, position: Position): Promise<Conclusion> {
  run.journal.change = position.ownership.change;
  try {
    return await travel(run, position);
  } catch (thrown) {
    return cannotTidyUp(run, asStop(thrown));
  }
}

async function travel(run: Run, position: Position): Promise<Conclusion> {
  const { request, journal, steering } = run;
  const journey = new Journey(run, position);
  let message: string | undefined;
  while (message === undefined) {
    try {
      if (position.held) await journey.hold(position.held);
      message = await journey.forward();
    } catch (thrown) {
      const stop = asStop(thrown);
      if (stop.kind === 'LockLost') throw stop;
      journal.find(...stop.findings);
      position.held = steering.aborted ? undefined : holdAfter(stop, request);
      if (position.held !== 'doubt') journey.checks.stopAll();
      if (!position.held) return retreat(run, journey, stop, position.ownership.canRollBack);
      steering.paused = true;
    }
  }
  return journey.end('finish', { outcome: 'succeeded', message });
}

/** An inconclusive check always holds: it is no reason to go back, and none to go on. */
function holdAfter({ kind }: Stop, { onFailure }: Run['request']): Position['held'] {
  if (kind === 'Inconclusive') return 'doubt';
  return kind === 'Problem' && onFailure === 'hold' ? 'failure' : undefined;
}

/** Goes back to the earlier version where there is one to go back to, and it is ours to restore. */
async function retreat({ journal }: Run, journey: Journey, stop: Stop, canRollBack: boolean): Promise<Conclusion> {
  const leave = (outcome: Outcome, message: string): Promise<Conclusion> => journey.end('leave', { outcome, message });
  const yieldToOther = (): Promise<Conclusion> => leave('superseded', "Someone else's change stands.");
  if (stop.kind === 'Superseded') return yieldToOther();
  if (!canRollBack)
    return leave('failed', 'There is no earlier version to go back to, so the pods were left as they are.');

  let restored: string;
  try {
    restored = await journey.back(stop);
  } catch (thrown) {
    const { kind, findings } = asStop(thrown);
    if (kind === 'LockLost') throw thrown;
    journal.find(...findings);
    if (kind !== 'Problem') return yieldToOther();
    return leave('rollback-failed', 'The earlier version could NOT be restored. The pods were left as they are.');
  }
  const outcome = stop.kind === 'Undone' ? 'superseded' : stop.kind === 'Aborted' ? 'aborted' : 'rolled-back';
  return journey.end('revert', { outcome, message: `The earlier version is serving again: ${restored}` });
}

function cannotTidyUp({ request, journal }: Run, { kind, findings }: Stop): Conclusion {
  journal.find(...findings);
  if (kind === 'LockLost') return { outcome: 'superseded', message: 'This rollout no longer owns the workload.' };
  const target = `${formatTarget(request.target)} -n ${request.namespace}`;
  const remedy = `When the cause is cured, run: rollward recover ${target} --finish`;
  journal.find(error('Unexpected', 'The lock, and perhaps borrowed settings, could not be removed.', remedy));
  return { outcome: 'failed', message: 'The workload could not be given back.' };
}
