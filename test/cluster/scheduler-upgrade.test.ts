import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { inPool } from '../support/pool.js';
import { podsIn, readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { deployScheduler, schedulerFile, schedulerImage, test } from '../support/schedulers.js';
import type { World } from '../support/world.js';

const OLD = schedulerImage('1.22.4');
const NEW = schedulerImage('1.23.6');
const RAISED = { TaintToleration: 3, NodeAffinity: 2, InterPodAffinity: 2 };
const FLAT = { TaintToleration: 1, NodeAffinity: 1, InterPodAffinity: 1 };

const upgrade = (world: World, input: object) => world.start(input, undefined, 'schedulerUpgrade');
const names = async (world: World, kind: string) =>
  (await world.list(kind)).map(({ metadata }) => metadata.name).sort();
const errors = ({ findings }) => findings.filter(({ severity }) => severity === 'error');

/** A pod prefers the roomy node, which has a soft taint. Which of the two wins depends on the weights. */
async function addTwoNodes(world: World) {
  const [roomy, clean] = await world.addNodes(
    { cpu: '16', labels: { liked: 'yes' }, taints: [{ key: 'soft', effect: 'PreferNoSchedule' }] },
    { cpu: '2' },
  );
  let probes = 0;
  return async () => {
    const name = `probe-${probes++}`;
    const preference = { matchExpressions: [{ key: 'liked', operator: 'Exists' }] };
    const spec = {
      ...inPool(world.namespace),
      schedulerName: world.namespace,
      terminationGracePeriodSeconds: 0,
      affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } },
      containers: [{ name: 'app', image: 'probe:1', resources: { requests: { cpu: '500m' } } }],
    };
    await world.create({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });
    const node = await eventually('the probe is bound', async () => (await world.get('Pod', name)).spec.nodeName);
    await world.api.call({ method: 'DELETE', path: `/api/v1/namespaces/${world.namespace}/pods/${name}` });
    return { [roomy!]: 'roomy', [clean!]: 'clean' }[node];
  };
}

async function expectTidy(world: World, configMaps: number) {
  expect(await names(world, 'Lease')).not.toContainEqual(expect.stringContaining('rollward'));
  expect(await names(world, 'Pod')).not.toContainEqual(expect.stringContaining('canary'));
  const objects = [
    ...(await world.list('ConfigMap')),
    ...(await world.list('ReplicaSet')),
    await world.get('Deployment', 'scheduler'),
  ];
  expect(JSON.stringify(objects.map(({ metadata }) => metadata.annotations))).not.toContain('rollward/');
  expect(await names(world, 'ConfigMap')).toHaveLength(configMaps);
}

thorough(test)(
  'a new image alone keeps the old weights, which expect finds and an upgrade cures',
  async ({ world }) => {
    const landing = await addTwoNodes(world);
    const { target, selector } = await deployScheduler(world, { flags: ['-v=2'] });
    const waiting = await upgrade(world, { selector, expect: RAISED, progressDeadline: '10m' });
    await waiting.until('it watches', ({ journal }) => journal.length > 0);

    expect((await world.roll({ target, image: NEW })).outcome).toBe('succeeded');
    expect(await landing()).toBe('roomy');
    const stale = await (await upgrade(world, { target, expect: RAISED, progressDeadline: '1s' })).result();
    const [pod] = (await names(world, 'Pod')).filter((name) => name.startsWith('scheduler'));
    expect(stale.outcome).toBe('failed');
    expect(errors(stale).map(({ message }) => message)).toContainEqual(
      expect.stringMatching(new RegExp(`${pod}.*TaintToleration`)),
    );
    expect((await waiting.status()).outcome).toBeNull();

    const cured = await (await upgrade(world, { target, to: '1.23' })).result();
    expect(cured).toMatchObject({ outcome: 'succeeded', scheduler: { profiles: [{ before: FLAT, after: RAISED }] } });
    expect(await landing()).toBe('clean');
    expect((await waiting.result()).outcome).toBe('succeeded');
    expect((await (await upgrade(world, { target, to: '1.23' })).result()).outcome).toBe('unchanged');
  },
);

test('an upgrade moves every replica to the new weights, in one change and a new ConfigMap', async ({ world }) => {
  const landing = await addTwoNodes(world);
  const file = `# Ours.\n${schedulerFile(world, { apiVersion: 'v1beta1' })}`;
  const { target } = await deployScheduler(world, { file, replicas: 2 });
  const before = await world.get('ConfigMap', 'scheduler');
  expect(await landing()).toBe('roomy');

  const run = await world.rollward('scheduler', 'upgrade', target, '--to', '1.23', '--image', NEW);

  expect(run, run.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('2 replicas verified') });
  expect(run.stderr).toMatch(/TaintToleration +1 -> 3/);
  expect(run.stderr).toContain('raised to --v=2');
  expect(await landing()).toBe('clean');
  expect(await world.get('ConfigMap', 'scheduler')).toEqual(before);
  expect((await world.list('ConfigMap')).at(-1).data['config.yaml']).toContain('# Ours.');
  expect(await names(world, 'ReplicaSet')).toHaveLength(2);
  await expectTidy(world, 2);
});

