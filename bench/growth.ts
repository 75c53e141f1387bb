import { setTimeout as sleep } from 'node:timers/promises';
import type { Row } from './figures.js';
import { clear } from './fleet.js';
import type { Lab } from './lab.js';
import { paceRow, secondsOf, type Work } from './pace.js';
import { deploymentSides } from './sides.js';
import { startTappedWorker } from './tapped-worker.js';
import { race, type Trial, trial } from './trial.js';

/** Longer than a watch outlives its last reader. */
const REST_MS = 75_000;

const of = (trials: Trial[], figure: keyof Trial['workers'][number], per = 1) =>
  trials.map(({ workers }) => workers[0]![figure] / per);

/** A fresh worker for each size, so that its peak is that size's own. */
async function measure(lab: Lab, runs: number, work: Work) {
  const terms = { ...work, ...(await deploymentSides(lab, work.count ?? 1, work)), count: work.count ?? 1 };
  const worker = await startTappedWorker(lab);
  const trials = await race(lab, runs, { ...terms, workers: [worker] });
  return { ...trials, terms, worker, row: paceRow(work, terms.peer, trials) };
}

async function measureAndClear(lab: Lab, runs: number, work: Work) {
  const measured = await measure(lab, runs, work);
  await measured.worker.kill();
  await clear(lab);
  return measured;
}

export async function manyRollouts(lab: Lab, runs: number): Promise<Row[]> {
  const crowd = (count: number, title = `${count} rollouts of 3 pods at once, one worker`): Work => ({
    ...{ title, count, replicas: 3, surge: 1, unavailable: 0, readyIn: '1s' },
    ...{ ratio: 1.1, aim: 0.85 },
  });
  const few = await measure(lab, runs, crowd(20));
  await sleep(REST_MS);
  const level = await few.worker.read();
  const workers = [few.worker, await startTappedWorker(lab)];
  const shared = await trial(lab, { ...few.terms, workers }, few.terms.ours);
  await Promise.all(workers.map((worker) => worker.kill()));
  await clear(lab);

  const many = await measure(lab, runs, crowd(200));
  await sleep(REST_MS);
  const rested = await many.worker.read();
  await many.worker.kill();
  await clear(lab);
  const [less, more] = shared.workers.map(({ writes }) => writes).sort((a, b) => a - b);

  const peer = 'with 20';
  const grown = (work: string, unit: Row['unit'], figure: Parameters<typeof of>[1], limit: Row['limit']): Row => ({
    ...{ work, unit, peer, limit },
    ...{ ours: of(many.ours, figure), theirs: of(few.ours, figure) },
  });
  return [
    few.row,
    many.row,
    grown('Peak memory with 200', 'MB', 'peakMegabytes', { worst: 600 }),
    grown('Open watches with 200', 'watches', 'watches', { ratio: 1 }),
    {
      ...grown('API reads for each of 200', 'requests', 'reads', { ratio: 1.1 }),
      ...{ ours: of(many.ours, 'reads', 200), theirs: of(few.ours, 'reads', 20) },
    },
    {
      work: 'Memory 75 s after 200',
      unit: 'MB',
      ours: [rested.megabytes],
      peer: 'after 20',
      theirs: [level.megabytes],
      limit: { ratio: 1.25 },
    },
    {
      work: 'Its JavaScript heap',
      unit: 'MB',
      ours: [rested.heapMegabytes],
      peer: 'after 20',
      theirs: [level.heapMegabytes],
      limit: { ratio: 1.25 },
    },
    paceRow(crowd(20, '20 rollouts, two workers'), few.terms.peer, { ours: [shared], theirs: few.theirs }),
    {
      work: "The busier worker's writes",
      unit: 'requests',
      ours: [more!],
      peer: "the other's",
      theirs: [less!],
      limit: { ratio: 1.5 },
    },
  ];
}

export async function manyPods(lab: Lab, runs: number): Promise<Row[]> {
  const sized = (replicas: number): Work => ({
    title: `${replicas.toLocaleString('en')} pods, +${replicas / 4}/-${replicas / 4}, ready in 2 s`,
    ...{ replicas, surge: replicas / 4, unavailable: replicas / 4, readyIn: '2s', ratio: 1.1, aim: 1 },
  });
  const few = await measureAndClear(lab, runs, sized(100));
  const many = await measureAndClear(lab, runs, sized(1000));
  const peer = 'with 100';
  return [
    many.row,
    {
      work: 'Its time',
      unit: 's',
      ours: secondsOf(many.ours),
      peer,
      theirs: secondsOf(few.ours),
      limit: { ratio: 12 },
    },
    {
      work: 'Its peak memory',
      unit: 'MB',
      ours: of(many.ours, 'peakMegabytes'),
      peer,
      theirs: of(few.ours, 'peakMegabytes'),
      limit: { worst: 600 },
    },
  ];
}

/** The same rollout, with pods that take ten times as long. */
export async function readsWhileWaiting(lab: Lab): Promise<Row> {
  const shape = { replicas: 3, surge: 1, unavailable: 0, count: 1 };
  const { ours } = await deploymentSides(lab, 1, { ...shape, readyIn: '50ms' });
  const worker = await startTappedWorker(lab);
  const readsWith = async (readyIn: string) =>
    of([await trial(lab, { ...shape, readyIn, workers: [worker] }, ours)], 'reads');
  // The first also lists for the watches, and asks about permissions.
  await readsWith('50ms');
  const [brief, long] = [await readsWith('1s'), await readsWith('10s')];
  await worker.kill();
  await clear(lab);
  const work = 'API reads, 3 pods ready in 10 s';
  return { work, unit: 'requests', ours: long, peer: 'in 1 s', theirs: brief, limit: { ratio: 1.1 } };
}
