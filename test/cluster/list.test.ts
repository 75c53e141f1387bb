import { Rollward } from '../../src/client/index.js';
import { ONE_BY_ONE, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

test('list shows a gate with no worker running, and says what no worker has taken', async ({ world, expect }) => {
  const { namespace, address } = world;
  const target = await world.workload('Deployment');
  const worker = await world.ownWorker();
  const steps = [{ replicas: 1 }, { approval: 'qa', deadline: '2d' }];
  const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE, steps, actor: 'ann' });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  await worker.kill();

  const list = (...args: string[]) => world.rollward('list', ...args);
  await expect
    .poll(async () => (await list('--waiting', 'approval')).stdout, { timeout: 30_000 })
    .toMatch(/deployment\/web +\S+:v2\S* +1\/3 pods +APPROVAL: qa +\S+ +in 1d23h +ann /);
  expect(await list('--waiting', 'lock')).toMatchObject({ code: 0, stdout: '' });
  expect((await list('--waiting', 'rain')).code).toBe(2);

  const rollward = await Rollward.connect({ address, cluster: world.cluster });
  world.atEnd(() => rollward.close());
  expect(await rollward.open({ namespace })).toEqual({ runs: (await list('-o', 'json')).json, findings: [] });

  const cluster = `${namespace}-none`;
  const untaken = await world.client.workflow.start('rollout', {
    workflowId: cluster,
    taskQueue: `rollward-${cluster}`,
  });
  world.atEnd(() => untaken.terminate());
  await expect
    .poll(() => rollward.open({ cluster }), { timeout: 30_000, interval: 500 })
    .toMatchObject({
      runs: [{ id: cluster, known: false }],
      findings: [{ code: 'NoWorker' }, { code: 'StandingUnknown' }],
    });
});
