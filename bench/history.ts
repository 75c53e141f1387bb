import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROLLWARD, startWorkerProcess } from '../src/sandbox/command.js';
import { resetterOf } from '../test/support/reset.js';
import { REPORT_PEAK } from './convert.js';
import type { Row } from './figures.js';
import { createDeployment, nextImage } from './fleet.js';
import { type Lab, openLab } from './lab.js';

const TARGETS = 40;
const RUNS_EACH = 50;
const RUNS = TARGETS * RUNS_EACH;
const LANES = 4;
const FETCH_ALL = `
  const { Client, Connection } = require('@temporalio/client');
  Connection.connect({ address: process.env.TEMPORAL_ADDRESS }).then(async (connection) => {
    for await (const _ of new Client({ connection }).workflow.list().intoHistories({ concurrency: 8 }));
    process.exit();
  });`;
const FETCH_PEER = "Temporal's SDK, only fetching the histories";

/** One real rollout of each target. A reset to its last task then gives a new run with the whole history, cheaply. */
async function recordRuns(lab: Lab) {
  const worker = await startWorkerProcess(lab.env);
  const targets: string[] = [];
  const record = async () => {
    const { path, target } = await createDeployment(lab, { replicas: 3, surge: 1, unavailable: 0, readyIn: '50ms' });
    targets.push(target);
    const input = { target, image: nextImage('50ms'), actor: 'ada', reason: 'The weekly release' };
    const options = { workflowId: `bench/${target}`, taskQueue: 'rollward', args: [input] };
    const first = await lab.client.workflow.start('rollout', options);
    await first.result();
    await lab.api.call({ method: 'DELETE', path });
    const reset = await resetterOf(lab.client, first.workflowId, first.firstExecutionRunId);
    for (let run = 1; run < RUNS_EACH; run++)
      await lab.client.workflow.getHandle(first.workflowId, await reset()).result();
  };
  const lane = async () => {
    for (let done = 0; done < TARGETS / LANES; done++) await record();
  };
  await Promise.all(Array.from({ length: LANES }, lane));
  await worker.kill();
  await lab.quiet();
  return targets;
}

function measureHistory(lab: Pick<Lab, 'env' | 'folder' | 'temporal'>, target: string, runs: number): Row[] {
  const measure = (program: string, args: string[]) => {
    const started = performance.now();
    const { status, output } = spawnSync(program, args, {
      env: lab.env,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      maxBuffer: Infinity,
    });
    const s = (performance.now() - started) / 1000;
    if (status !== 0) throw new Error(`${args.join(' ')} ended with ${status}: ${String(output[2])}`);
    return { s, MB: Number(String(output[3])) / 1024, json: JSON.parse(String(output[1]) || 'null') };
  };
  const node = (...args: string[]) => measure(process.execPath, ['--import', REPORT_PEAK, ...args]);
  const rounds = Array.from({ length: runs }, () => {
    const archive = mkdtempSync(join(lab.folder, 'archive-'));
    const round = {
      newest: node(ROLLWARD, 'history', target, '--limit', '20', '-o', 'json'),
      listed: measure(lab.temporal, ['workflow', 'list', '-o', 'json']),
      first: node(ROLLWARD, 'history', 'export', '--to', archive, '-o', 'json'),
      second: node(ROLLWARD, 'history', 'export', '--to', archive, '-o', 'json'),
      fetched: node('-e', FETCH_ALL),
    };
    rmSync(archive, { recursive: true });
    if (round.newest.json.length !== 20 || round.first.json.records !== RUNS)
      throw new Error(`It listed ${round.newest.json.length} records, and exported ${round.first.json.records}.`);
    return round;
  });

  type Job = keyof (typeof rounds)[number];
  const compare = (unit: Row['unit'], ours: Job, theirs: Job) => {
    const of = (job: Job) => rounds.map((round) => (unit === 'histories' ? round[job].json.fetched : round[job][unit]));
    return { unit, ours: of(ours), theirs: of(theirs) };
  };
  return [
    {
      work: '`history`: newest 20 of a target, in 2,000 runs',
      peer: '`temporal workflow list`, with no histories',
      ...compare('s', 'newest', 'listed'),
      limit: { median: 2 },
    },
    { work: 'Exporting 2,000 runs', peer: FETCH_PEER, ...compare('s', 'first', 'fetched'), limit: { worst: 60 } },
    {
      work: 'Peak memory for that export',
      peer: FETCH_PEER,
      ...compare('MB', 'first', 'fetched'),
      limit: { worst: 300 },
    },
    {
      work: 'Fetched by a second export',
      peer: 'the first',
      ...compare('histories', 'second', 'first'),
      limit: { worst: 0 },
    },
  ];
}

/** In a lab of its own, so that these are the only runs. */
export async function history(runs: number): Promise<Row[]> {
  const lab = await openLab();
  try {
    return measureHistory(lab, (await recordRuns(lab))[0]!, runs);
  } finally {
    await lab.close();
  }
}
