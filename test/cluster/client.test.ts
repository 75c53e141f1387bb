import { expect } from 'vitest';
import { Problem, Rollward } from '../../src/client/index.js';
import { eventually } from '../support/eventually.js';
import { V1, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

test('the client starts and steers a run, and gives a bad outcome as a result', async ({ world }) => {
  const { namespace, address, cluster } = world;
  const target = await world.workload('Deployment', { replicas: 1 });
  const rollward = await Rollward.connect({ address, cluster });
  world.atEnd(() => rollward.close());
  await expect(rollward.rollout({ target, namespace, maxSurge: 'many' })).rejects.toBeInstanceOf(Problem);

  const stages = [
    { name: 'web', rollout: { target, image: V2 } },
    { name: 'again', needs: ['web'], approval: 'qa', rollout: { target, restart: true } },
  ];
  const run = await rollward.pipeline({ name: namespace, namespace, stages });
  await eventually('the gate waits', async () => (await run.status()).gate, undefined, 200);
  await run.signal('abort', { actor: 'on-call' });

  expect(await run.result()).toMatchObject({ outcome: 'aborted', findings: [{ message: 'Aborted by on-call.' }] });
  await world.expectPods({ [V1]: 1 });
});
