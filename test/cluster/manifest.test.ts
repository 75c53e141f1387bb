import { expect } from 'vitest';
import { forKinds } from '../support/kinds.js';
import { codes } from '../support/rollout.js';
import {
  BARE_KINDS,
  manifestOf,
  NEVER_READY,
  ONE_KIND_A_DRIVER,
  rollingUpdate,
  SHORT_DEADLINE,
  V1,
  V2,
  V3,
} from '../support/workloads.js';
import { test } from '../support/world.js';

const env = (...names: string[]) => ({ env: names.map((name) => ({ name, value: 'x' })) });
const envOf = (workload) => workload.spec.template.spec.containers[0].env.map(({ name }) => name);

forKinds(ONE_KIND_A_DRIVER, 'a manifest of a %s', (kind, test) => {
  test("removes what left the file, and keeps other writers' fields", async ({ world }) => {
    const target = await world.workload(kind, { replicas: 1, container: env('KEPT', 'DROPPED') });
    const add = { op: 'add', path: '/spec/template/spec/containers/0/env/-', value: { name: 'THEIRS', value: 'x' } };
    await world.kubectl(['patch', target, '--type=json', '-p', JSON.stringify([add])]);
    await world.kubectl(['label', target, 'team=a']);

    const manifest = manifestOf(kind, { replicas: 1, image: V2, container: env('KEPT', 'ADDED') });
    expect((await world.roll({ manifest })).outcome).toBe('succeeded');
    const [live] = await world.list(kind);
    expect([envOf(live), live.metadata.labels.team]).toEqual([['KEPT', 'ADDED', 'THEIRS'], 'a']);
    expect((await world.expectNoChange(() => world.roll({ manifest }))).outcome).toBe('unchanged');
  });

  test('is undone whole by a rollback, so that the next kubectl apply is right', async ({ world }) => {
    await world.workload(kind, { replicas: 1, container: env('OLD') });
    const before = await world.get(kind);
    const spec = {
      minReadySeconds: 2,
      ...(kind === 'Deployment' && { revisionHistoryLimit: 3, ...rollingUpdate(2, 0) }),
    };
    const manifest = manifestOf(kind, { replicas: 1, image: NEVER_READY, container: env('NEW'), spec });
    manifest.metadata.labels = { release: '2' };

    expect((await world.roll({ manifest, ...SHORT_DEADLINE })).outcome).toBe('rolled-back');
    const after = await world.get(kind);
    const applied = 'kubectl.kubernetes.io/last-applied-configuration';
    expect([after.spec, after.metadata.labels, after.metadata.annotations[applied]]).toEqual([
      before.spec,
      before.metadata.labels,
      before.metadata.annotations[applied],
    ]);

    await world.apply(manifestOf(kind, { replicas: 1, container: env('NEXT') }));
    expect(envOf(await world.get(kind))).toEqual(['NEXT']);
  });

  test('that changes no pod is applied in place', async ({ world }) => {
    await world.workload(kind);
    const manifest = manifestOf(kind, { spec: { minReadySeconds: 1 } });
    manifest.metadata.annotations = { note: 'hello' };

    expect((await world.roll({ manifest })).outcome).toBe('succeeded');
    expect(await world.get(kind)).toMatchObject({
      metadata: { annotations: { note: 'hello' } },
      spec: { minReadySeconds: 1 },
    });
    expect(await world.referee.everSeen(V1)).toEqual({ pods: 3, controllers: 1 });
    await world.expectNothingLeftBehind();
  });
});

test("a Deployment ends with the manifest's own strategy, and rolls by it", async ({ world }) => {
  await world.workload('Deployment', { replicas: 4, spec: { strategy: { type: 'Recreate' } } });
  const spec = { progressDeadlineSeconds: 99, ...rollingUpdate(2, 0) };
  expect((await world.roll({ manifest: manifestOf('Deployment', { image: V2, replicas: 4, spec }) })).outcome).toBe(
    'succeeded',
  );
  expect((await world.get('Deployment')).spec).toMatchObject(spec);
  expect(await world.referee.extremes()).toEqual({ leastReady: 4, mostTotal: 6 });
});

forKinds(BARE_KINDS, 'a bare %s', (kind, test) => {
  test('becomes NAME-HASH each time, and its manifest finds it there', async ({ world }) => {
    const target = await world.workload(kind, { labels: { version: '1' } });
    await world.roll({ target, image: V2 });
    const result = await world.roll({ manifest: manifestOf(kind, { image: V3, labels: { version: '3' } }) });

    expect(result.outcome).toBe('succeeded');
    expect((await world.list(kind)).map(({ metadata }) => metadata.name)).toEqual([
      expect.stringMatching(/^web-[\da-f]{8}$/),
    ]);
    await world.expectPods({ [V3]: 3 });
    await world.expectBounds(3, 4);
    expect((await world.roll({ target, image: V2 })).findings[0]?.remedy).toMatch(/Did you mean \w+\/web-[\da-f]{8}\?/);
  });

  test('is not continued with a controller of another version', async ({ world }) => {
    const target = await world.workload(kind, { labels: { version: '1' } });
    const second = { name: 'web-2', labels: { version: '2' } };
    await world.apply(manifestOf(kind, { ...second, image: V2, replicas: 0 }));
    const result = await world.roll({ target, manifest: manifestOf(kind, { ...second, image: V3 }) });
    expect([result.outcome, result.findings[0]?.message]).toEqual([
      'refused',
      expect.stringContaining('another template'),
    ]);
  });

  test('whose template was edited in place gets a warning', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 1 });
    await world.kubectl(['set', 'image', target, `app=${V2}`]);
    expect(codes(await world.roll({ target, image: V2 }))).toEqual(['OtherWriter', 'MutableTag']);
  });
});

test('a ReplicaSet can take over from a ReplicationController', async ({ world }) => {
  const target = await world.workload('ReplicationController', { labels: { version: '1' } });
  await world.apply(manifestOf('ReplicaSet', { name: 'web-2', image: V2, replicas: 0, labels: { version: '2' } }));
  expect((await world.roll({ target, newController: 'rs/web-2' })).outcome).toBe('succeeded');
  await world.expectPods({ [V2]: 3 });
  expect(await world.list('ReplicationController')).toEqual([]);
});

test("no env value of a live workload reaches the workflow's history", async ({ world }) => {
  const target = await world.workload('Deployment', {
    replicas: 1,
    container: { env: [{ name: 'PASSWORD', value: 'hunter2' }] },
  });
  const rollout = await world.start({ target, image: NEVER_READY, ...SHORT_DEADLINE });
  await rollout.result();
  const payloads = await rollout.payloads();
  expect(payloads).toContain(NEVER_READY);
  expect(payloads).not.toContain('hunter2');
});
