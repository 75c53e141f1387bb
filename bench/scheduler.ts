import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { ROLLWARD } from '../src/sandbox/command.js';
import { findServers } from '../src/sandbox/releases.js';
import { loadOnBinary } from '../test/support/scheduler-binary.js';
import type { Row } from './figures.js';

const FILE = 'examples/scheduler-1.22.yaml';
const COMMANDS = { convert: ['--from', '1.22', '--to', '1.34'], inspect: ['--kubernetes', '1.22'] };

async function seconds(work: () => unknown) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export async function schedulerFiles(runs: number): Promise<Row[]> {
  await findServers('1.22');
  const config = parse(readFileSync(FILE, 'utf8'));
  const rows: Row[] = [];
  for (const [command, flags] of Object.entries(COMMANDS)) {
    const args = [ROLLWARD, 'scheduler', command, '-f', FILE, ...flags];
    const [ours, theirs]: [number[], number[]] = [[], []];
    while (ours.length < runs) {
      ours.push(await seconds(() => execFileSync(process.execPath, args, { stdio: 'ignore' })));
      theirs.push(await seconds(() => loadOnBinary('1.22', { config })));
    }
    const peer = '`kube-scheduler --write-config-to`';
    rows.push({ work: `\`scheduler ${command}\` of a file`, unit: 's', ours, peer, theirs, limit: { worst: 1 } });
  }
  return rows;
}
