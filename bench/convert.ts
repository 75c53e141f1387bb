import { spawnSync } from 'node:child_process';
import { writeYaml } from '../src/manifests/yaml-schema.js';
import { ROLLWARD } from '../src/sandbox/command.js';
import type { Row } from './figures.js';

const MEGABYTE = 1024 * 1024;
const CONVERT = [ROLLWARD, 'convert', '-f', '-'];
const REWRITE = [
  '-e',
  "const y = require('js-yaml'); fs.writeFileSync(1, y.dump(y.load(fs.readFileSync(0, 'utf8')), { noRefs: true }))",
];
const PEER = 'js-yaml, only reading and writing it';
export const REPORT_PEAK = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, String(process.resourceUsage().maxRSS)));`;

function oldExport(index: number) {
  const app = `app-${index}`;
  const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app } } };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
  const env = ['A', 'B', 'C'].map((name) => ({ name, value: 'yes' }));
  return {
    apiVersion: 'extensions/v1beta1',
    kind: 'Deployment',
    metadata: { name: app, resourceVersion: '1' },
    spec: {
      replicas: 2,
      template: {
        metadata: {
          labels: { app },
          annotations: { 'scheduler.alpha.kubernetes.io/affinity': JSON.stringify(affinity) },
        },
        spec: { containers: [{ name: 'app', image: 'web:v1', env, ports: [{ containerPort: 80 }] }] },
      },
    },
    status: { replicas: 2 },
  };
}

/** The hard case: one document, in which every object needs converting. */
function listOf(megabytes: number) {
  const list = (length: number) =>
    writeYaml([{ apiVersion: 'v1', kind: 'List', items: Array.from({ length }, (_, index) => oldExport(index)) }]);
  return list(Math.ceil((megabytes * MEGABYTE) / (list(100).length / 100)));
}

function measure(args: string[], input: string) {
  const started = performance.now();
  const { status, output } = spawnSync(process.execPath, ['--import', REPORT_PEAK, ...args], {
    input,
    stdio: ['pipe', 'ignore', 'ignore', 'pipe'],
  });
  if (status !== 0) throw new Error(`node ${args.join(' ')} ended with ${status}`);
  return { s: (performance.now() - started) / 1000, MB: Number(String(output[3])) / 1024 };
}

type Job = [args: string[], input: string];

function inTurns(runs: number, unit: 's' | 'MB', ours: Job, theirs: Job) {
  const pairs = Array.from({ length: runs }, () => [measure(...ours)[unit], measure(...theirs)[unit]] as const);
  return { unit, ours: pairs.map(([figure]) => figure), theirs: pairs.map(([, figure]) => figure) };
}

export function convertTime(runs: number): Row {
  const file = listOf(5);
  const figures = inTurns(runs, 's', [CONVERT, file], [REWRITE, file]);
  return { work: 'Converting a 5 MB file', peer: PEER, ...figures, limit: { median: 5 } };
}

export function convertMemory(runs: number): Row {
  const file = listOf(5);
  const figures = inTurns(runs, 'MB', [CONVERT, file], [REWRITE, file]);
  return { work: 'Peak memory for that file', peer: PEER, ...figures, limit: { worst: 500 } };
}

export function convertGrowth(runs: number): Row {
  const figures = inTurns(runs, 's', [CONVERT, listOf(5)], [CONVERT, listOf(0.5)]);
  return { work: 'Converting ten times as much', peer: '0.5 MB', ...figures, limit: { ratio: 10 } };
}
