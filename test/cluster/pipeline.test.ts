import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { BAD, chain, configMap, outcomes, startPipeline, untilPipeline } from '../support/pipelines.js';
import { answer } from '../support/proxy.js';
import { codes } from '../support/rollout.js';
import { manifestOf, ONE_BY_ONE, V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

/** Each has two pods, and images of its own, such as `a:v1`. */
async function addWorkloads(world: World, kinds: Record<string, string>) {
  for (const [name, kind] of Object.entries(kinds))
    await world.workload(kind, { name, replicas: 2, image: `${name}:v1`, labels: { name } });
  return (name: string, more = {}) => ({
    name,
    rollout: { target: `${kinds[name]}/${name}`, image: `${name}:v2`, ...ONE_BY_ONE, ...more },
  });
}

test('of four stages the third fails: the second and then the first go back, within their floors', async ({
  world,
}) => {
  const stage = await addWorkloads(world, {
    a: 'Deployment',
    b: 'ReplicationController',
    c: 'Deployment',
    d: 'Deployment',
  });
  const stages = chain(stage('a', { replicas: 3 }), stage('b'), stage('c', BAD), stage('d'));
  const result = await (await startPipeline(world, { onFailure: 'rollback', stages })).result();

  expect([result.outcome, ...outcomes(result)]).toEqual([
    'rolled-back',
    'a undone',
    'b undone',
    'c rolled-back',
    'd null',
  ]);
  await world.expectPods({ 'a:v1': 2, 'b:v1': 2, 'c:v1': 2, 'd:v1': 2 });
  const moments = await world.referee.moments();
  const ready = (moment, name: string) =>
    moment.pods.filter((pod) => pod.ready && pod.name.startsWith(`${name}-`)).length;
  for (const name of 'abcd') expect(Math.min(...moments.map((moment) => ready(moment, name))), name).toBe(2);
  const has = (image: string) => (moment) => moment.pods.some((pod) => pod.image === image);
  const aTurnsBack = moments.findLastIndex((moment) => !has('a:v1')(moment));
  expect(moments.findLastIndex(has('b:v2'))).toBeLessThanOrEqual(aTurnsBack);
  expect(moments.some(has('d:v2'))).toBe(false);
  // The undo Secrets have gone, and the failed container's output stays.
  expect((await world.list('Secret')).map(({ type }) => type)).toEqual(['rollward/log-v1']);
  await world.expectNothingLeftBehind();
});

test('a ConfigMap goes back before the failed rollout that reads it, so that the old pods can start', async ({
  world,
}) => {
  const reads = (key: string) => ({
    env: [{ name: 'MODE', valueFrom: { configMapKeyRef: { name: 'settings', key } } }],
  });
  await world.apply(configMap('settings', { old: 'live-value' }));
  await world.workload('Deployment', { replicas: 2, container: reads('old') });
  const manifest = manifestOf('Deployment', { replicas: 2, image: BAD.image, container: reads('new') });
  const stages = chain(
    { name: 'config', apply: { manifests: [configMap('settings', { new: '1' })] } },
    { name: 'web', rollout: { manifest, maxSurge: 0, maxUnavailable: 1, progressDeadline: '6s' } },
  );
  const run = await startPipeline(world, { onFailure: 'rollback', stages });

  expect(outcomes(await run.result())).toEqual(['config undone', 'web rolled-back']);
  expect((await world.get('ConfigMap', 'settings')).data).toEqual({ old: 'live-value' });
  await world.expectPods({ [V1]: 2 });
  expect(await run.payloads()).not.toContain('live-value');
});

thorough(test)(
  'a failed rollout gets the configuration of the version before it, and no earlier one',
  async ({ world }) => {
    const reads = (key: string) => ({
      env: [{ name: 'MODE', valueFrom: { configMapKeyRef: { name: 'settings', key } } }],
    });
    await world.apply(configMap('settings', { a: '1' }));
    await world.workload('Deployment', { replicas: 2, container: reads('a') });
    const release = (key: string, image: string) => [
      { name: `config-${key}`, apply: { manifests: [configMap('settings', { [key]: '1' })] } },
      {
        name: `web-${key}`,
        rollout: {
          manifest: manifestOf('Deployment', { replicas: 2, image, container: reads(key) }),
          maxSurge: 0,
          maxUnavailable: 1,
          progressDeadline: '6s',
        },
      },
    ];
    const stages = chain(...release('b', V2), ...release('c', BAD.image));
    const result = await (await startPipeline(world, { onFailure: 'rollback', stages })).result();

    expect(outcomes(result)).toEqual(['config-b undone', 'web-b undone', 'config-c undone', 'web-c rolled-back']);
    await world.expectPods({ [V1]: 2 });
  },
);

test('a failed migration starts no rollout, and holds for a corrected retry or a skip', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const job = (command: string) => ({
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'migrate' },
    spec: {
      backoffLimit: 0,
      template: {
        spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'migrate:1', command: [command] }] },
      },
    },
  });
  const stages = chain(
    { name: 'migrate', apply: { manifests: [job('false')] } },
    { name: 'web', rollout: { target, ...BAD } },
    { name: 'last', rollout: { target, image: V3 } },
  );
  const run = await startPipeline(world, { stages });
  const heldAt = (name: string) =>
    untilPipeline(
      run,
      `${name} holds`,
      (status) => status.held && status.stages!.some((s) => s.name === name && s.waitingFor === 'resume'),
    );
  await heldAt('migrate');
  expect((await world.get('Deployment')).metadata.generation).toBe(1);

  await run.handle.signal('skip', { stage: 'web' });
  await run.handle.signal('retry', { stage: 'migrate', with: { manifets: [] } });
  await untilPipeline(run, 'both are answered', ({ decisions }) => decisions!.length === 2);
  await run.handle.signal('retry', { stage: 'migrate', with: { manifests: [job('true')] } });
  const { decisions } = await heldAt('web');
  expect(decisions!.map(({ accepted }) => accepted)).toEqual([false, false, true]);
  await world.temporal(
    'signal',
    '--workflow-id',
    run.handle.workflowId,
    '--name',
    'skip',
    '--input',
    '{"stage": "web"}',
  );

  const result = await run.result();
  expect([result.outcome, ...outcomes(result)]).toEqual([
    'succeeded',
    'migrate succeeded',
    'web skipped',
    'last succeeded',
  ]);
});

