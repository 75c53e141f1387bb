import type { Review as Reviewed } from '../../activities/pipeline/review.js';
import { warning } from '../../model/findings.js';
import { beyondUndo } from '../../pipeline/ordering.js';
import type { Instance } from '../../pipeline/stored.js';
import { asWarnings } from '../shared/stops.js';
import { type PipelineRun, report } from './context.js';
import type { Undo } from './undo.js';

/** A finished workload that cannot start with the configuration as it is now, and why. */
type Unfit = [Instance, string];

/**
 * A rollback puts its configuration back while the pipeline only holds. This takes back the finished workloads that
 * need the new one, and notes what has to be applied again before the pipeline goes on.
 */
export function reviewing(run: PipelineRun, undo: Undo): { start(): void } {
  const { state, tasks, journal, call } = run;
  let underWay = false;

  /** A running stage may yet finish with the old configuration, or put more of it back, so it is waited for. */
  function start(): void {
    if (underWay || !state.isIdle) return;
    underWay = true;
    tasks.spawn(async () => {
      const clusters = new Set(state.instances().flatMap(({ cluster, changed }) => (changed ? [cluster] : [])));
      const unfit = (await Promise.all([...clusters].map((cluster) => lookAt(cluster)))).flat();
      underWay = false;
      if (state.isStopping) return;
      // One at a time, the latest first, since each puts more configuration back.
      const [latest] = unfit.sort(([a], [b]) => (b.finishedAt ?? 0) - (a.finishedAt ?? 0));
      if (!latest) return state.reviewed();
      const [instance, why] = latest;
      report(run, instance, [warning('Restored', `It goes back too: ${why}.`, 'A retry or a skip rolls it again.')]);
      undo.start(instance);
    });
  }

  async function lookAt(cluster: string): Promise<Unfit[]> {
    const staying = beyondUndo(state.stored.stages);
    const here = state.instances().filter((each) => each.cluster === cluster);
    const applies = here.filter((each) => state.specOf(each).type === 'apply');
    const canGoBack = (each: Instance): boolean =>
      each.state === 'done' && !each.stays && !staying.has(state.specOf(each).name) && state.isLatest(each);
    const workloads = here.filter((each) => each.changed && !applies.includes(each) && canGoBack(each));
    const task = {
      configs: state.configsOn(cluster),
      workloads: workloads.flatMap(({ effects }) => effects.slice(-1)),
    };
    if (task.configs.length === 0) return [];

    let reviewed: Reviewed;
    try {
      reviewed = await call('reviewConfig', `see which configuration has gone back on ${cluster}`, task, cluster);
    } catch (thrown) {
      journal.find(...asWarnings(thrown));
      return [];
    }
    const own = applies.filter((each) => !state.isInherited(each) && each.tries > 0 && each.state !== 'skipped');
    for (const { key, objects } of reviewed.restored) {
      const writer = own.find(({ effects }) => effects.some((effect) => effect.key === key));
      // What an inherited stage wrote, one of this run's may have found unchanged.
      for (const instance of writer ? [writer] : own.filter((each) => each.state === 'done'))
        state.restored(instance, objects);
    }
    return reviewed.unfit.flatMap(({ key, reason }) =>
      workloads.filter(({ effects }) => effects.at(-1)?.key === key).map((each): Unfit => [each, reason]),
    );
  }

  return { start };
}
