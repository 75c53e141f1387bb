import { expect } from 'vitest';
import { MISNAMED, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

test('a pipeline stops being followed at a failed stage, and is retried by its name with a correction', async ({
  world,
}) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const stages = [{ name: 'web', rollout: { target, image: MISNAMED } }];
  const file = world.file('pipeline.yaml', JSON.stringify({ name: world.namespace, stages }));
  const ref = `pipeline/${world.namespace}`;

  const held = await world.rollward('pipeline', 'start', '-f', file);
  expect([held.code, held.stdout]).toEqual([4, expect.stringMatching(/^web +rolled-back, waits for retry or skip/)]);
  const retried = await world.rollward('pipeline', 'retry', ref, 'web', '--set', `image=${V2}`, '-o', 'json');
  expect(retried.code).toBe(0);
  await world.client.workflow.getHandle(retried.json.id).result();
  await world.expectPods({ [V2]: 1 });

  const [record] = (await world.rollward('history', ref, '-o', 'json')).json;
  expect(record.stages).toMatchObject([{ name: 'web', runs: [{ outcome: 'rolled-back' }, { outcome: 'succeeded' }] }]);
  expect(record.events).toContainEqual(expect.objectContaining({ type: 'decided' }));
});