thorough(test)(
  'keep leaves placement as it was, and without a leader lock the versions never overlap',
  async ({ world }) => {
    const landing = await addTwoNodes(world);
    const file = schedulerFile(world, { leaderElection: { leaderElect: false } });
    const { selector } = await deployScheduler(world, { file });

    const result = await (await upgrade(world, { selector, image: NEW, weights: 'keep' })).result();

    expect(result).toMatchObject({
      outcome: 'succeeded',
      target: 'deployment/scheduler',
      scheduler: { fullStop: true, profiles: [{ after: FLAT }] },
    });
    expect(await landing()).toBe('roomy');
    const undone = await world.roll({ target: result.target, toRevision: 0 });
    expect([undone.outcome, ...codes(undone)]).toEqual(expect.arrayContaining(['succeeded', 'Downtime']));
    expect(
      (await world.referee.moments()).filter((moment) => podsIn(moment, OLD) > 0 && podsIn(moment, NEW) > 0),
    ).toEqual([]);
  },
);

test('a scheduler that is healthy and binds nothing is rolled back, and the old one binds again', async ({ world }) => {
  // An extender that cannot work with the new version.
  const extender = createServer((request, response) => {
    void json(request).then(({ Nodes }: any) =>
      response.end(JSON.stringify(readyIn(world.referee.latest(), OLD) > 0 ? { Nodes } : { Error: 'unknown caller' })),
    );
  });
  await new Promise<void>((resolve) => extender.listen(0, '127.0.0.1', resolve));
  world.atEnd(() => extender.close());
  const urlPrefix = `http://127.0.0.1:${(extender.address() as AddressInfo).port}`;
  const landing = await addTwoNodes(world);
  const { target } = await deployScheduler(world, {
    file: schedulerFile(world, { extenders: [{ urlPrefix, filterVerb: 'filter' }] }),
  });
  const { template } = (await world.get('Deployment', 'scheduler')).spec;

  const result = await (await upgrade(world, { target, image: NEW, progressDeadline: '15s' })).result();

  expect(result.outcome).toBe('rolled-back');
  expect(errors(result)).toMatchObject([{ code: 'BindsNothing' }]);
  expect(errors(result)[0].evidence.join()).toContain('unknown caller');
  expect((await world.get('Deployment', 'scheduler')).spec.template).toEqual(template);
  expect(await names(world, 'ReplicaSet')).toHaveLength(1);
  await expectTidy(world, 1);
  expect(await landing()).toBe('roomy');
});

thorough(test)(
  'kills after the ConfigMap and during verification leave one ConfigMap and no canary',
  async ({ quietWorld: world }) => {
    const { target } = await deployScheduler(world);
    const proxy = await world.startProxy();
    const creates = (plural: string) =>
      proxy.hold(({ method, url }) => method === 'POST' && url.endsWith(`/${plural}`));
    const moments = [creates('configmaps'), creates('pods')];
    let worker = await world.ownWorker(proxy);
    const run = await upgrade(world, { target, image: NEW });

    for (const moment of moments) {
      const letThrough = await moment;
      await worker.kill();
      expect(await letThrough()).toBe(201);
      worker = await world.ownWorker(proxy);
    }

    const result = await run.result();
    expect(result.outcome).toBe('succeeded');
    expect(codes(result)).toContain('Resumed');
    await expectTidy(world, 2);
  },
);

test('what cannot work is refused, and changes nothing', async ({ world }) => {
  const { target } = await deployScheduler(world);
  const cases = [
    [{ image: schedulerImage('1.25.3') }, 'UnsupportedCluster', /1\.25 scheduler.*API server of v1\.23/],
    [{ image: NEW, to: '1.22' }, 'InvalidInput', /to is 1\.22, but the image/],
    [{ to: '1.23' }, 'InvalidInput', /image is missing/],
    [{ image: NEW, weights: 'keep', expect: RAISED }, 'WeightMismatch', /TaintToleration/],
    [{ image: NEW, wieghts: 'keep' }, 'InvalidInput', /wieghts/],
  ] as const;
  for (const [input, code, says] of cases) {
    const result = await (await upgrade(world, { target, ...input })).result();
    expect(result.outcome).toBe('refused');
    expect(errors(result)[0]).toMatchObject({ code, message: expect.stringMatching(says) });
  }
  const plan = await (await upgrade(world, { target, image: NEW, dryRun: true })).result();
  expect(plan).toMatchObject({ outcome: 'unchanged', scheduler: { flags: { added: ['--v=2'] } } });
  expect(plan.scheduler!.file).toContain('v1beta3');
  expect((await world.get('Deployment', 'scheduler')).metadata.generation).toBe(1);
  await expectTidy(world, 1);
});

test('a static pod gets its converted file, and the command that only verifies', async ({ world }) => {
  const annotations = { 'kubernetes.io/config.mirror': 'hash' };
  const container = { name: 'kube-scheduler', image: OLD, command: ['kube-scheduler', '--leader-elect=true'] };
  await world.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'kube-scheduler-master', annotations, labels: { component: 'kube-scheduler' } },
    spec: { nodeName: (await world.addNodes({}))[0], containers: [container] },
  });

  const run = await world.rollward('scheduler', 'upgrade', '-l', 'component=kube-scheduler', '--to', '1.23');

  expect(run.code).toBe(2);
  expect(run.stdout).toMatch(/^apiVersion: kubescheduler.config.k8s.io\/v1beta3$/m);
  expect(run.stderr).toContain('cannot be changed through the API');
  expect(run.stderr).toMatch(/rollward scheduler upgrade .*--expect .*TaintToleration=3/);
});
