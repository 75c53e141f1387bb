import { connect } from 'node:http2';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { only, thorough } from '../support/kinds.js';
import { startPrometheus } from '../support/prometheus.js';
import { deploy, exits } from '../support/releases.js';
import { codes } from '../support/rollout.js';
import { behindGateway } from '../support/routed.js';
import { gatewayFor, routeOf, serviceOf, startLoad } from '../support/traffic.js';
import { manifestOf, V1, V2, V3 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

/** These tests are not about lost requests, so nothing lags. */
const QUICK = { lagMs: 0, image: V1 };
const traffic = { httpRoute: 'web', propagation: '200ms' };

test('compare rolls back a version that fails 2% at weight 10, and promotes an equal one', async ({ world }) => {
  const [old, bad, equal] = ['v1-errors-0.2', 'v2-errors-2', 'v3-errors-0.2'].map(
    (words) => `web:${words}-ready-in-100ms`,
  ) as [string, string, string];
  const gateway = await behindGateway(world, { ...QUICK, replicas: 1, image: old });
  const { target, url, expectRestored } = gateway;
  const prometheus = await startPrometheus(servers.folder, () => Promise.resolve(gateway.metrics()));
  world.atEnd(prometheus.stop);
  const config = world.file(
    'config.yaml',
    JSON.stringify({ version: 1, prometheus: { main: { url: prometheus.url } } }),
  );
  await world.startWorker(`--config=${config}`);
  const count = (more = '') => `sum(http_requests_total{namespace="{{namespace}}", pod=~"{{pods}}"${more}})`;
  const check = {
    name: 'errors',
    interval: '1s',
    compare: { server: 'main', events: count(', code=~"5.."'), total: count() },
  };
  const roll = (image: string, weight: number, more = {}) =>
    world.start({ target, image, traffic, steps: [{ weight }, { check }], ...more });

  const starved = await roll(bad, 10, { progressDeadline: '6s' });
  const held = await starved.until('it is held', ({ held }) => held);
  expect(held.findings.at(-1)).toMatchObject({
    code: 'CheckInconclusive',
    message: expect.stringContaining('too little traffic'),
  });
  await starved.handle.signal('abort');
  await starved.result();

  world.atEnd(startLoad(url, 120));
  const rejected = await (await roll(bad, 10)).result();
  expect(rejected.outcome).toBe('rolled-back');
  expect(rejected.trafficWeights?.map(({ weight }) => weight)).toEqual([0, 10, 0, null]);
  expect(rejected.findings.find(({ code }) => code === 'CheckFailed')?.message).toMatch(
    /new pods had \d+ of \d+ \([12][.\d]*%\), and the old pods had \d+ of \d+ \(0\.[12]\d*%\)\. The evidence .* 100 is an alarm/,
  );
  expect((await (await roll(equal, 50)).result()).outcome).toBe('succeeded');
  await expectRestored();
});

test('a GRPCRoute gets its weight', async ({ world }) => {
  const rules = [{ matches: [{ method: { service: 'shop.Web' } }], backendRefs: [{ name: 'web', port: 80 }] }];
  const service = serviceOf('web', { appProtocol: 'kubernetes.io/h2c' });
  const { target, url, expectRestored } = await behindGateway(world, {
    ...QUICK,
    route: routeOf(rules, 'GRPCRoute'),
    service,
  });
  const steps = [{ weight: 25 }, { approval: 'qa' }];
  const rollout = await world.start({ target, image: V2, traffic: { grpcRoute: 'web', propagation: '200ms' }, steps });
  await rollout.until('the gate waits', ({ gate }) => gate);

  const session = connect(url);
  world.atEnd(() => session.destroy());
  const call = () =>
    text(session.request({ ':method': 'POST', ':path': '/shop.Web/Get', 'content-type': 'application/grpc' }).end());
  await eventually('a quarter of the calls reach the new version', async () => {
    const answers = await Promise.all(Array.from({ length: 40 }, call));
    return [V1, V2].map((image) => answers.filter((answer) => answer.trim() === image).length).join() === '30,10';
  });
  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  await expectRestored();
});

thorough(test)('a release rolls two workloads by weight on one route, and gives the route back', async ({ world }) => {
  const gateway = await gatewayFor({ ...servers, api: world.api }, world.namespace, 0);
  world.atEnd(() => gateway.stop());
  const names = ['web', 'api'];
  const route = routeOf(
    names.map((name) => ({ matches: [{ path: { value: `/${name}` } }], backendRefs: [{ name, port: 80 }] })),
  );
  const objects = (image: string) => [
    route,
    ...names.flatMap((name) => [
      serviceOf(name),
      manifestOf('Deployment', { name, image, replicas: 2, labels: { app: name } }),
    ]),
  ];
  const spec = world.file(
    'spec.yaml',
    JSON.stringify({ defaults: { traffic, steps: [{ header: { name: 'x-canary', value: 'yes' } }, { weight: 50 }] } }),
  );
  await exits(0, deploy(world, objects(V1), '--spec', spec));
  const before = await world.get('HTTPRoute');

  const { stages } = await exits(0, deploy(world, objects(V3), '--spec', spec));
  for (const { id } of stages.filter(({ type }) => type === 'rollout')) {
    const { json } = await world.rollward('status', id, '-o', 'json');
    expect(json.trafficWeights.map(({ weight }) => weight)).toEqual([0, 50, 100, null]);
    expect(codes(json)).not.toContain('OtherWriter');
  }
  const after = await world.get('HTTPRoute');
  expect([after.spec, after.metadata.annotations]).toEqual([before.spec, before.metadata.annotations]);
  expect(after.metadata.generation).toBeGreaterThan(before.metadata.generation + 6);
  expect((await world.list('Service')).length).toBe(2);
});

test.for(only([1], ['deleted', 'put back again and again']))(
  'a rollout whose route is %s goes back, and names that',
  async (deed, { world }) => {
    const { target, applyRoute } = await behindGateway(world, { ...QUICK, replicas: 2 });
    const rollout = await world.start({ target, image: V2, traffic, steps: [{ weight: 5 }, { approval: 'qa' }] });
    await rollout.until('the gate waits', ({ gate }) => gate);
    if (deed === 'deleted') await world.kubectl(['delete', 'httproute/web']);
    else
      await eventually('it has ended', async () => {
        if (JSON.stringify((await world.get('HTTPRoute')).spec).includes('rollward'))
          await applyRoute('--force-conflicts');
        return (await rollout.status()).outcome;
      });

    const { outcome, findings } = await rollout.result();
    expect([outcome, findings.find(({ severity }) => severity === 'error')?.message]).toEqual([
      'rolled-back',
      expect.stringMatching(
        deed === 'deleted' ? /deleted HTTPRoute web/ : /kubectl has changed spec.rules .* again and again/,
      ),
    ]);
    await world.expectPods({ [V1]: 2 });
    expect((await world.list('Service')).length).toBe(1);
  },
);

thorough(test)(
  'a workload that is resized at a gate loses no pod to a drain, and one with no pods ends',
  async ({ world }) => {
    const { target, expectRestored } = await behindGateway(world, { ...QUICK, replicas: 1 });
    const steps = [{ approval: 'begin' }, { weight: 5 }, { approval: 'more' }, { weight: 50 }];
    const rollout = await world.start({ target, image: V2, traffic, steps });
    for (const [name, replicas] of [
      ['begin', 3],
      ['more', 0],
    ] as const) {
      await rollout.until(`gate ${name} waits`, ({ gate }) => gate?.name === name);
      if (name === 'more') expect((await world.referee.everSeen(V1)).pods).toBe(3);
      await world.patch('Deployment', 'web', { spec: { replicas } });
      await world.referee.until(
        'it has that size',
        ({ pods }) => pods.filter(({ ready }) => ready).length === replicas,
      );
      await rollout.handle.signal('approve', { step: name });
    }
    expect((await rollout.result()).outcome).toBe('succeeded');
    await expectRestored();
  },
);

thorough(test)('a hotfix takes a split route over, and goes on after a short wait', async ({ world }) => {
  const { target, expectRestored } = await behindGateway(world, { ...QUICK, replicas: 2 });
  const first = await world.start({ target, image: V2, traffic, steps: [{ weight: 5 }, { approval: 'qa' }] });
  await first.until('the gate waits', ({ gate }) => gate);
  const steps = [{ weight: 50 }, { wait: '2s' }];
  const hotfix = await world.roll({
    target,
    image: V3,
    traffic,
    steps,
    onConflict: 'replace',
    progressDeadline: '30s',
  });
  expect([(await first.result()).outcome, hotfix.outcome]).toEqual(['superseded', 'succeeded']);
  await world.expectPods({ [V3]: 2 });
  await expectRestored();
});

thorough(test)("a pipeline's undo moves the traffic as its stage did", async ({ world }) => {
  const { target, expectRestored } = await behindGateway(world, { ...QUICK, replicas: 1 });
  const stages = [
    { name: 'web', rollout: { target, image: V2, traffic, steps: [{ weight: 30 }] } },
    { name: 'last', needs: ['web'], approval: 'go', rollout: { target, replicas: 2 } },
  ];
  const pipeline = await world.start({ name: 'shop', stages }, undefined, 'pipeline');
  await pipeline.until('the gate waits', ({ gate }) => gate);
  await pipeline.handle.signal('abort');
  const [{ id, undoId }] = (await pipeline.result()).stages as any;
  const weightsOf = async (child: string) =>
    (await world.rollward('status', child, '-o', 'json')).json.trafficWeights.map(({ weight }) => weight);
  expect([await weightsOf(id), await weightsOf(undoId)]).toEqual([
    [0, 30, 100, null],
    [0, 100, null],
  ]);
  await world.expectPods({ [V1]: 1 });
  await expectRestored();
});

test('the plan finds a route that is not accepted, and a policy that would not follow', async ({ world }) => {
  const { target } = await behindGateway(world, QUICK);
  const roll = (more = {}) =>
    world.expectNoChange(() => world.roll({ target, image: V2, traffic, steps: [{ weight: 40 }], ...more }));
  expect((await roll({ dryRun: true })).course?.at(-1)).toEqual({
    stage: 'weight 40',
    old: 2,
    new: 2,
    percent: 50,
    weight: 40,
  });
  expect((await roll({ traffic: { httpRoute: 'wbe' } })).findings[0]?.message).toContain('there is no HTTPRoute wbe');

  const spec = {
    targetRefs: [{ group: '', kind: 'Service', name: 'web' }],
    validation: { hostname: 'web', wellKnownCACertificates: 'System' },
  };
  await world.apply({
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'BackendTLSPolicy',
    metadata: { name: 'tls' },
    spec,
  });
  await world.patch('HTTPRoute', 'web', { spec: { parentRefs: [{ name: 'sandbox', sectionName: 'none' }] } });
  const refused = await roll();
  expect([refused.outcome, codes(refused)]).toEqual(['refused', ['RouteNotAccepted', 'UnsafeRouting']]);
});
