import { ActivityFailure, TimeoutFailure } from '@temporalio/workflow';
import { error, type Finding, isError } from '../../model/findings.js';
import { taskQueueOf } from '../../model/workflow-contract.js';
import { call, findOpening } from '../calls.js';
import { asStop } from '../stops.js';
import type { Board, Unit } from './board.js';

/** Temporal's SQL stores take 255, and a longer one stops the parent. The rest is for a retry's and an undo's suffix. */
const LONGEST_CHILD_ID = 240;

/** Has each cluster's own worker plan its stages. Gives false if one of them finds an error. */
export async function preflight(board: Board): Promise<boolean> {
  const { state, journal } = board;
  const longest = board.units().find((unit) => new TextEncoder().encode(board.childId(unit)).length > LONGEST_CHILD_ID);
  if (longest) {
    const message = `The id of its workflow would be longer than ${LONGEST_CHILD_ID} bytes: ${board.childId(longest)}`;
    board.report(longest, [error('InvalidInput', message, "Shorten the pipeline's id, or the stage's name.")]);
    return false;
  }
  journal.doing('lock', 'Planning each stage on its own cluster.');
  const clusters = [...new Set(board.units().map(({ cluster }) => cluster))];
  const found = (await Promise.all(clusters.map((cluster) => planOn(board, cluster)))).flat();
  if (state.dryRun)
    for (const stage of state.stages) stage.opening = stage.spec.window && (await findOpening(stage.spec.window));

  // The journal keeps the latest findings, so errors go last. In a real run each child repeats its own warnings.
  const errors = found.filter(([, finding]) => isError(finding));
  const others = state.dryRun ? found.filter(([, finding]) => !isError(finding)) : [];
  for (const [unit, finding] of [...others, ...errors]) board.report(unit, [finding]);
  return errors.length === 0;
}

async function planOn(board: Board, cluster: string): Promise<[Unit, Finding][]> {
  const here = board.units().filter((unit) => unit.cluster === cluster);
  const units = new Map(here.map((unit) => [board.stageOf(unit).spec.name, unit]));
  const stages = board.state.stages.map(({ spec: { name, needs, type } }) => {
    const unit = units.get(name);
    return { name, needs, type, input: unit && board.inputOf(unit) };
  });
  try {
    const { plans } = await call(board.journal, 'planStages', `plan the stages on ${cluster}`, { stages }, cluster);
    return plans.flatMap(({ name, message, namespace, target, findings }) => {
      const unit = units.get(name) as Unit;
      Object.assign(unit, { message, namespace, target });
      return findings.map((finding): [Unit, Finding] => [unit, finding]);
    });
  } catch (thrown) {
    const untaken =
      thrown instanceof ActivityFailure &&
      thrown.cause instanceof TimeoutFailure &&
      thrown.cause.timeoutType === 'SCHEDULE_TO_START';
    const message = `No worker for cluster ${cluster} answers on task queue ${taskQueueOf(cluster)}.`;
    const findings = untaken
      ? [error('NoWorker', message, `Start one with: rollward worker --cluster ${cluster}`)]
      : asStop(thrown).findings;
    return findings.map((finding) => [here[0] as Unit, finding]);
  }
}
