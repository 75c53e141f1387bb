import { workflowInfo } from '@temporalio/workflow';
import type { Rival } from '../../activities/pipeline/reserve.js';
import { isError, warning } from '../../model/findings.js';
import { clusterOf, usualId } from '../../model/workflow-contract.js';
import { call } from '../shared/calls.js';
import { REFUSED } from '../rollout/roll.js';
import type { Conclusion } from '../shared/run.js';
import { unless } from '../shared/steering.js';
import { asStop } from '../shared/stops.js';
import type { Board } from './board.js';
import { preflight, type Preflight, reportPlan } from './preflight.js';
import { askToHandOver } from './succession.js';

type Placed = Rival & { cluster: string };

/**
 * Plans first and locks second, so that a request that is refused disturbs nobody. It never waits with a part of its
 * lock, so two runs cannot wait for each other. Gives a conclusion if the pipeline ends before it has begun.
 */
export async function planAndLock(board: Board): Promise<Conclusion | undefined> {
  const { state, journal, steering } = board;
  for (;;) {
    const plan = await preflight(board);
    const isSound = !plan.found.some(([, finding]) => isError(finding));
    if (state.dryRun || board.isFromFirstRelease) return reportPlan(board, plan) ? undefined : REFUSED;
    if (steering.aborted)
      return { outcome: 'aborted', message: `Aborted${steering.abortedBy ?? ''} before anything was changed.` };

    let rivals: Placed[];
    try {
      rivals = await reserve(board, plan, !isSound);
    } catch (thrown) {
      if (reportPlan(board, plan)) journal.find(...asStop(thrown).findings);
      return REFUSED;
    }
    const busy = rivals.find(({ action }) => action === 'busy');
    if (!busy) return reportPlan(board, plan) ? succeed(board, rivals) : REFUSED;
    if (state.onConflict === 'refuse') {
      journal.find(busy.finding);
      return REFUSED;
    }
    // Under `replace`, it is ending, and can no longer hand over.
    await unlock(board);
    await awaitRival(board, busy);
  }
}

async function reserve(board: Board, { scopes }: Preflight, lookOnly: boolean): Promise<Placed[]> {
  const { state, journal } = board;
  const home = clusterOf(workflowInfo().taskQueue);
  const rivals = new Map<string, Placed>();
  journal.doing('lock', 'Locking its name, and the objects that it writes.');
  for (const cluster of [...scopes.keys()].sort()) {
    const here = scopes.get(cluster) ?? [];
    if (lookOnly && here.length === 0) continue;
    const homes = [
      ...new Set(board.units().flatMap((unit) => (unit.cluster === cluster ? (unit.namespace ?? []) : []))),
    ];
    const bare = homes.filter((namespace) => !here.some((scope) => scope.namespace === namespace));
    const task = {
      workflow: board.ref,
      name: state.name,
      digest: state.digest,
      homes,
      scopes: [...here, ...bare.map((namespace) => ({ namespace, objects: [] }))],
      replaces: state.onConflict === 'replace',
      lookOnly,
      usualId: cluster === home ? usualId('pipeline', home, null, state.name) : undefined,
    };
    if (!lookOnly)
      state.reserved = { ...state.reserved, [cluster]: task.scopes.flatMap(({ namespace }) => namespace ?? []) };
    const reserved = await call(
      journal,
      'reserve',
      `lock the pipeline's name and objects on ${cluster}`,
      task,
      cluster,
    );
    journal.find(...reserved.findings);
    for (const rival of reserved.rivals) rivals.set(rival.owner.firstRunId, { ...rival, cluster });
    if (reserved.rivals.some(({ action }) => action === 'busy')) break;
  }
  return [...rivals.values()];
}

/** A held run may have been retried since it was seen. Once anything is inherited, it is too late to refuse. */
async function succeed(board: Board, rivals: Placed[]): Promise<Conclusion | undefined> {
  const { state, journal, steering } = board;
  for (const rival of rivals) {
    while (!(await askToHandOver(board, rival, rival.cluster))) {
      if (state.onConflict === 'refuse' && !state.stages.some(({ inherited }) => inherited)) {
        journal.find(rival.finding);
        return REFUSED;
      }
      await awaitRival(board, { ...rival, until: 'ended' });
      if (steering.aborted) return undefined;
    }
  }
  return undefined;
}

async function awaitRival({ journal, steering }: Board, { cluster, ...rival }: Placed): Promise<void> {
  journal.doing('lock', `Waiting for the lock. ${rival.finding.message}`);
  await unless(
    () => steering.aborted,
    () => call(journal, 'awaitRival', 'wait for the lock', rival, cluster),
  );
}

/** A reservation that is left blocks nobody once this run has ended. */
export async function unlock({ state, journal, ref }: Board, heir?: Board['ref']): Promise<void> {
  const release = async ([cluster, namespaces]: [string, string[]]): Promise<void> => {
    const task = { workflow: ref, namespaces, heir };
    await call(journal, 'unreserve', `${heir ? 'hand on' : 'delete'} the lock on ${cluster}`, task, cluster).catch(
      (thrown: unknown) => {
        const evidence = asStop(thrown).findings.map(({ message }) => message);
        journal.find(
          warning('NotUndone', `Its lock is left on ${cluster}.`, 'The next pipeline there removes it.', evidence),
        );
      },
    );
  };
  await Promise.all(Object.entries(state.reserved ?? {}).map(release));
  state.reserved = undefined;
}
