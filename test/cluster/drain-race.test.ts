import { expect } from 'vitest';
import { isStandIn } from '../../src/manifests/stand-ins.js';
import { eventually } from '../support/eventually.js';
import { forKinds, only, thorough } from '../support/kinds.js';
import { answer, isWorkloadWrite } from '../support/proxy.js';
import { drain, NEW, OLD, racing, restoring, STAND_IN } from '../support/racing.js';
import { readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { shell } from '../support/shell.js';
import { ONE_KIND_A_DRIVER } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

forKinds(ONE_KIND_A_DRIVER, 'a %s whose pods are ready at once', (kind, test) => {
  test('has every pod drained, on its way to a step and back', async ({ world }) => {
    const { target, proxy, expectDrained } = await racing(world, kind);
    await world.ownWorker(proxy);
    const rollout = await world.start({ target, image: NEW, drain, steps: [{ replicas: 1 }, { approval: 'qa' }] });
    await rollout.until('the gate waits', ({ gate }) => gate);
    await rollout.handle.signal('abort');
    const result = await rollout.result();
    expect([result.outcome, codes(result).includes('UnsafeDrain')]).toEqual(['aborted', false]);
    await expectDrained({ [OLD]: 2 });
  });
});

test.for(only([0, 2], ['on its way forward', 'on its way back', 'on its way back, by one that is aborted']))(
  'the surge of a rollout that is taken over %s is drained',
  async (when, { world }) => {
    const { target, proxy, expectDrained } = await racing(world, 'Deployment', {}, 0);
    await world.ownWorker(proxy);
    const isMarking = ({ body }) => body.includes(`"nodeSelector":{"${STAND_IN}"`);
    const draining = proxy.hold(isMarking);
    const first = await world.start({ target, image: NEW, drain });
    await draining;
    if (when.includes('back')) await Promise.all([proxy.hold(isMarking), first.handle.signal('abort')]);
    await first.handle.terminate();
    await world.expectPods({ [OLD]: 2, [NEW]: 1 });

    const [image, isAborted] = ['web:v3-ready-in-0ms', when.includes('aborted')];
    const isWhole = () => readyIn(world.referee.latest(), image) === 2;
    const scaling = isAborted && proxy.hold((seen) => isMarking(seen) && isWhole());
    const second = await world.start({ target, image, drain, maxSurge: 2 });
    if (await scaling) await second.handle.signal('abort');
    expect((await second.result()).outcome).toBe(isAborted ? 'aborted' : 'succeeded');
    await expectDrained({ [isAborted ? OLD : image]: 2 });
  },
);

thorough(test)('a growth that is rolled back is drained', async ({ world }) => {
  const { target, proxy, expectDrained } = await racing(world, 'Deployment', { replicas: 1 });
  await world.ownWorker(proxy);
  const rollout = await world.start({
    target,
    image: NEW,
    replicas: 2,
    drain,
    steps: [{ replicas: 1 }, { approval: 'qa' }],
  });
  await rollout.until('the gate waits', ({ gate }) => gate);
  await rollout.handle.signal('abort');
  expect((await rollout.result()).outcome).toBe('aborted');
  await expectDrained({ [OLD]: 1 });
});

test('where a policy refuses stand-ins, the rollout ends, and names the replacement', async ({ world }) => {
  const { target, proxy } = await racing(world, 'Deployment', { replicas: 1 });
  proxy.rule(
    ({ body }, response) =>
      body.includes(`"nodeSelector":{"${STAND_IN}"`) && answer(response, 403, { message: 'Denied by a policy.' }),
  );
  await world.ownWorker(proxy);
  const [original] = await world.list('Pod');
  const { outcome, findings } = await world.roll({ target, image: NEW, drain });
  const others = (await world.referee.moments())
    .flatMap(({ pods }) => pods)
    .filter(({ name, image }) => image === OLD && name !== original.metadata.name);
  expect(outcome).toBe('succeeded');
  expect(findings.find(({ code }) => code === 'UnsafeDrain')?.message).toContain(`(${others[0]?.name})`);
});

test.for(only([0, 2], ['the next rollout', 'recover', 'the commands on the workload']))(
  'the stand-ins of a rollout that was lost before its scale-down are cleared by %s',
  async (way, { world }) => {
    const { target, proxy } = await racing(world, 'Deployment', { replicas: 2 }, 0);
    const [old] = await world.list('ReplicaSet');
    const scaleDown = proxy.hold(
      ({ url, body }) => url.includes(`/replicasets/${old.metadata.name}`) && body.includes('"spec":{"replicas":1,'),
    );
    const worker = await world.ownWorker(proxy);
    const rollout = await world.start({ target, image: NEW, drain });
    await scaleDown;
    await worker.kill();
    await rollout.handle.terminate();
    const marked = async () =>
      [...(await world.list('ReplicaSet')), ...(await world.list('Pod'))]
        .filter(({ metadata, spec }) => JSON.stringify([metadata.labels, spec]).includes(STAND_IN))
        .map(({ kind }) => kind);
    expect(await marked()).toEqual(['ReplicaSet', 'Pod']);

    if (way === 'recover') expect((await world.rollward('recover', target, '--revert')).code).toBe(3);
    else if (way === 'the next rollout') {
      await world.kubectl(['delete', 'lease', 'rollward-deployment-web']);
      await world.patch('Deployment', 'web', { spec: { minReadySeconds: null, progressDeadlineSeconds: null } });
      await world.ownWorker();
      expect(codes(await world.roll({ target, image: OLD }))).toContain('Restored');
    } else {
      const { annotations } = (await world.get('Deployment')).metadata;
      expect(await shell(world, annotations['rollward/way-out'])).toMatchObject({ code: 0 });
    }
    await world.expectPods({ [way === 'the commands on the workload' ? NEW : OLD]: 2 });
    expect(await marked()).toEqual([]);
  },
);

/** Loses a rollout to 1 pod while the only controller makes stand-ins. */
async function lostInMidShrink(world: World) {
  const { target, proxy } = await racing(world, 'Deployment', { spec: { revisionHistoryLimit: 0 } }, 0);
  const restoration = proxy.hold(restoring(OLD));
  const worker = await world.ownWorker(proxy);
  const rollout = await world.start({ target, replicas: 1, drain });
  await restoration;
  await worker.kill();
  await rollout.handle.terminate();
  return target;
}

test.for(only([0, 1], ['a takeover', 'the commands on the workload', 'recover', 'a rollout that the pause refuses']))(
  'what a Deployment has lent for a drain that was lost is given back by %s',
  async (way, { world }) => {
    const target = await lostInMidShrink(world);
    const { metadata, spec } = await world.get('Deployment');
    expect(spec).toMatchObject({ paused: true, revisionHistoryLimit: 1 });
    const [{ metadata: replicaSet }] = await world.list('ReplicaSet');

    if (way === 'a takeover') {
      await world.ownWorker();
      expect((await world.roll({ target, replicas: 2 })).outcome).toBe('succeeded');
    } else if (way === 'recover') expect((await world.rollward('recover', target, '--finish')).code).toBe(0);
    else {
      if (way === 'a rollout that the pause refuses') {
        await world.kubectl(['delete', 'lease', 'rollward-deployment-web']);
        await world.ownWorker();
        expect(codes(await world.roll({ target, replicas: 2 }))).toEqual(['Paused', 'Restored']);
      }
      expect(await shell(world, metadata.annotations['rollward/way-out'])).toMatchObject({ code: 0 });
    }
    await world.referee.until('both pods serve', (moment) => readyIn(moment, OLD) === 2 && moment.pods.length === 2);
    const { paused, revisionHistoryLimit } = (await world.get('Deployment')).spec;
    expect([paused, revisionHistoryLimit]).toEqual([undefined, 0]);
    expect((await world.list('ReplicaSet')).map(({ metadata }) => metadata.uid)).toEqual([replicaSet.uid]);
  },
);

test('a pod that is deleted in the middle of a drain is replaced at once, by one that serves', async ({ world }) => {
  const { target, proxy } = await racing(world, 'ReplicaSet', {}, 0);
  const scaleDown = proxy.hold(({ url, body }) => !url.includes('dryRun') && body.includes('"spec":{"replicas":1,'));
  await world.ownWorker(proxy);
  const rollout = await world.start({ target, replicas: 1, drain });
  const goOn = await scaleDown;
  const pods = await world.list('Pod');
  await world.api.delete(pods.find(({ metadata, spec }) => spec.nodeName && !metadata.labels['rollward/draining']));
  await eventually('it has two stand-ins', async () => (await world.list('Pod')).filter(isStandIn).length === 2);
  await goOn();
  expect((await rollout.result()).outcome).toBe('succeeded');
  await world.expectPods({ [OLD]: 1 });
  // The stand-in that the scale-down left goes first, and then the drained pod.
  const drained = pods.find(({ metadata }) => metadata.labels['rollward/draining']).metadata.name;
  const deletions = proxy.requests.filter(({ method, url }) => method === 'DELETE' && url.includes('/pods/'));
  expect(deletions.findIndex(({ url }) => url.includes(drained))).toBeGreaterThan(0);
});

test.for(only([], [{ image: NEW }, { replicas: 1 }]))(
  'a worker that is killed at every write that changes something still drains each pod, and ends: %j',
  { timeout: 900_000 },
  async (change, { world }) => {
    const { target, proxy, expectDrained } = await racing(world, 'Deployment', {}, 0);
    let worker = await world.ownWorker(proxy);
    const latest = new Map<string, string>();
    let restart: Promise<void> | undefined;
    // The write arrives, and its sender never learns of it.
    proxy.rule((seen, _, forward) => {
      if (!isWorkloadWrite(seen) || restart) return false;
      const { metadata, spec } = JSON.parse(seen.body);
      const written = JSON.stringify([metadata?.labels, metadata?.annotations, spec]);
      // The last writes of a rollout have no token. Each attempt makes them anew, to move the resourceVersion.
      const isLast = !seen.url.includes('/pods/') && !metadata.annotations?.['rollward/fence'];
      if (isLast || latest.get(seen.url) === written) return false;
      latest.set(seen.url, written);
      restart = worker.kill().then(async () => {
        await forward();
        worker = await world.ownWorker(proxy);
        restart = undefined;
      });
      return true;
    });
    const { outcome } = await world.roll({ target, drain, ...change });
    await restart;
    expect(outcome).toBe('succeeded');
    await expectDrained(change.image ? { [NEW]: 2 } : { [OLD]: 1 });
  },
);
