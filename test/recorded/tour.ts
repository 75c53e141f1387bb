import { execFile } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { eventToJson } from '../../src/client/shared/history-json.js';
import type { Status } from '../../src/model/result.js';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { eventually } from '../support/eventually.js';
import type { Studio } from './studio.js';

export async function runIn({ env }: Studio, program: string, args: string[]) {
  return (await promisify(execFile)(program, args, { env })).stdout;
}

/** Runs each workflow once, and exports an archive. That takes every run, so this comes before any scenario. */
export async function recordTour(studio: Studio, folder: string) {
  const client = studio.clientWith();
  const kubectl = (...args: string[]) => runIn(studio, studio.sandbox.kubectl, args);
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
  writeFileSync(
    join(folder, 'cluster.json'),
    await kubectl('get', 'leases,deployments,replicasets,pods', '-o', 'json'),
  );

  // The list of runs trails their end.
  await sleep(3000);
  await runIn(studio, process.execPath, [ROLLWARD, 'history', 'export', '--to', join(folder, 'archive')]);
  rmSync(join(folder, 'archive/tmp'), { recursive: true, force: true });
}
