import { ActivityFailure, TimeoutFailure } from '@temporalio/workflow';
import { error, type Finding, isError } from '../../model/findings.js';
import type { Scope } from '../../model/pipeline.js';
import { taskQueueOf } from '../../model/workflow-contract.js';
import { call, findOpening } from '../shared/calls.js';
import { asStop } from '../shared/stops.js';
import { type Board, isTooLongAnId, LONGEST_CHILD_ID, type Unit } from './board.js';

export interface Preflight {
  found: [Unit, Finding][];
  /** What the stages write, on each cluster whose worker has answered. */
  scopes: Map<string, Scope[]>;
}

/** Has each cluster's own worker plan its stages. */
export async function preflight(board: Board): Promise<Preflight> {
  const scopes: Preflight['scopes'] = new Map();
  const { state, journal } = board;
  const longest = board.units().find((unit) => isTooLongAnId(board.childId(unit)));
  if (longest) {
    const message = `The id of its workflow would be longer than ${LONGEST_CHILD_ID} bytes: ${board.childId(longest)}`;
    return {
      found: [[longest, error('InvalidInput', message, "Shorten the pipeline's id, or the stage's name.")]],
      scopes,
    };
  }
  journal.doing('lock', 'Planning each stage on its own cluster.');
  const clusters = [...new Set(board.units().map(({ cluster }) => cluster))];
  const found = (await Promise.all(clusters.map((cluster) => planOn(board, cluster, scopes)))).flat();
  if (state.dryRun)
    for (const stage of state.stages) stage.opening = stage.spec.window && (await findOpening(stage.spec.window));
  return { found, scopes };
}

/** Gives false if the plan has an error. */
export function reportPlan(board: Board, { found }: Preflight): boolean {
  // The journal keeps the latest findings, so errors go last. In a real run each child repeats its own warnings.
  const errors = found.filter(([, finding]) => isError(finding));
  const others = board.state.dryRun ? found.filter(([, finding]) => !isError(finding)) : [];
  for (const [unit, finding] of [...others, ...errors]) board.report(unit, [finding]);
  return errors.length === 0;
}

async function planOn(board: Board, cluster: string, written: Preflight['scopes']): Promise<[Unit, Finding][]> {
  const here = board.units().filter((unit) => unit.cluster === cluster);
  const units = new Map(here.map((unit) => [board.stageOf(unit).spec.name, unit]));
  const stages = board.state.stages.map(({ spec: { name, needs, type } }) => {
    const unit = units.get(name);
    return { name, needs, type, input: unit && board.inputOf(unit) };
  });
  try {
    const { plans, scopes = [] } = await call(
      board.journal,
      'planStages',
      `plan the stages on ${cluster}`,
      { stages },
      cluster,
    );
    written.set(cluster, scopes);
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
