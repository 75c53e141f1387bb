import type { Review as Reviewed } from '../../activities/pipeline/review.js';
import { type Finding, warning } from '../../model/findings.js';
import { beyondUndo } from '../../pipeline/ordering.js';
import { call } from '../shared/calls.js';
import { asStop } from '../shared/stops.js';
import type { Board, Unit } from './board.js';
import type { Undo } from './undo.js';

/**
 * A rollback puts its configuration back while the pipeline only holds. This takes back the finished workloads that
 * need the new one, and notes what has to be applied again before the pipeline goes on.
 */
export class Review {
  readonly #board: Board;
  readonly #undo: Undo;
  #underWay = false;

  constructor(board: Board, undo: Undo) {
    this.#board = board;
    this.#undo = undo;
  }

  /** A running stage may yet finish with the old configuration, or put more of it back, so it is waited for. */
  advance(): void {
    const board = this.#board;
    if (this.#underWay || board.units('running', 'undoing').length > 0) return;
    this.#underWay = true;
    board.spawn(async () => {
      const clusters = new Set(board.units().flatMap(({ cluster, changed }) => (changed ? [cluster] : [])));
      const unfit = (await Promise.all([...clusters].map((cluster) => this.#lookAt(cluster)))).flat();
      this.#underWay = false;
      if (board.state.undoing || board.state.successor) return;
      // One at a time, the latest first, since each puts more configuration back.
      const [latest] = unfit.sort(([a], [b]) => (b.finishedAt ?? 0) - (a.finishedAt ?? 0));
      if (latest) {
        const [unit, reason] = latest;
        board.report(unit, [warning('Restored', `It goes back too: ${reason}.`, 'A retry or a skip rolls it again.')]);
        this.#undo.start(unit);
      } else board.state.unreviewed = false;
    });
  }

  async #lookAt(cluster: string): Promise<[Unit, string][]> {
    const board = this.#board;
    const staying = beyondUndo(board.state.stages);
    const here = board.units().filter((unit) => unit.cluster === cluster);
    const applies = here.filter((unit) => board.stageOf(unit).spec.type === 'apply');
    const canGoBack = (unit: Unit): boolean =>
      unit.state === 'done' && !unit.stays && !staying.has(board.stageOf(unit).spec.name) && board.isLatest(unit);
    const workloads = here.filter((unit) => unit.changed && !applies.includes(unit) && canGoBack(unit));
    const task = {
      configs: board.configsOn(cluster),
      workloads: workloads.flatMap(({ effects }) => effects.slice(-1)),
    };
    if (task.configs.length === 0) return [];

    let reviewed: Reviewed;
    try {
      reviewed = await call(
        board.journal,
        'reviewConfig',
        `see which configuration has gone back on ${cluster}`,
        task,
        cluster,
      );
    } catch (thrown) {
      board.journal.find(...asStop(thrown).findings.map((finding): Finding => ({ ...finding, severity: 'warning' })));
      return [];
    }
    const own = applies.filter((unit) => !board.isInherited(unit) && unit.tries > 0 && unit.state !== 'skipped');
    for (const { key, objects } of reviewed.restored) {
      const writer = own.find(({ effects }) => effects.some((effect) => effect.key === key));
      // What an inherited stage wrote, one of this run's may have found unchanged.
      for (const unit of writer ? [writer] : own.filter(({ state }) => state === 'done'))
        unit.again = [...new Set([...(unit.again ?? []), ...objects])];
    }
    return reviewed.unfit.flatMap(({ key, reason }) =>
      workloads.filter(({ effects }) => effects.at(-1)?.key === key).map((unit): [Unit, string] => [unit, reason]),
    );
  }
}
