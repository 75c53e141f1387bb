// Usage: npm run bench -- [--runs N] [ROW...]
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { convertGrowth, convertMemory, convertTime } from './convert.js';
import { badVersion } from './bad-version.js';
import { formatRow, HEADER, type Row } from './figures.js';
import { help, idleWorker } from './footprint.js';
import { gate } from './gate.js';
import { history } from './history.js';
import { kill } from './kill.js';
import { type Lab, openLab } from './lab.js';
import { pace } from './pace.js';
import { pipeline } from './pipeline.js';
import { plan } from './plan.js';
import { schedulerFiles } from './scheduler.js';

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '5' } },
  allowPositionals: true,
});
const runs = Number(values.runs);
let lab: Lab | undefined;
const cluster = async () => (lab ??= await openLab());

const ROWS: Record<string, () => Row | Promise<Row | Row[]>> = {
  help,
  plan: () => plan(runs),
  convert: () => convertTime(runs),
  'convert-memory': () => convertMemory(runs),
  'convert-growth': () => convertGrowth(runs),
  'scheduler-files': () => schedulerFiles(runs),
  history: () => history(runs),
  idle: async () => idleWorker(await cluster()),
  small: async () => pace(await cluster(), runs, { replicas: 10, surge: 1, unavailable: 0, readyIn: '1s', ratio: 1.1 }),
  gate: async () => gate(await cluster(), runs),
  pipeline: async () => pipeline(await cluster()),
  kill: async () => kill(await cluster()),
  image: async () => badVersion(await cluster(), runs, 'missing', 'ImagePull'),
  crash: async () => badVersion(await cluster(), runs, 'crash', 'CrashLoop'),
  'late-crash': async () => badVersion(await cluster(), runs, 'crash-after-3s', 'CrashLoop'),
  large: async () =>
    pace(await cluster(), runs, { replicas: 100, surge: 25, unavailable: 25, readyIn: '2s', ratio: 1.2 }),
};

const chosen = positionals.length > 0 ? positionals : Object.keys(ROWS);
if (!(runs >= 1) || chosen.some((name) => !(name in ROWS)))
  throw new Error(`Give --runs 1 or more, and rows from: ${Object.keys(ROWS).join(', ')}`);

console.log(
  `Node ${process.version}, ${availableParallelism()} cores. Kubelets are simulated. Medians, with ranges.\n\n${HEADER}`,
);
try {
  for (const name of chosen) console.log([await ROWS[name]!()].flat().map(formatRow).join('\n'));
} finally {
  await lab?.close();
}
process.exit();
