import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { LAST_APPLIED } from '../../src/model/kubernetes.js';
import { eventually } from '../support/eventually.js';
import { arrivals, deletePod, deploySet, expectSetToEnd, setManifest } from '../support/in-place.js';
import { run } from '../support/programs.js';
import { answer, isWorkloadWrite } from '../support/proxy.js';
import { podsIn, readyIn } from '../support/referee.js';
import type { Rollout } from '../support/rollout.js';
import { manifestOf, ONE_BY_ONE, rollingUpdate, V1, V2, V3 } from '../support/workloads.js';
import { servers, test, type World } from '../support/world.js';
import { only, thorough } from '../support/kinds.js';

const CANARY = { image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] };
const SYNC = [
  'apply',
  '--server-side',
  '--force-conflicts',
  '--field-manager=argocd-controller',
  '--validate=false',
  '-f',
  '-',
];

async function atGate(world: World, input: object) {
  const rollout = await world.start({ ...CANARY, ...input });
  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  return rollout;
}

const standsAt = (world: World, old: number, fresh: number) =>
  world.referee.until(
    `${fresh} of ${old + fresh} pods are new`,
    (now) => now.pods.length === old + fresh && readyIn(now, V1) === old && readyIn(now, V2) === fresh,
  );
const reports = (rollout: Rollout, words: RegExp) =>
  rollout.until(`a finding says ${words}`, ({ findings }) => findings.some(({ message }) => words.test(message)));
const isParked = (world: World) =>
  eventually('it is parked, and nothing is left to put back', async () => {
    const [{ spec }, [lease]] = await Promise.all([world.get('Deployment'), world.list('Lease')]);
    return spec.paused && !lease.metadata.annotations['rollward/lock'].includes('"push"');
  });
/** Unlike a kill, this hands its watch over at once. */
const stop = (worker: { process: ChildProcess }) => {
  worker.process.kill('SIGTERM');
  return once(worker.process, 'exit');
};
async function takeWayOut(world: World, kind: string) {
  const script = (await world.get(kind)).metadata.annotations['rollward/way-out'];
  const env = { ...world.env, KUBECONFIG: world.kubeconfig, PATH: dirname(servers.kubectl), HOME: servers.folder };
  expect(await run('/bin/sh', ['-ec', script], env)).toMatchObject({ code: 0 });
}
/** Without the annotation, kubectl would take over every field of its manager, and remove those that the manifest lacks. */
async function syncSet(world: World) {
  await world.patch('StatefulSet', 'web', { metadata: { annotations: { [LAST_APPLIED]: null } } });
  await world.kubectl(SYNC, JSON.stringify(setManifest(world, 'StatefulSet', { image: V2, replicas: 2 })));
}
const scale = (world: World, target: string, size: number) => world.kubectl(['scale', target, `--replicas=${size}`]);

test('a Deployment is put back after a growth, a size of 0 and back, a sync and a replace', async ({ world }) => {
  const target = await world.workload('Deployment');
  const rollout = await atGate(world, { target, ...ONE_BY_ONE });

  await scale(world, target, 6);
  await reports(rollout, /^Field manager kubectl changed the size of deployment.web, .* 2 new pods, where 1 may be/);
  await standsAt(world, 5, 1);
  await isParked(world);
  await scale(world, target, 0);
  await standsAt(world, 0, 0);
  await scale(world, target, 3);
  await reports(rollout, /3 new pods, where 1 may be/);
  await standsAt(world, 2, 1);
  await isParked(world);

  await world.referee.reset();
  const manifest = manifestOf('Deployment', { image: V2, spec: rollingUpdate(2, 0) });
  await world.kubectl(SYNC, JSON.stringify(manifest));
  await reports(rollout, /^Field manager argocd-controller changed spec.strategy/);
  await standsAt(world, 2, 1);
  await isParked(world);
  await world.kubectl(['replace', '-f', '-'], JSON.stringify(manifest));
  await reports(rollout, /^Field manager kubectl-replace changed spec.strategy/);
  await standsAt(world, 2, 1);
  await isParked(world);

  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  await world.expectPods({ [V2]: 3 });
  await world.expectBounds(3, 5);
  expect((await world.get('Deployment')).spec.strategy).toEqual(manifest.spec.strategy);
  await world.expectNothingLeftBehind();
});

