// Usage: npm run bench -- [--runs N] [--app FILE] [ROW...]
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { badVersion } from './bad-version.js';
import { convertGrowth, convertMemory, convertTime } from './convert.js';
import { formatCosts, formatRow, HEADER, type Row } from './figures.js';
import { help, idleWorker } from './footprint.js';
import { gate } from './gate.js';
import { manyPods, manyRollouts, readsWhileWaiting } from './growth.js';
import { history } from './history.js';
import { kill } from './kill.js';
import { type Lab, openLab } from './lab.js';
import { pace, type Work } from './pace.js';
import { people } from './people.js';
import { pipeline } from './pipeline.js';
import { plan } from './plan.js';
import { preflightMemory } from './preflight-memory.js';
import { crashingRelease, releaseGrowth, sameRelease, shipping } from './release.js';
import { schedulerFiles } from './scheduler.js';
import { controllerSides } from './sides.js';
import { draining } from './traffic.js';

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '5' }, app: { type: 'string' } },
  allowPositionals: true,
});
const runs = Number(values.runs);
/** Of the rows in which one run takes minutes. */
const LONG_RUNS = 2;
let lab: Lab | undefined;
const cluster = async () => (lab ??= await openLab());

const TEN = { replicas: 10, surge: 1, unavailable: 0, readyIn: '1s', aim: 1 };
const HUNDRED = { replicas: 100, surge: 25, unavailable: 25, readyIn: '2s', ratio: 1.1, aim: 1 };
const paced = (work: Work) => async () => pace(await cluster(), runs, work);

async function withLimitRaised() {
  await lab?.close();
  lab = undefined;
  const raised = await openLab(500);
  const title = 'The same, with 500 requests a second';
  return pace(raised, runs, { ...HUNDRED, title }).finally(() => raised.close());
}

const ROWS: Record<string, () => Row | Promise<Row | Row[]>> = {
  small: paced({ ...TEN, title: '10 pods, +1/-0, ready in 1 s', ratio: 1.05 }),
  quick: paced({ ...TEN, title: '10 pods, +1/-0, ready in 50 ms', readyIn: '50ms', ratio: 1.1 }),
  rc: paced({ ...TEN, title: '10 pods of a ReplicationController', sides: controllerSides, ratio: 0.75, aim: 0.65 }),
  large: paced({ ...HUNDRED, title: '100 pods, +25/-25, ready in 2 s' }),
  raised: withLimitRaised,
  'many-rollouts': async () => manyRollouts(await cluster(), Math.min(runs, LONG_RUNS)),
  'many-pods': async () => manyPods(await cluster(), Math.min(runs, LONG_RUNS)),
  waiting: async () => readsWhileWaiting(await cluster()),
  help,
  plan: () => plan(runs),
  'preflight-memory': async () => preflightMemory(await cluster(), runs),
  convert: () => convertTime(runs),
  'convert-memory': () => convertMemory(runs),
  'convert-growth': () => convertGrowth(runs),
  'scheduler-files': () => schedulerFiles(runs),
  history: () => history(runs),
  people: () => people(runs),
  idle: async () => idleWorker(await cluster()),
  gate: async () => gate(await cluster(), runs),
  pipeline: async () => pipeline(await cluster()),
  release: async () => shipping(await cluster(), runs, values.app),
  'release-again': async () => sameRelease(await cluster(), runs, values.app),
  'release-crash': async () => crashingRelease(await cluster(), values.app),
  'release-growth': async () => releaseGrowth(await cluster()),
  drain: async () => draining(await cluster(), runs),
  kill: async () => kill(await cluster()),
  image: async () => badVersion(await cluster(), runs, 'missing', 'ImagePull'),
  crash: async () => badVersion(await cluster(), runs, 'crash', 'CrashLoop'),
  'late-crash': async () => badVersion(await cluster(), runs, 'crash-after-3s', 'CrashLoop'),
};

const chosen = positionals.length > 0 ? positionals : Object.keys(ROWS);
if (!(runs >= 1) || chosen.some((name) => !(name in ROWS)))
  throw new Error(`Give --runs 1 or more, and rows from: ${Object.keys(ROWS).join(', ')}`);

console.log(
  `Node ${process.version}, ${availableParallelism()} cores. Kubelets are simulated. Medians, with ranges.\n\n${HEADER}`,
);
try {
  const all: Row[] = [];
  for (const name of chosen) {
    const rows = [await ROWS[name]!()].flat();
    console.log(rows.map(formatRow).join('\n'));
    all.push(...rows);
  }
  console.log(formatCosts(all));
} finally {
  await lab?.close();
}
process.exit();
