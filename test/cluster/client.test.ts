import { expect } from 'vitest';
import { type ListFilter, Problem, Rollward } from '../../src/client/index.js';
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

test('another client finds a run by TARGET or id, and lists what the history command does', async ({ world }) => {
  const { namespace, address, cluster } = world;
  const target = await world.workload('Deployment', { replicas: 1 });
  const refused = await world.roll({ target: 'deploy/missing', image: V2, actor: 'release-ci' });
  const started = await world.start({ target, image: V2, steps: [{ approval: 'qa' }], labels: { team: 'shop' } });
  await started.until('the gate waits', ({ gate }) => gate);
  const id = started.handle.workflowId;
  const rollward = await Rollward.connect({ address, cluster });
  world.atEnd(() => rollward.close());
  const ids = async (filter: ListFilter) =>
    (await rollward.list({ namespace, ...filter })).records.map((record) => record.id);

  const run = await eventually('it is listed', () => rollward.find('deploy/web', { namespace }).catch(() => undefined));
  expect([run.id, (await run.status()).gate?.name]).toEqual([id, 'qa']);
  await eventually('both are listed', async () => (await ids({})).length === 2);
  expect(await ids({ outcomes: ['running'] })).toEqual([id]);
  await expect(rollward.find('deploy/other', { namespace })).rejects.toBeInstanceOf(Problem);

  const ending = run.result();
  await (await rollward.find(id)).signal('approve', { step: 'qa', actor: 'tester' });
  expect(await ending).toMatchObject({ id, outcome: 'succeeded' });
  expect(await (await rollward.find(refused.runId!)).result()).toEqual(refused);

  const printed = await world.rollward('history', '-o', 'json');
  expect(await rollward.list({ namespace })).toEqual({ records: printed.json, cut: false, findings: [] });
  expect(await rollward.list({ namespace, limit: 1 })).toMatchObject({ records: [{ id }], cut: true });
  expect(await ids({ target: 'deploy/web', labels: { team: 'shop' }, approver: 'tester' })).toEqual([id]);
  expect(await ids({ actor: 'release-ci', since: new Date(Date.now() - 600_000) })).toEqual([refused.id]);
  expect(await ids({ outcomes: ['running'] })).toEqual([]);
  expect(await ids({ cluster: 'elsewhere' })).toEqual([]);
  expect((await rollward.list({ namespace, until: new Date(0) })).findings).toMatchObject([{ code: 'ShortRetention' }]);
  for (const bad of [{ target: 'web' }, { limit: 0 }, { since: new Date('never') }, { outcomes: ['fine'] as any }])
    await expect(rollward.list(bad)).rejects.toBeInstanceOf(Problem);
});
