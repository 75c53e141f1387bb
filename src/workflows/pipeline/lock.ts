import { workflowInfo } from '@temporalio/workflow';
import type { Rival } from '../../activities/pipeline/reserve.js';
import { isError, warning } from '../../model/findings.js';
import { clusterOf, usualId, type WorkflowRef } from '../../model/workflow-contract.js';
import { unless } from '../shared/interrupt.js';
import { awaitPolicies } from '../shared/policy-gates.js';
import { abortedEarly, type Conclusion, DRY_RUN, REFUSED } from '../shared/run.js';
import { stopOrRethrow } from '../shared/stops.js';
import type { PipelineRun } from './context.js';
import { type Preflight, preflight, reportPlan } from './preflight.js';
import { askToHandOver } from './succession.js';

type Placed = Rival & { cluster: string };

/**
 * Plans first and locks second, so that a request that is refused disturbs nobody. It never waits with a part of its
 * lock, so two runs cannot wait for each other. Returns a conclusion if the pipeline ends before it has begun.
 */
export async function planAndLock(
  run: PipelineRun,
  makePlan: (run: PipelineRun) => Promise<Preflight | Conclusion> = preflight,
): Promise<Conclusion | undefined> {
  const { state, journal, steering } = run;
  for (;;) {
    const plan = await makePlan(run);
    if ('outcome' in plan) return plan;
    const isSound = !plan.found.some(([, finding]) => isError(finding));
    if (state.stored.dryRun) return reportPlan(run, plan) ? DRY_RUN : REFUSED;
    if (isSound && plan.demands?.length) {
      await awaitPolicies(run, plan.demands);
      continue;
    }
    if (state.isFromFirstRelease) return reportPlan(run, plan) ? undefined : REFUSED;
    if (steering.aborted) return abortedEarly(run);

    let rivals: Placed[];
    try {
      rivals = await reserve(run, plan, !isSound);
    } catch (thrown) {
      if (reportPlan(run, plan)) journal.find(...stopOrRethrow(thrown).findings);
      return REFUSED;
    }
    const busy = rivals.find(({ action }) => action === 'busy');
    if (!busy) return reportPlan(run, plan) ? supersede(run, rivals) : REFUSED;
    if (state.stored.onConflict === 'refuse') {
      journal.find(busy.finding);
      return REFUSED;
    }
    // Under `replace`, the other run is ending, and can no longer hand over.
    await unlock(run);
    await awaitRival(run, busy);
  }
}

async function reserve(run: PipelineRun, { scopes, ...plan }: Preflight, lookOnly: boolean): Promise<Placed[]> {
  const { state, journal } = run;
  const home = clusterOf(workflowInfo().taskQueue);
  const rivals = new Map<string, Placed>();
  journal.doing('lock', 'Locking its name, and the objects that it writes.');
  for (const cluster of [...scopes.keys()].sort()) {
    const here = scopes.get(cluster) ?? [];
    if (lookOnly && here.length === 0) continue;
    const homes = plan.homes ?? [
      ...new Set(
        state.instances().flatMap((instance) => (instance.cluster === cluster ? (instance.namespace ?? []) : [])),
      ),
    ];
    const bare = homes.filter((namespace) => !here.some((scope) => scope.namespace === namespace));
    const task = {
      workflow: state.workflow,
      name: state.stored.name,
      digest: state.stored.digest,
      homes,
      scopes: [...here, ...bare.map((namespace) => ({ namespace, objects: [] }))],
      replaces: state.stored.onConflict === 'replace',
      lookOnly,
      usualId: cluster === home ? usualId('pipeline', home, null, state.stored.name) : undefined,
    };
    if (!lookOnly)
      state.reserving(
        cluster,
        task.scopes.flatMap(({ namespace }) => namespace ?? []),
      );
    const reserved = await run.call('reserve', `lock the pipeline's name and objects on ${cluster}`, task, cluster);
    journal.find(...reserved.findings);
    for (const rival of reserved.rivals) rivals.set(rival.owner.firstRunId, { ...rival, cluster });
    if (reserved.rivals.some(({ action }) => action === 'busy')) break;
  }
  return [...rivals.values()];
}

/** A held run may have been retried since it was seen. Once anything is inherited, it is too late to refuse. */
async function supersede(run: PipelineRun, rivals: Placed[]): Promise<Conclusion | undefined> {
  const { state, journal, steering } = run;
  for (const rival of rivals) {
    while (!(await askToHandOver(run, rival, rival.cluster))) {
      if (state.stored.onConflict === 'refuse' && !state.stored.stages.some(({ inherited }) => inherited)) {
        journal.find(rival.finding);
        return REFUSED;
      }
      await awaitRival(run, { ...rival, until: 'ended' });
      if (steering.aborted) return undefined;
    }
  }
  return undefined;
}

async function awaitRival({ journal, steering, call }: PipelineRun, { cluster, ...rival }: Placed): Promise<void> {
  journal.doing('lock', `Waiting for the lock. ${rival.finding.message}`);
  await unless(
    () => steering.aborted,
    () => call('awaitRival', 'wait for the lock', rival, cluster),
  );
}

/** A reservation that is left blocks nobody once this run has ended. */
export async function unlock({ state, journal, call }: PipelineRun, heir?: WorkflowRef): Promise<void> {
  const release = async ([cluster, namespaces]: [string, string[]]): Promise<void> => {
    const task = { workflow: state.workflow, namespaces, heir };
    await call('unreserve', `${heir ? 'hand on' : 'delete'} the lock on ${cluster}`, task, cluster).catch(
      (thrown: unknown) => {
        const evidence = stopOrRethrow(thrown).findings.map(({ message }) => message);
        journal.find(
          warning('NotUndone', `Its lock is left on ${cluster}.`, 'The next pipeline there removes it.', evidence),
        );
      },
    );
  };
  await Promise.all(Object.entries(state.stored.reserved ?? {}).map(release));
  state.unreserved();
}
