import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { podsIn, readyIn, sizeIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { manifestOf, NEVER_READY, rollingUpdate, SLOW, V1, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

const target = 'deployment/web';

test('three DeploymentConfigs roll together under a quota with no room for deployer pods', async ({ world }) => {
  await world.kubectl(['create', 'quota', 'tight', '--hard=pods=3']);
  await eventually('the quota is in force', async () => (await world.get('ResourceQuota', 'tight')).status?.used);
  const manifests = ['a', 'b', 'c'].map((name) =>
    manifestOf('DeploymentConfig', { name, replicas: 1, labels: { name } }),
  );
  const results = await Promise.all(manifests.map((manifest) => world.roll({ manifest })));
  expect(results.map(({ outcome }) => outcome)).toEqual(['succeeded', 'succeeded', 'succeeded']);
});

test.for([rollingUpdate(2, 2), rollingUpdate(0, '25%')])(
  'one replica under %j is told of the downtime',
  async (spec, { world }) => {
    await world.workload('Deployment', { replicas: 1, spec });
    const plan = await world.roll({ target, image: V2, dryRun: true });
    expect([plan.minAvailable, codes(plan)]).toEqual([0, expect.arrayContaining(['Downtime'])]);
  },
);

test('an image that an automatic trigger owns gets a warning', async ({ world }) => {
  const triggers = [{ type: 'ImageChange', imageChangeParams: { automatic: true, containerNames: ['app'] } }];
  await world.workload('DeploymentConfig', { replicas: 1, spec: { triggers } });
  expect(codes(await world.roll({ target: 'dc/web', image: V2, dryRun: true }))).toEqual(['OtherWriter']);
});

thorough(test)('a pause is lifted although another writer has put the strategy back', async ({ world }) => {
  await world.workload('Deployment', { replicas: 4 });
  const rollout = await world.start({ target, image: SLOW, maxSurge: 1, maxUnavailable: 0 });
  await world.referee.until('it is under way', (moment) => sizeIn(moment, V1) < 4);
  await rollout.pause();
  await world.patch('Deployment', 'web', { spec: rollingUpdate('25%', '25%') });
  await rollout.handle.signal('resume');
  expect((await rollout.result()).outcome).toBe('succeeded');
  await world.expectNothingLeftBehind();
});

test("an earlier rollout's missed deadline is not held against this one", async ({ world }) => {
  await world.workload('Deployment', { replicas: 1, spec: { progressDeadlineSeconds: 1 } });
  await world.kubectl(['set', 'image', target, `app=${NEVER_READY}`]);
  await eventually('Kubernetes has given up', async () =>
    JSON.stringify((await world.get('Deployment')).status).includes('ProgressDeadlineExceeded'),
  );
  expect((await world.roll({ target, image: V2, progressDeadline: '30s' })).outcome).toBe('succeeded');
});

test("when the earlier version's ConfigMap has gone, the new pods stay and the cause is named", async ({ world }) => {
  await world.kubectl(['create', 'configmap', 'settings']);
  await world.workload('Deployment', { container: { envFrom: [{ configMapRef: { name: 'settings' } }] } });
  const rollout = await world.start({ manifest: manifestOf('Deployment', { image: SLOW }), progressDeadline: '6s' });
  await world.referee.until('it is under way', (moment) => podsIn(moment, V1) < 3);
  await rollout.pause();
  await world.kubectl(['delete', 'configmap', 'settings']);
  await rollout.handle.signal('abort');

  const result = await rollout.result();
  expect([result.outcome, codes(result)]).toEqual(['rollback-failed', ['Aborted', 'ConfigMissing']]);
  expect(readyIn(await world.referee.now())).toBe(3);
  await world.expectBounds(3, 4);
});
