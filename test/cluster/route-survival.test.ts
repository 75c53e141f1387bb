import { setTimeout as sleep } from 'node:timers/promises';
import { expect, inject } from 'vitest';
import { eventually } from '../support/eventually.js';
import { isWrite, type Seen } from '../support/proxy.js';
import { codes } from '../support/rollout.js';
import { behindGateway, NEW, OLD, traffic } from '../support/routed.js';
import { shell } from '../support/shell.js';
import { ask, isLost, shareOf } from '../support/traffic.js';
import { V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';
import { only, thorough } from '../support/kinds.js';

const sortOf = ({ method, url }: Seen) => `${method} ${url.split('/namespaces/')[1]?.split('/')[1]}`;

test('a weighted rollout loses nothing, though its worker is killed at each sort of write', async ({ world }) => {
  const { target, losingNothing, expectRestored } = await behindGateway(world, { replicas: 2 });
  const proxy = await world.startProxy();
  let worker = await world.ownWorker(proxy);
  const killedAt: string[] = [];
  let isKilling = false;
  const killsOfEach = inject('everyKind') ? 6 : 1;
  // Each write arrives, and its sender never learns of it.
  proxy.rule((seen, _, forward) => {
    if (!isWrite(seen) || isKilling) return false;
    if (killedAt.filter((sort) => sort === sortOf(seen)).length >= killsOfEach) return false;
    killedAt.push(sortOf(seen));
    void worker.kill().then(async () => {
      await forward();
      worker = await world.ownWorker(proxy);
      isKilling = false;
    });
    return (isKilling = true);
  });

  const result = await losingNothing(() => world.roll({ target, image: NEW, traffic, steps: [{ weight: 50 }] }));
  await eventually('the last worker is up', () => !isKilling);
  expect(result.outcome).toBe('succeeded');
  expect(killedAt).toEqual(expect.arrayContaining(['PUT httproutes', 'PUT pods', 'DELETE pods', 'POST services']));
  await world.expectPods({ [NEW]: 2 });
  await expectRestored();
}, 900_000);

/** These tests are about where the route ends up, so nothing lags. */
async function abandonedAtGate(world: World) {
  const site = await behindGateway(world, { lagMs: 0, replicas: 2, image: V1 });
  const worker = await world.ownWorker();
  const input = { traffic: { ...traffic, propagation: '200ms' }, steps: [{ weight: 25 }, { approval: 'qa' }] };
  const rollout = await world.start({ target: site.target, image: V2, ...input });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  await worker.kill();
  await rollout.handle.terminate();
  return site;
}

const servedBy = (url: string, image: string) =>
  eventually(`only ${image} answers`, async () => (await shareOf(url, image, 20)) === 100);

test.for(
  only(
    [0, 3],
    [
      { way: 'the next rollout', keepsLease: false, args: ['start', `--image=${V3}`], image: V3 },
      { way: 'a takeover', keepsLease: true, args: ['start', `--image=${V3}`], image: V3 },
      { way: 'recover', keepsLease: false, args: ['recover', '--finish'], image: V2 },
      { way: 'recover', keepsLease: true, args: ['recover', '--revert'], image: V1 },
    ],
  ),
)('$way restores a route that is causing an outage (Lease kept: $keepsLease)', async (row, { world }) => {
  const { target, url, expectRestored } = await abandonedAtGate(world);
  const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  await world.patch('Deployment', 'web', {
    spec: { minReadySeconds: null, progressDeadlineSeconds: null, paused: null, strategy },
  });
  if (!row.keepsLease) await world.kubectl(['delete', 'lease', 'rollward-deployment-web']);
  await eventually('requests are lost', async () => (await ask(url)).startsWith('lost: 503'));

  const [verb, flag] = row.args;
  if (verb === 'start') await world.ownWorker();
  const { code, json } = await world.rollward(verb!, target, flag!, '-o', 'json');
  expect(code, JSON.stringify(json)).toBe(row.image === V1 ? 3 : 0);
  if (!row.keepsLease) expect(codes(json)).toContain('Restored');
  await servedBy(url, row.image);
  // With no lock, recover leaves the workload as it is.
  if (verb === 'start' || row.keepsLease) await expectRestored();
});

thorough(test)(
  'a rollout that the hold of a lost one refuses restores the route, before anyone lifts that hold',
  async ({ world }) => {
    const { target } = await abandonedAtGate(world);
    await world.kubectl(['delete', 'lease', 'rollward-deployment-web']);
    await world.ownWorker();
    expect(codes(await world.roll({ target, image: V3 }))).toEqual(['Paused', 'NoPreStop', 'Restored']);
    expect(JSON.stringify((await world.get('HTTPRoute')).spec)).not.toContain('rollward');
  },
);

test('the commands on the workload restore the route before they free the pods', async ({ world }) => {
  const { target, url } = await abandonedAtGate(world);
  const [script] = /# Rollward holds[^]*rollward\/way-out-\n/.exec(
    await world.kubectl(['describe', target]).then((text) => text.replace(/\nEvents:[^]*/, '')),
  )!;
  expect(script.indexOf('httproute/web')).toBeLessThan(script.indexOf('kubectl patch deployment'));
  expect(await shell(world, script)).toMatchObject({ code: 0 });
  await servedBy(url, V2);
  await sleep(300);
  expect(isLost(await ask(url))).toBe(false);
  expect((await world.list('Service')).map(({ metadata }) => metadata.name)).toEqual(['web']);
  expect(JSON.stringify((await world.get('HTTPRoute')).spec)).not.toContain('rollward');
});

thorough(test)('recover finishes an abandoned weighted rollout, and loses nothing', async ({ world }) => {
  const { target, losingNothing, expectRestored } = await behindGateway(world, { replicas: 2, image: OLD });
  const rollout = await world.start({ target, image: NEW, traffic, steps: [{ weight: 5 }, { approval: 'qa' }] });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  await rollout.handle.terminate();
  expect((await losingNothing(() => world.rollward('recover', target, '--finish'))).code).toBe(0);
  await world.expectPods({ [NEW]: 2 });
  await expectRestored();
});
