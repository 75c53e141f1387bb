import { ActivityFailure, TimeoutFailure } from '@temporalio/workflow';
import { error, type Finding, isError } from '../../model/findings.js';
import type { Scope } from '../../model/pipeline.js';
import { type Demand, foretell, labelled } from '../../model/policy.js';
import { taskQueueOf } from '../../model/workflow-contract.js';
import type { Instance } from '../../pipeline/stored.js';
import { isTooLongAnId, LONGEST_CHILD_ID } from '../../pipeline/view.js';
import { stopOrRethrow } from '../shared/stops.js';
import { type PipelineRun, report } from './context.js';

export interface Preflight {
  /** With the stage that each is about, if any. */
  found: [Instance | undefined, Finding][];
  /** The namespaces in which the run takes its name. Default: those of its stages. */
  homes?: string[];
  /** What the stages write, on each cluster whose worker has answered. */
  scopes: Map<string, Scope[]>;
  /** Of each cluster whose worker has a policy that is not met. */
  demands?: (Demand & { cluster: string })[];
}

/** Has each cluster's own worker plan its stages. */
export async function preflight(run: PipelineRun): Promise<Preflight> {
  const scopes: Preflight['scopes'] = new Map();
  const { state, journal } = run;
  const tooLong = checkChildIds(run);
  if (tooLong.length > 0) return { found: tooLong, scopes };
  journal.doing('lock', 'Planning each stage on its own cluster.');
  const clusters = [...new Set(state.instances().map(({ cluster }) => cluster))];
  const demanded = new Map<string, Demand>();
  const found: Preflight['found'] = (
    await Promise.all(clusters.map((cluster) => planOn(run, cluster, scopes, demanded)))
  ).flat();
  const demands = clusters.flatMap((cluster) => {
    const demand = demanded.get(cluster);
    if (!demand) return [];
    return {
      ...demand,
      cluster,
      change: clusters.length > 1 ? labelled(`cluster ${cluster}`, demand.change) : demand.change,
    };
  });
  if (state.stored.dryRun)
    for (const finding of foretell(demands.flatMap(({ policies }) => policies))) found.push([undefined, finding]);
  if (state.stored.dryRun)
    for (const stage of state.stored.stages)
      state.waits(stage, { opening: stage.spec.window && (await run.callLocal('findOpening', stage.spec.window)) });
  return { found, scopes, demands };
}

export function checkChildIds({ state }: PipelineRun): Preflight['found'] {
  const longest = state.instances().find((instance) => isTooLongAnId(state.childId(instance)));
  if (!longest) return [];
  const message = `The id of its workflow would be longer than ${LONGEST_CHILD_ID} bytes: ${state.childId(longest)}`;
  return [[longest, error('InvalidInput', message, "Shorten the run's id, or the stage's name.")]];
}

/** Returns false if the plan has an error. */
export function reportPlan(run: PipelineRun, { found }: Preflight): boolean {
  // The journal keeps the latest findings, so errors go last. In a real run each child repeats its own warnings.
  const errors = found.filter(([, finding]) => isError(finding));
  const others = found.filter(([instance, finding]) => !isError(finding) && (run.state.stored.dryRun || !instance));
  for (const [instance, finding] of [...others, ...errors])
    if (instance) report(run, instance, [finding]);
    else run.journal.find(finding);
  return errors.length === 0;
}

async function planOn(
  run: PipelineRun,
  cluster: string,
  written: Preflight['scopes'],
  demands: Map<string, Demand>,
): Promise<[Instance, Finding][]> {
  const { state } = run;
  const here = state.instances().filter((instance) => instance.cluster === cluster);
  const instances = new Map(here.map((instance) => [state.specOf(instance).name, instance]));
  const stages = state.stored.stages.map(({ spec: { name, needs, type } }) => {
    const instance = instances.get(name);
    return { name, needs, type, input: instance && state.inputOf(instance) };
  });
  try {
    const {
      plans,
      scopes = [],
      demand,
    } = await run.call('planStages', `plan the stages on ${cluster}`, { stages }, cluster);
    written.set(cluster, scopes);
    if (demand) demands.set(cluster, demand);
    return plans.flatMap(({ name, message, namespace, target, creates, findings }) => {
      const instance = instances.get(name) as Instance;
      state.planned(instance, { message, namespace, target, creates });
      return findings.map((finding): [Instance, Finding] => [instance, finding]);
    });
  } catch (thrown) {
    const untaken =
      thrown instanceof ActivityFailure &&
      thrown.cause instanceof TimeoutFailure &&
      thrown.cause.timeoutType === 'SCHEDULE_TO_START';
    const message = `No worker for cluster ${cluster} answers on task queue ${taskQueueOf(cluster)}.`;
    const findings = untaken
      ? [error('NoWorker', message, `Start one with: rollward worker --cluster ${cluster}`)]
      : stopOrRethrow(thrown).findings;
    return findings.map((finding) => [here[0] as Instance, finding]);
  }
}