test("an undo stops at an irreversible stage and at someone else's change, and says what is left", async ({
  world,
}) => {
  const stage = await addWorkloads(world, { a: 'Deployment', b: 'Deployment', c: 'Deployment', d: 'StatefulSet' });
  const inPlace = { maxSurge: undefined, maxUnavailable: undefined };
  const created = {
    name: 'e',
    rollout: { manifest: manifestOf('Deployment', { name: 'e', replicas: 1, labels: { name: 'e' } }) },
  };
  const gate = {
    name: 'end',
    needs: ['b', 'c', 'd', 'e'],
    approval: 'go',
    apply: { manifests: [configMap('end', {})] },
  };
  const stages = [
    ...chain(stage('a'), { ...stage('b'), irreversible: true }),
    stage('c'),
    stage('d', inPlace),
    created,
    gate,
  ];
  const run = await startPipeline(world, { stages });
  await untilPipeline(run, 'the gate waits', ({ gate }) => gate);
  await world.roll({ target: 'deployment/c', image: 'c:hotfix' });
  await run.handle.signal('abort');

  const result = await run.result();
  expect(result.outcome).toBe('rollback-failed');
  expect(outcomes(result).sort()).toEqual([
    'a succeeded',
    'b succeeded',
    'c undo-failed',
    'd undone',
    'e undone',
    'end null',
  ]);
  expect(
    result.findings
      .filter(({ code }) => code === 'NotUndone')
      .map(({ message }) => message)
      .sort(),
  ).toEqual([
    expect.stringMatching(/^Stage a .* a stage that stays needs it/),
    expect.stringMatching(/^Stage b .* irreversible/),
    expect.stringMatching(/^Stage c .* Someone has changed the template/),
  ]);
  await world.referee.until('the created workload has gone', ({ pods }) => pods.length === 8);
  await world.expectPods({ 'a:v2': 2, 'b:v2': 2, 'c:hotfix': 2, 'd:v1': 2 });
});

