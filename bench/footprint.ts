import { execFileSync, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROLLWARD, startWorkerProcess } from '../src/sandbox/command.js';
import type { Row } from './figures.js';
import type { Lab } from './lab.js';

const residentMegabytes = (pid?: number) =>
  Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)]).toString()) / 1024;

export async function idleWorker(lab: Lab): Promise<Row> {
  const worker = await startWorkerProcess(lab.env);
  const node = spawn(process.execPath, ['-e', 'setTimeout(() => {}, 20000)']);
  await sleep(10_000);
  const [ours, theirs] = [[residentMegabytes(worker.process.pid)], [residentMegabytes(node.pid)]];
  node.kill();
  await worker.kill();
  return { work: 'An idle worker', unit: 'MB', ours, peer: 'an idle Node', theirs, limit: { worst: 300 } };
}

function timed(program: string, args: string[]) {
  const started = performance.now();
  execFileSync(program, args, { stdio: 'ignore' });
  return (performance.now() - started) / 1000;
}

export function help(): Row {
  const runs = Array.from(
    { length: 15 },
    () => [timed(process.execPath, [ROLLWARD, '--help']), timed(process.execPath, ['-e', ''])] as const,
  );
  const [ours, theirs] = [runs.map(([time]) => time), runs.map(([, time]) => time)];
  return { work: '`rollward --help`', unit: 's', ours, peer: 'starting Node', theirs, limit: { median: 0.3 } };
}