thorough(test)(
  'a resume with no worker is put back within the bounds, and the way out with kubectl is not',
  async ({ world }) => {
    const target = await world.workload('Deployment');
    let worker = await world.ownWorker();
    const rollout = await atGate(world, { target, ...ONE_BY_ONE });
    await stop(worker);
    await world.kubectl(['rollout', 'resume', target]);
    await standsAt(world, 0, 3);
    await world.referee.reset();
    worker = await world.ownWorker();
    await reports(rollout, /resumed deployment.web.* 3 new pods, where 1 may be/);
    await standsAt(world, 2, 1);
    await isParked(world);
    await world.expectBounds(3, 4);

    await stop(worker);
    await takeWayOut(world, 'Deployment');
    await standsAt(world, 0, 3);
    await world.referee.reset();
    await world.ownWorker();
    expect((await rollout.result()).outcome).toBe('superseded');
    expect(await world.referee.sizes(V1)).toEqual([0]);
  },
);

test.for(only([0, 2], ['Deployment', 'DeploymentConfig', 'ReplicationController']))(
  'a pause between steps keeps the new side of a %s',
  async (kind, { world }) => {
    const target = await world.workload(kind);
    const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE, rollDelay: '50s' });
    await rollout.until('it is between steps', ({ waitingFor }) => waitingFor === 'delay');
    await rollout.pause();
    const { name, kind: controller } = await eventually('it has its controller', async () => {
      const made = (await world.workloadObjects()).findLast(
        ({ spec }) => spec.template.spec.containers[0].image === V2,
      );
      return made && { name: made.metadata.name, kind: made.kind };
    });

    if (kind === 'ReplicationController') await scale(world, `${controller}/${name}`, 3);
    else await world.patch(kind, 'web', { spec: { paused: null } });
    await reports(
      rollout,
      kind === 'ReplicationController' ? /^Field manager kubectl changed the size/ : /^Someone resumed/,
    );
    await standsAt(world, 3, 1);
    if (kind !== 'ReplicationController') {
      await world.patch(kind, 'web', { spec: { replicas: 6 } });
      await standsAt(world, 6, 1);
    }

    await rollout.handle.signal('abort');
    expect((await rollout.result()).outcome).toBe('aborted');
    expect((await world.referee.extremes()).leastReady).toBe(3);
    await world.expectNothingLeftBehind();
  },
);

test('a sync on the way to a halt does not take a Deployment past it', async ({ world }) => {
  const image = 'web:v2-ready-in-2s';
  const target = await world.workload('Deployment');
  const rollout = await world.start({ ...CANARY, image, target, ...ONE_BY_ONE });
  await world.referee.until('the canary is starting', (now) => podsIn(now, image) === 1);
  const spec = { minReadySeconds: 0, ...rollingUpdate(2, 0) };
  await world.kubectl(SYNC, JSON.stringify(manifestOf('Deployment', { image, spec })));

  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  await reports(rollout, /^Field manager argocd-controller/);
  await world.expectPods({ [V1]: 2, [image]: 1 });
});

test("a sync during blue-green's preview leaves the active Service on the whole old version", async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web' },
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  };
  await world.create(service);
  const rollout = await atGate(world, {
    target,
    blueGreen: { activeService: 'web', propagation: '200ms' },
    steps: [{ approval: 'qa' }],
  });
  const { selector } = (await world.get('Service')).spec;

  const manifest = manifestOf('Deployment', { image: V2, replicas: 2, spec: { minReadySeconds: 0 } });
  await world.kubectl(SYNC, JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [manifest, service] }));
  await reports(rollout, /^Field manager argocd-controller changed spec.minReadySeconds/);
  await expect.poll(async () => (await world.get('Service')).spec.selector, { timeout: 30_000 }).toEqual(selector);
  await standsAt(world, 2, 2);

  await rollout.handle.signal('abort');
  expect((await rollout.result()).outcome).toBe('aborted');
  await world.expectPods({ [V1]: 2 });
  await world.expectNothingLeftBehind();
});

test('a DaemonSet is put back after a node joins, an eviction and a sync', async ({ world }) => {
  const target = await deploySet(world, 'DaemonSet', { replicas: 2 });
  const rollout = await atGate(world, { target });
  const canary = (await world.referee.now()).pods.find(({ image }) => image === V2)!.name;

  const [node] = await world.addNodes({});
  await reports(rollout, /^Someone added a node or evicted a pod of daemonset.web/);
  await standsAt(world, 2, 1);
  const evicted = (await world.referee.now()).pods.find((pod) => pod.node === node)!.name;
  await deletePod(world, evicted);
  await world.referee.until('it has gone', ({ pods }) => !pods.some(({ name }) => name === evicted));
  await standsAt(world, 2, 1);
  await eventually(
    'it has its own template',
    async () => !(await world.get('DaemonSet')).metadata.annotations['rollward/own-revision'],
  );

  const spec = { updateStrategy: { type: 'RollingUpdate' } };
  await world.kubectl(SYNC, JSON.stringify(setManifest(world, 'DaemonSet', { image: V2, spec })));
  await reports(rollout, /^Field manager argocd-controller changed spec.updateStrategy/);
  await standsAt(world, 2, 1);
  expect((await world.referee.now()).pods.find(({ image }) => image === V2)!.name).toBe(canary);

  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  await expectSetToEnd(world, 'DaemonSet', { [V2]: 3 }, 1);
});

