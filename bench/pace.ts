import { sum } from '../src/model/json.js';
import { type Cost, median, type Row } from './figures.js';
import { clear, type Shape } from './fleet.js';
import type { Lab } from './lab.js';
import { deploymentSides } from './sides.js';
import { startTappedWorker } from './tapped-worker.js';
import { race, type Trial } from './trial.js';

export interface Work extends Shape {
  title: string;
  /** How many workloads roll at once. */
  count?: number;
  sides?: typeof deploymentSides;
  ratio: number;
  aim: number;
}

export const secondsOf = (trials: Trial[]) => trials.map(({ seconds }) => seconds);

/** Rolls the same workloads again and again, in turns by Rollward and by its peer. */
export async function pace(lab: Lab, runs: number, work: Work): Promise<Row> {
  const { count = 1, sides: prepare = deploymentSides } = work;
  const sides = await prepare(lab, count, work);
  const worker = await startTappedWorker(lab);
  const trials = await race(lab, runs, { ...work, ...sides, count, workers: [worker] });
  await worker.kill();
  await clear(lab);
  return paceRow(work, sides.peer, trials);
}

export function paceRow(work: Work, peer: string, { ours, theirs }: Record<'ours' | 'theirs', Trial[]>): Row {
  const each = (trials: Trial[], figure: (trial: Trial) => number) => median(trials.map(figure)) / (work.count ?? 1);
  const spent = (figure: keyof Trial['workers'][number]) =>
    each(ours, ({ workers }) => sum(workers.map((worker) => worker[figure])));
  const cost: Cost = {
    writes: spent('writes'),
    reads: spent('reads'),
    cpuSeconds: spent('cpuSeconds'),
    events: each(ours, ({ events }) => events),
    clusterWrites: [ours, theirs].map((trials) => each(trials, ({ clusterWrites }) => clusterWrites)),
    reactionMs: [ours, theirs].map((trials) => median(trials.flatMap(({ reactionsMs }) => reactionsMs))),
    busyPercent: [ours, theirs].map((trials) => 100 * median(trials.map(({ busy }) => busy))),
  };
  if (cost.writes === 0) throw new Error("The tap has seen none of the worker's requests.");
  const limit = { ratio: work.ratio, aim: work.aim };
  return { work: work.title, unit: 's', ours: secondsOf(ours), peer, theirs: secondsOf(theirs), limit, cost };
}