test('continuing as new loses no signal and ends no child, and a child that a person aborts only holds', async ({
  world,
}) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const gated = (image: string) => ({ target, image, steps: [{ replicas: 1 }, { approval: 'qa' }] });
  const stages = chain({ name: 'one', rollout: gated(V2) }, { name: 'two', rollout: gated(V3) });
  const run = await startPipeline(world, { onFailure: 'rollback', stages });
  const childAtGate = async (index: number) => {
    const status = await untilPipeline(run, 'the child runs', ({ stages }) => stages?.[index]!.id);
    const child = world.client.workflow.getHandle(status.stages![index]!.id!);
    await eventually('it is at its gate', async () => (await child.query<any>('status')).gate, undefined, 200);
    return child;
  };
  const first = await childAtGate(0);

  const signals = 300;
  for (let sent = 0; sent < signals; sent += 50)
    await Promise.all(Array.from({ length: 50 }, () => run.latest.signal('skip', { stage: 'two' })));
  await eventually('it has continued', async () => (await run.handle.describe()).status.name === 'CONTINUED_AS_NEW');
  // The plan and the first start are the journal's other entries.
  await untilPipeline(run, 'every signal is answered', ({ journal }) => journal.at(-1)!.number === signals + 2);
  await first.signal('approve');
  await (await childAtGate(1)).signal('abort');

  const held = await untilPipeline(run, 'it holds', ({ held }) => held);
  expect(outcomes(held)).toEqual(['one succeeded', 'two aborted']);
  await world.expectPods({ [V2]: 2 });
  await run.latest.terminate();
});

test('a closed window holds a stage, and a plan knows what earlier stages make', async ({ world }) => {
  const container = { envFrom: [{ configMapRef: { name: 'fresh' } }] };
  const web = { name: 'web', rollout: { manifest: manifestOf('Deployment', { replicas: 1, container }) } };
  const config = { name: 'config', apply: { manifests: [configMap('fresh', { a: '1' })] } };
  const hour = (ahead: number) => `${new Date(Date.now() + ahead * 3_600_000).toISOString().slice(11, 13)}:00`;
  const window = (from: number, to: number) => ({ from: hour(from), to: hour(to), timeZone: 'UTC' });

  const unordered = await (await startPipeline(world, { stages: [config, web] })).result();
  expect([unordered.outcome, ...codes(unordered)]).toEqual(['refused', 'ConfigMissing']);
  expect(await world.get('ConfigMap', 'fresh')).toBeUndefined();

  const run = await startPipeline(world, {
    stages: chain({ ...config, window: window(-1, 2) }, { ...web, window: window(3, 4) }),
  });
  const waiting = await untilPipeline(
    run,
    'it waits',
    ({ stages }) => stages?.[1]!.waitingFor === 'window' && stages[1].opensAt,
  );
  expect(waiting.stages![1]!.opensAt).toContain(`T${hour(3)}`);
  await run.handle.cancel();
  const result = await run.result();
  expect([result.outcome, ...outcomes(result)]).toEqual(['aborted', 'config undone', 'web null']);
});

test('a cluster with no worker is named before anything starts', async ({ world }) => {
  const stages = [{ name: 'config', clusters: ['default', 'nowhere'], apply: { manifests: [configMap('a', {})] } }];
  const result = await (await startPipeline(world, { stages })).result();
  expect(result).toMatchObject({
    outcome: 'refused',
    findings: [{ code: 'NoWorker', message: expect.stringContaining('nowhere') }],
  });
  expect(await world.get('ConfigMap', 'a')).toBeUndefined();
});

test('a stage that creates a workload is refused if its undo could not delete that', async ({ world }) => {
  const proxy = await world.startProxy();
  proxy.rule(
    ({ url, body }, response) =>
      url.includes('selfsubjectaccessreviews') &&
      body.includes('"delete"') &&
      body.includes('"deployments"') &&
      answer(response, 201, { status: { allowed: false } }),
  );
  await world.ownWorker(proxy);
  const stages = [{ name: 'create', rollout: { manifest: manifestOf('Deployment') } }];
  const result = await world.expectNoChange(async () => (await startPipeline(world, { stages })).result());

  expect(result).toMatchObject({ outcome: 'refused', findings: [{ code: 'Forbidden' }] });
  expect(JSON.stringify(result.findings)).toContain('delete');
});