test('no other ordinal of a StatefulSet gets the new version from a size of 0 and back, a growth or a sync', async ({
  world,
}) => {
  const target = await deploySet(world, 'StatefulSet', { replicas: 2 });
  const rollout = await atGate(world, { target });

  await scale(world, target, 0);
  await standsAt(world, 0, 0);
  await reports(rollout, /size was changed to 0/);
  await scale(world, target, 2);
  await standsAt(world, 1, 1);
  await reports(rollout, /size was changed to 2/);
  await syncSet(world);
  await eventually('it is guarded', async () => {
    const { template, updateStrategy } = (await world.get('StatefulSet')).spec;
    return template.spec.containers[0].image === V1 || updateStrategy.rollingUpdate?.partition === 2147483647;
  });
  await scale(world, target, 4);
  await standsAt(world, 3, 1);
  expect(await arrivals(world, V2)).toEqual(['web-1']);

  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  await expectSetToEnd(world, 'StatefulSet', { [V2]: 4 }, 0);
});

test('a StatefulSet with no partition to rely on waits with its earlier template, which the way out takes back', async ({
  world,
}) => {
  const target = await deploySet(world, 'StatefulSet', {
    replicas: 2,
    image: V3,
    spec: { updateStrategy: { type: 'OnDelete' } },
  });
  // Under OnDelete, status.currentRevision stays behind.
  await world.kubectl(['set', 'image', target, `app=${V1}`]);
  await eventually('it is seen', async () => (await world.get('StatefulSet')).status.observedGeneration === 2);
  for (const name of ['web-0', 'web-1']) await deletePod(world, name);
  await standsAt(world, 2, 0);
  const rollout = await atGate(world, { target });
  const image = async () => (await world.get('StatefulSet')).spec.template.spec.containers[0].image;

  await syncSet(world);
  await reports(rollout, /^Field manager argocd-controller changed spec.template/);
  await scale(world, target, 3);
  await standsAt(world, 2, 1);
  expect([await image(), await arrivals(world, V2)]).toEqual([V1, ['web-1']]);

  await takeWayOut(world, 'StatefulSet');
  expect([(await rollout.result()).outcome, await image()]).toEqual(['superseded', V2]);
});

thorough(test)('pods of a StatefulSet that became new with no worker are reported, and stay new', async ({ world }) => {
  const target = await deploySet(world, 'StatefulSet');
  const worker = await world.ownWorker();
  const rollout = await atGate(world, { target });
  await stop(worker);
  await world.kubectl(['patch', target, '-p', '{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}']);
  await standsAt(world, 0, 3);
  await world.referee.reset();

  await world.ownWorker();
  await reports(rollout, /^Field manager kubectl-patch changed spec.updateStrategy.* Not put back.*: web-0, web-1/);
  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  expect(await arrivals(world, V1)).toEqual([]);
  await expectSetToEnd(world, 'StatefulSet', { [V2]: 3 }, 3);
});

thorough(test)(
  'an abort interrupts a begin, a park and an unpark that the cluster keeps failing',
  async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 2 });
    const proxy = await world.startProxy();
    await world.ownWorker(proxy);
    const isNew = ({ template }) => template.spec.containers[0].image === V2;
    const moves = {
      begin: isNew,
      park: (spec) => isNew(spec) && spec.paused,
      unpark: (spec) => isNew(spec) && spec.paused && spec.minReadySeconds,
    };
    let failing = isNew;
    let failures = 0;
    proxy.rule((seen, response) => {
      const fails = isWorkloadWrite(seen) && seen.url.includes('/deployments/') && failing(JSON.parse(seen.body).spec);
      return fails && ++failures > 0 && answer(response, 503, { message: 'not now' });
    });

    for (const [move, matches] of Object.entries(moves)) {
      [failing, failures] = [matches, 0];
      const rollout = await (move === 'unpark' ? atGate(world, { target }) : world.start({ ...CANARY, target }));
      if (move === 'unpark') await rollout.handle.signal('approve');
      await eventually(`the ${move} fails`, () => failures > 0);
      await rollout.handle.signal('abort');
      expect((await rollout.result()).outcome, move).toBe('aborted');
      await world.expectPods({ [V1]: 2 });
    }
    await world.expectNothingLeftBehind();
  },
);
