import { expect } from 'vitest';
import { inform } from '../../src/kubernetes/informer.js';
import { eventually } from '../support/eventually.js';
import { forKinds } from '../support/kinds.js';
import { stampTemplates } from '../support/webhook.js';
import { V1, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const SELECTOR = { app: 'web' };
const blueGreen = { activeService: 'web', previewService: 'preview', keepOld: '1s', propagation: '500ms' };

/** Creates both Services, and records the images behind each one's ready endpoints at every change. */
async function addServices(world: World) {
  const slices = new Map<string, any>();
  const seen: Record<string, string[][]> = { web: [], preview: [] };
  const onChange = (slice, deleted: boolean) => {
    slices.set(slice.metadata.name, deleted ? { ...slice, endpoints: [] } : slice);
    const serviceOf = ({ metadata }) => metadata.labels['kubernetes.io/service-name'];
    const endpoints = [...slices.values()]
      .filter((other) => serviceOf(other) === serviceOf(slice))
      .flatMap((own) => own.endpoints ?? []);
    seen[serviceOf(slice)]!.push(
      endpoints.filter(({ conditions }) => conditions.ready).map(({ targetRef }) => targetRef.name),
    );
  };
  const stop = new AbortController();
  world.atEnd(() => stop.abort());
  const onList = (all) => all.forEach((slice) => onChange(slice, false));
  void inform(world.api, { kind: 'EndpointSlice', namespace: world.namespace }, { onList, onChange }, stop.signal);
  for (const name of Object.keys(seen))
    await world.create({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name },
      spec: { selector: SELECTOR, ports: [{ port: 80 }] },
    });
  await eventually('both have endpoints', () => Object.values(seen).every((states) => states.at(-1)?.length === 3));
  for (const states of Object.values(seen)) states.splice(0, states.length - 1);

  /** The successive states of a Service, such as "3 of V1". */
  return async (service: string) => {
    const images = new Map(
      (await world.referee.moments()).flatMap(({ pods }) => pods.map(({ name, image }) => [name, image])),
    );
    const states = seen[service]!.map(
      (pods) => `${pods.length} of ${[...new Set(pods.map((pod) => images.get(pod)))].join(' and ')}`,
    );
    return states.filter((state, index) => state !== states[index - 1]);
  };
}

async function expectOwnSelectors(world: World) {
  for (const { spec, metadata } of await world.list('Service'))
    expect([spec.selector, metadata.annotations]).toEqual([SELECTOR, undefined]);
  await world.expectNothingLeftBehind();
}

test('the active Service has one whole version at all times, with a kill on either side of the switch', async ({
  world,
}) => {
  const target = await world.workload('Deployment');
  const statesOf = await addServices(world);
  const proxy = await world.startProxy();
  let worker = await world.ownWorker(proxy);
  const rollout = await world.start({
    target,
    image: V2,
    strategy: 'blue-green',
    blueGreen,
    steps: [{ approval: 'qa' }],
  });
  await rollout.until('the gate waits', ({ gate }) => gate);
  await eventually('the preview has switched', async () => (await statesOf('preview')).at(-1) === `3 of ${V2}`);
  expect(await statesOf('web')).toEqual([`3 of ${V1}`]);

  const theSwitch = () => proxy.hold(({ method, url }) => method === 'PUT' && url.endsWith('/services/web'));
  const attempts = [theSwitch(), theSwitch()];
  await rollout.handle.signal('approve');
  for (const attempt of attempts) {
    const letThrough = await attempt;
    await worker.kill();
    if (attempt === attempts[1]) expect(await letThrough()).toBe(200);
    worker = await world.ownWorker(proxy);
  }

  expect((await rollout.result()).outcome).toBe('succeeded');
  for (const service of ['web', 'preview']) expect(await statesOf(service)).toEqual([`3 of ${V1}`, `3 of ${V2}`]);
  await world.expectPods({ [V2]: 3 });
  await expectOwnSelectors(world);
});

forKinds(['Deployment', 'DeploymentConfig'], 'an abort of a %s', (kind, test) => {
  test('within keepOld switches back to the same pods', async ({ world }) => {
    const target = await world.workload(kind);
    const statesOf = await addServices(world);
    const rollout = await world.start({ target, image: V2, blueGreen: { ...blueGreen, keepOld: '1h' } });
    await rollout.until('the old version stands by', ({ waitingFor }) => waitingFor === 'delay');
    await world.expectPods({ [V1]: 3, [V2]: 3 });
    await rollout.handle.signal('abort');

    expect((await rollout.result()).outcome).toBe('aborted');
    expect(await statesOf('web')).toEqual([`3 of ${V1}`, `3 of ${V2}`, `3 of ${V1}`]);
    expect((await world.referee.everSeen(V1)).pods).toBe(3);
    await expectOwnSelectors(world);
  });
});

test('recover switches before it stops the old version, and no other change takes over', async ({ world }) => {
  const target = await world.workload('Deployment');
  const statesOf = await addServices(world);
  const rollout = await world.start({ target, image: V2, blueGreen, steps: [{ approval: 'qa' }] });
  await rollout.until('the gate waits', ({ gate }) => gate);
  await rollout.handle.terminate();

  expect(await world.roll({ target, image: 'web:v3' })).toMatchObject({
    outcome: 'refused',
    findings: [{ code: 'Busy' }],
  });
  expect((await world.rollward('recover', target, '--finish')).code).toBe(0);
  expect(await statesOf('web')).toEqual([`3 of ${V1}`, `3 of ${V2}`]);
  await expectOwnSelectors(world);
});

test('a Service that does not select the workload is refused beforehand', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  await world.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web' },
    spec: { selector: { app: 'other' }, ports: [{ port: 80 }] },
  });
  const result = await world.expectNoChange(() =>
    world.roll({ target, image: V2, blueGreen: { activeService: 'web' } }),
  );
  expect(result).toMatchObject({ outcome: 'refused', findings: [{ code: 'SelectorConflict' }] });
});

test('a rollback whose template a webhook stamps keeps the earlier version behind the active Service', async ({
  world,
}) => {
  const image = 'web:v1-ready-in-2s';
  const target = await world.workload('Deployment', { image });
  const statesOf = await addServices(world);
  await stampTemplates(world, 'Deployment', 'each change');
  const rollout = await world.start({ target, image: V2, blueGreen, steps: [{ approval: 'qa' }] });
  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  await rollout.handle.signal('abort');

  expect((await rollout.result()).outcome).toBe('aborted');
  for (const state of await statesOf('web')) expect(state).toMatch(new RegExp(`^[3-6] of ${image}$`));
  await expectOwnSelectors(world);
});
