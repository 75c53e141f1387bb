import { expect } from 'vitest';
import { deployKind } from '../support/any-kind.js';
import { eventually } from '../support/eventually.js';
import { readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';
import { shell } from '../support/shell.js';
import { only } from '../support/kinds.js';

const SELECTOR = { app: 'web' };
const blueGreen = { activeService: 'web', propagation: '200ms' };

async function abandon(world: World, kind: string, input: object) {
  const target = await deployKind(world, kind, { replicas: 2 });
  await world.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web' },
    spec: { selector: SELECTOR, ports: [{ port: 80 }] },
  });
  const worker = await world.ownWorker();
  const rollout = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }], ...input });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  // A watch outlives its terminated workflow by some seconds, and would put back what the test does next.
  await worker.kill();
  await rollout.handle.terminate();
  return target;
}

test.for([
  { kind: 'Deployment', input: { blueGreen, steps: [{ approval: 'qa' }] } },
  { kind: 'StatefulSet', input: {} },
])('the commands that kubectl describe shows free a $kind', async ({ kind, input }, { world }) => {
  const target = await abandon(world, kind, input);
  const described = await world.kubectl(['describe', target]);
  const [script] = /# Rollward holds[^]*rollward\/way-out-\n/.exec(described)!;

  expect(await shell(world, script)).toMatchObject({ code: 0 });
  await world.kubectl(['set', 'image', target, `app=${V3}`]);
  await world.referee.until('a later deploy has rolled out', (moment) => readyIn(moment, V3) === 2);
  expect((await world.get('Service')).spec.selector).toEqual(SELECTOR);
  expect(
    JSON.stringify([await world.get(kind), await world.get('Service')].map(({ metadata }) => metadata.annotations)),
  ).not.toContain('rollward/');
  expect(await world.list('Lease')).toEqual([]);
});

test('the policy of deploy/ makes kubectl print a way out that works, and only for a held workload', async ({
  world,
}) => {
  const target = await abandon(world, 'Deployment', {});
  const setImage = (image: string) => shell(world, `kubectl set image ${target} -n ${world.namespace} app=${image}`);
  const [, commands] = /^Warning: .*Rollward holds this workload.* or run: (.*)$/m.exec((await setImage(V3)).stderr)!;

  expect(await shell(world, commands!)).toMatchObject({ code: 0 });
  await world.referee.until('the deploy has rolled out', (moment) => readyIn(moment, V3) === 2);
  expect(await setImage(V2)).toMatchObject({ code: 0, stderr: '' });
});

test.for(
  only(
    [1, 3],
    [
      { way: 'a later rollout', keepsLease: false, args: ['start', `--image=${V3}`] },
      { way: 'a later rollout', keepsLease: true, args: ['start', `--image=${V3}`] },
      { way: 'a rollout that changes nothing', keepsLease: false, args: ['start', `--image=${V2}`] },
      { way: 'recover', keepsLease: false, args: ['recover', '--finish'] },
      { way: 'recover', keepsLease: true, args: ['recover', '--finish'] },
    ],
  ),
)(
  '$way mends a Service that was left narrowed (Lease kept: $keepsLease)',
  async ({ keepsLease, args: [verb, flag] }, { world }) => {
    const target = await abandon(world, 'Deployment', { blueGreen, steps: [{ approval: 'qa' }] });
    await world.patch('Deployment', 'web', {
      spec: { minReadySeconds: null, progressDeadlineSeconds: null, paused: null },
    });
    if (!keepsLease) await world.kubectl(['delete', 'lease', 'rollward-deployment-web']);
    await world.referee.until(
      'only new pods are left',
      (moment) => moment.pods.length === 2 && readyIn(moment, V2) === 2,
    );

    if (verb === 'start') await world.ownWorker();
    const { code, json } = await world.rollward(verb!, target, flag!, '-o', 'json');
    expect(code, JSON.stringify(json.findings)).toBe(0);
    if (verb === 'start' || !keepsLease) expect(codes(json)).toContain('Restored');
    expect((await world.get('Service')).spec.selector).toEqual(SELECTOR);
    await eventually('it has endpoints', async () =>
      JSON.stringify(await world.list('EndpointSlice')).includes('"ready":true'),
    );
  },
);
