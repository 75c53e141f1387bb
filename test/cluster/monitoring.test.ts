import { once } from 'node:events';
import { resolve } from 'node:path';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { eventually } from '../support/eventually.js';
import { linesOf, startWatchedWorker } from '../support/monitoring.js';
import { run } from '../support/programs.js';
import { startPrometheus } from '../support/prometheus.js';
import { answer } from '../support/proxy.js';
import { MISNAMED, manifestOf, V2 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

const WAITING = 'rollward_workflows_waiting';
const SECRET = 'hunter2';

test('the log and the metrics tell each thing once, and what waits is right on any worker', async ({
  world,
  expect,
}) => {
  // A task that timed out on a busy machine would be run, and logged, again.
  world.taskTimeoutMs = 30_000;
  const target = await world.workload('Deployment', { replicas: 1 });
  await world.deploy(manifestOf('Deployment', { name: 'api', labels: { app: 'api' }, replicas: 1 }));
  const first = await startWatchedWorker(world);
  const hooks = { pre: { command: ['true'], env: [{ name: 'PASSWORD', value: SECRET }] } };
  const gated = await world.start(
    { target, image: V2, hooks, steps: [{ approval: 'qa' }] },
    `${world.namespace}\n\u009b`,
  );
  const held = await world.start({ target: 'deployment/api', image: MISNAMED, onFailure: 'hold', force: true });
  const invalid = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web', labels: { key: `${SECRET}!` } } };
  await (await world.start({ manifests: [invalid] }, undefined, 'apply')).result();

  const waits = ['rollout approval false 1', 'rollout resume true 1'];
  const untilWaiting = (worker: typeof first, expected: string[]) =>
    expect.poll(() => worker.samples(WAITING), { timeout: 60_000, interval: 300 }).toEqual(expected);
  await untilWaiting(first, waits);
  expect(await first.samples('rollward_workflows_total')).toEqual(['apply refused 1']);

  // The second worker has run nothing of either rollout.
  const second = await startWatchedWorker(world);
  await untilWaiting(second, waits);
  first.process.kill('SIGTERM');
  await once(first.process, 'close');
  await held.handle.terminate();
  await untilWaiting(second, ['rollout approval false 1']);
  await gated.handle.signal('approve');
  expect((await gated.result()).outcome).toBe('succeeded');
  await untilWaiting(second, []);
  expect(await second.samples('rollward_workflows_total')).toEqual(['rollout succeeded 1']);

  const { workflowId } = gated.handle;
  const lines = linesOf(first, second).filter((line) => line.workflowId === workflowId && line.event !== 'sdk');
  const { runId } = await gated.result();
  for (const line of lines) expect(line).toMatchObject({ runId, target, namespace: world.namespace });
  expect(lines.filter(({ event }) => event === 'start')).toEqual([lines[0]]);
  expect(lines.filter(({ msg }) => msg.startsWith('Gate qa is waiting'))).toHaveLength(1);
  expect(lines).toContainEqual(expect.objectContaining({ event: 'wait', waitingFor: 'approval' }));
  expect(lines.at(-1)).toMatchObject({ event: 'outcome', outcome: 'succeeded' });
  expect(await second.samples('rollward_workflow_duration_seconds_sum')).toEqual([
    `rollout succeeded ${lines.at(-1).seconds}`,
  ]);
  expect(linesOf(first)).toContainEqual(
    expect.objectContaining({
      event: 'sdk',
      workflowId: held.handle.workflowId,
      target: 'deployment/api',
      namespace: world.namespace,
      causes: ['ImagePull'],
    }),
  );
  expect(first.log()).not.toContain('Workflow failed');
  expect(first.log() + second.log()).not.toMatch(new RegExp(`${SECRET}|\u009b`));

  const scrape = async () => [(await second.get('/metrics')).body.trimEnd()];
  const prometheus = await startPrometheus(servers.folder, scrape, [resolve('deploy/alerts.yaml')]);
  world.atEnd(prometheus.stop);
  const ask = async (path: string) => ((await (await fetch(`${prometheus.url}/api/v1/${path}`)).json()) as any).data;
  await eventually('Prometheus has the outcome', async () => {
    const { result } = await ask('query?query=sum(rollward_workflows_total)');
    return result[0]?.value[1] === '1';
  });
  const { rules } = (await ask('rules')).groups[0];
  const named = rules.flatMap(({ query }) => query.match(/rollward_(?!cluster)\w+/g));
  expect(await ask('label/__name__/values')).toEqual(expect.arrayContaining(named));
});

test('a worker that has lost a server stays alive, and its readiness names the server', async ({ world, expect }) => {
  const [temporal, proxy] = await Promise.all([world.startTemporal(), world.startProxy()]);
  const worker = await startWatchedWorker(world, '--kubeconfig', proxy.kubeconfig);
  const readiness = (expected: object) =>
    expect
      .poll(
        async () => {
          const { status, body } = await worker.get('/readyz');
          return { status, ...JSON.parse(body) };
        },
        { timeout: 60_000 },
      )
      .toMatchObject(expected);
  await readiness({ status: 200, ready: true });

  let away = true;
  proxy.rule((_, response) => away && answer(response, 401, { message: 'Unauthorized' }));
  await readiness({ status: 503, temporal: 'ok', kubernetes: expect.stringContaining('rejects the credentials') });
  away = false;
  await temporal.stop();
  const [, metrics] = await Promise.all([
    readiness({ status: 503, kubernetes: 'ok', temporal: expect.not.stringMatching(/^ok$/) }),
    worker.get('/metrics'),
  ]);
  expect(metrics.body).toMatch(/^rollward_check_ok\{check="census".* 0$/m);
  expect(metrics.body).not.toContain(`${WAITING}{`);
  expect((await worker.get('/healthz')).status).toBe(200);
});

test('a port that cannot be opened as asked stops the worker before it takes work', async ({ world, expect }) => {
  const worker = (...args: string[]) => run(process.execPath, [ROLLWARD, 'worker', ...args], world.env);
  const taken = `--http-port=${servers.address.split(':')[1]}`;
  expect(await worker(taken)).toMatchObject({ code: 1, stderr: expect.stringContaining('EADDRINUSE') });
  expect(await worker(taken, '--http-host=')).toMatchObject({ code: 2, stderr: expect.stringContaining('not an IP') });
});
