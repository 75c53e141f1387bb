import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { podsIn } from '../support/referee.js';
import { ONE_BY_ONE, SLOW, V1, V2, V3 } from '../support/workloads.js';
import { test } from '../support/world.js';

const types = ({ events }) => events.map(({ type }) => type);

test('with no worker and no cluster, history has the right record of each kind of run', async ({ world }) => {
  const target = await world.workload('Deployment');
  const proxy = await world.startProxy();
  const startWorker = () => world.ownWorker(proxy);
  const start = (name: string, input: object) =>
    world.start({ target, ...ONE_BY_ONE, ...input }, `${world.namespace}-${name}`);
  const stopped = { image: V3, rollDelay: '1h' };
  const untilStopped = ({ waitingFor }) => waitingFor === 'delay';
  let worker = await startWorker();

  await (await start('success', { image: V2, actor: 'release-ci', reason: 'a fix', labels: { ticket: '7' } })).result();
  await (await start('refusal', { image: 'web:INVALID name' })).result();
  await (await start('failure', { image: 'web:bad-never-ready', progressDeadline: '3s' })).result();
  const aborted = await start('abort', stopped);
  await aborted.until('it waits', untilStopped);
  await aborted.handle.signal('abort', { actor: 'on-call', reason: 'wrong build' });
  await aborted.result();

  const killed = await start('kill', { image: SLOW });
  await world.referee.until('it is half way', (moment) => podsIn(moment, SLOW) === 2);
  await worker.kill();
  worker = await startWorker();
  await killed.result();

  const long = await start('long', { image: V1, rollDelay: '1s' });
  await long.until('it waits', untilStopped);
  await long.pause();
  for (let batch = 0; batch < 10; batch++)
    await Promise.all(Array.from({ length: 50 }, () => long.latest.signal('pause')));
  await eventually(
    'it has continued as new',
    async () => (await long.handle.describe()).status.name === 'CONTINUED_AS_NEW',
  );
  expect((await world.rollward('resume', (await long.handle.describe()).runId)).code).toBe(0);
  expect((await long.result()).outcome).toBe('succeeded');
  await world.expectPods({ [V1]: 3 });
  await world.expectBounds(3, 4);

  const terminated = await start('terminate', stopped);
  await terminated.until('it waits', untilStopped);
  await terminated.handle.terminate('by hand');
  await worker.kill();
  proxy.close();

  const records = await eventually('the list has caught up', async () => {
    const listed = JSON.parse((await world.rollward('history', target, '-o', 'json')).stdout);
    return listed.length === 7 && listed.every(({ outcome }) => outcome) ? listed : undefined;
  });
  expect(records.map(({ id, outcome }) => [id.slice(world.namespace.length + 1), outcome])).toEqual([
    ['terminate', 'terminated'],
    ['long', 'succeeded'],
    ['kill', 'succeeded'],
    ['abort', 'aborted'],
    ['failure', 'rolled-back'],
    ['refusal', 'refused'],
    ['success', 'succeeded'],
  ]);
  const [termination, continued, resumed, abort, rollback, refusal, success] = records;
  expect(success).toMatchObject({
    actor: 'release-ci',
    identity: world.client.options.identity,
    reason: 'a fix',
    labels: { ticket: '7' },
    change: { images: [{ container: 'app', from: V1, to: V2 }], fields: [] },
  });
  expect(types(success)).toEqual(['started', 'planned', 'began', 'step', 'step', 'step', 'step', 'confirmed', 'ended']);
  expect(success.events.at(-2).counts).toEqual({ old: { replicas: 0, ready: 0 }, new: { replicas: 3, ready: 3 } });
  expect(refusal).toMatchObject({ change: null, findings: [{ code: 'InvalidInput' }] });
  expect(types(rollback)).toEqual(expect.arrayContaining(['problem', 'rollback']));
  expect(rollback.samples.at(-1)).toMatchObject({ old: { ready: 3, images: [V2] }, new: { replicas: 0 } });
  expect(abort.events).toContainEqual(
    expect.objectContaining({ type: 'signal', actor: 'on-call', reason: 'wrong build' }),
  );
  expect(types(resumed).filter((type) => type === 'worker-took-over')).toHaveLength(1);
  expect(types(continued).filter((type) => type === 'signal')).toHaveLength(502);
  expect(types(continued)).toContain('continued');
  expect(continued.runId).not.toBe(continued.firstRunId);
  expect(termination.findings[0].message).toContain('by hand');
});

test('kubectl describe and kubectl rollout history tell the same story', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  await world.roll({ target, image: V2, actor: 'release-ci', reason: 'a fix' });
  await world.roll({ target, image: 'web:bad-never-ready', progressDeadline: '3s' });

  const revisions = (await world.kubectl(['rollout', 'history', target])).trim().split('\n').slice(-2);
  expect(revisions[0]).toMatch(/^3 +web:bad-never-ready, in workflow/);
  expect(revisions[1]).toMatch(new RegExp(`^4 +${V2} by release-ci \\(a fix\\), in workflow`));
  const described = await world.kubectl(['describe', target]);
  for (const event of [
    /RolloutStarted .*by release-ci/,
    /RolloutSucceeded/,
    /Warning +RollingBack .*not ready/,
    /RolledBack/,
  ])
    expect(described).toMatch(event);
});
