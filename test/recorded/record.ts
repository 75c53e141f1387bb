// Usage: npm run record -- NAME
// Runs each workflow on a sandbox, and keeps what it stored in test/recorded/NAME. Later code must open all of it.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { parse } from 'yaml';
import { eventToJson } from '../../src/cli/history-json.js';
import type { Status } from '../../src/model/result.js';
import { environmentFor, ROLLWARD, startWorkerProcess } from '../../src/sandbox/command.js';
import { startSandbox } from '../../src/sandbox/sandbox.js';
import { startTemporal } from '../../src/sandbox/temporal-server.js';
import { eventually } from '../support/eventually.js';

const [name] = process.argv.slice(2);
const folder = join('test/recorded', name ?? '');
if (!name || existsSync(folder)) throw new Error('Give a new name. A recording is never replaced once it is released.');
mkdirSync(folder, { recursive: true });

const sandbox = await startSandbox({ version: '1.23', requestsPerSecond: 500 });
const temporal = await startTemporal({ database: join(sandbox.folder, 'temporal.db') });
// Histories hold the host's name and stack traces, which have no place in a repository.
const anonymous =
  "import os from 'node:os';import m from 'node:module';os.hostname=()=>'recorder';m.syncBuiltinESMExports()";
const NODE_OPTIONS = `--stack-trace-limit=0 --import=data:text/javascript,${encodeURIComponent(anonymous)}`;
const env = { ...environmentFor(sandbox.kubeconfig, temporal.address), NODE_OPTIONS };
const worker = await startWorkerProcess(env);
const client = new Client({
  connection: await Connection.connect({ address: temporal.address }),
  identity: 'recorder',
});
const run = async (program: string, args: string[]) => (await promisify(execFile)(program, args, { env })).stdout;
const kubectl = (...args: string[]) => run(sandbox.kubectl, args);

const start = (type: string, workflowId: string, input: object) =>
  client.workflow.start(type, { workflowId, taskQueue: 'rollward', args: [input] });
const atGate = (id: string) =>
  eventually(
    'the gate waits',
    async () => (await client.workflow.getHandle(id).query<Status>('status')).waitingFor === 'approval',
  );
const example = (file: string) => parse(readFileSync(`examples/${file}`, 'utf8')) as { stages: object[] };
const target = 'deployment/web';

await kubectl('apply', '-f', 'examples/web.yaml', '-f', 'examples/scheduler.yaml');
await kubectl('create', 'service', 'clusterip', 'web', '--tcp=80');
await kubectl('rollout', 'status', target);
await kubectl('rollout', 'status', 'deployment/my-scheduler', '-n', 'kube-system');

const hooks = { pre: { command: ['true'] } };
const checks = [{ name: 'smoke', job: { command: ['true'] } }];
const blueGreen = { activeService: 'web', keepOld: '1s' };
await (await start('rollout', 'blue-green', { target, image: 'web:v2', hooks, checks, blueGreen })).result();
await (await start('rollout', 'refused', { target, imgae: 'web:v3' })).result().catch(() => undefined);

const pipeline = example('pipeline.yaml');
const bad = { target, image: 'web:bad-never-ready', progressDeadline: '5s' };
pipeline.stages.push({ name: 'bad', needs: ['scheduler'], rollout: bad });
const undone = await start('pipeline', 'pipeline', pipeline);
await atGate('pipeline');
await undone.signal('approve', { actor: 'on-call' });
await undone.result().catch(() => undefined);

const open = await start('rollout', 'at-gate', example('canary.yaml'));
await atGate('at-gate');
const { events } = await open.fetchHistory();
writeFileSync(join(folder, 'open.json'), JSON.stringify({ workflowId: 'at-gate', events: events?.map(eventToJson) }));
writeFileSync(join(folder, 'cluster.json'), await kubectl('get', 'leases,deployments,replicasets,pods', '-o', 'json'));

// The list of runs trails their end.
await sleep(3000);
await run(process.execPath, [ROLLWARD, 'history', 'export', '--to', join(folder, 'archive')]);
rmSync(join(folder, 'archive/tmp'), { recursive: true, force: true });
await worker.kill();
await temporal.stop();
await sandbox.stop();
process.exit();
