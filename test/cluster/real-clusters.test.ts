import { expect } from 'vitest';
import { reportPlan } from '../../src/activities/rollout/dry-run.js';
import { KubeApi } from '../../src/kubernetes/api.js';
import { readRequest } from '../../src/manifests/read-request.js';
import { setManifest } from '../support/in-place.js';
import { forKinds } from '../support/kinds.js';
import { inPool } from '../support/pool.js';
import { answer } from '../support/proxy.js';
import { codes } from '../support/rollout.js';
import { manifestOf, ONE_BY_ONE, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

/** The findings of a plan, on a cluster that also gives these answers, by the end of their paths. */
async function planWith(world: World, input: object, answers: Record<string, [number, object]> = {}) {
  const proxy = await world.startProxy();
  proxy.rule(({ url }, response) => {
    const [, given] = Object.entries(answers).find(([path]) => url.split('?')[0]!.endsWith(path)) ?? [];
    return given ? answer(response, ...given) : false;
  });
  const { request } = readRequest({ namespace: world.namespace, ...input });
  const { findings } = await reportPlan(KubeApi.connect(proxy), { ...request, requestedAt: '' });
  return findings.map(({ severity, code, message }) => `${severity} ${code}: ${message}`).join('\n');
}
const listOf = (...items: object[]): [number, object] => [200, { metadata: {}, items }];

test('a node that may yet come is a doubt, and no refusal', async ({ world }) => {
  const asking = (nodeSelector: object) => ({ manifest: manifestOf('Deployment', { podSpec: { nodeSelector } }) });
  const plans = await Promise.all([
    planWith(world, asking({ tier: 'web' })),
    planWith(world, asking({ 'karpenter.sh/nodepool': 'general' })),
    planWith(world, asking({ tier: 'web' }), { '/apis/karpenter.sh': [200, {}] }),
    planWith(world, asking({}), { '/nodes': listOf() }),
  ]);
  expect(plans).toEqual([
    expect.stringMatching(/^error Unschedulable/),
    expect.stringMatching(/^warning Unschedulable.*karpenter.sh\/nodepool/),
    expect.stringMatching(/^warning Unschedulable.*Karpenter is installed/),
    expect.stringMatching(/^warning Unschedulable.*none yet/),
  ]);
});

test("OpenShift's cluster quota and image trigger are found beforehand", async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const namespaces = [{ namespace: world.namespace, status: { used: { pods: '2' } } }];
  const status = { total: { used: { pods: '10' } }, namespaces };
  const quota = {
    '/apis/quota.openshift.io/v1': [200, {}] as [number, object],
    '/appliedclusterresourcequotas': listOf({
      metadata: { name: 'team' },
      spec: { quota: { hard: { pods: '10' } } },
      status,
    }),
  };
  expect(await planWith(world, { target, image: V2, ...ONE_BY_ONE }, quota)).toMatch(
    /^error QuotaExceeded.*ClusterResourceQuota team is short by 1 pods/,
  );
  expect(await planWith(world, { target, image: V2, maxSurge: 0, maxUnavailable: 1 }, quota)).toBe('');

  const proxy = await world.startProxy();
  const message = 'pods "web" is forbidden: exceeded quota: team, requested: pods=1, used: pods=10, limited: pods=10';
  proxy.rule(
    ({ method, url }, response) => method === 'POST' && url.includes('/pods?') && answer(response, 403, { message }),
  );
  const trigger = { from: { name: 'web:latest' }, fieldPath: 'spec.template.spec.containers[0].image' };
  await world.patch('Deployment', 'web', {
    metadata: { annotations: { 'image.openshift.io/triggers': JSON.stringify([trigger]) } },
  });
  const plan = await world.rollward('plan', target, '--image', V2, '--kubeconfig', proxy.kubeconfig, '-o', 'json');
  expect(codes(plan.json)).toEqual(['QuotaExceeded', 'OtherWriter']);
});

forKinds(['Deployment', 'StatefulSet', 'ReplicaSet'], 'the success of a %s', (kind, test) => {
  test('says that the pods ended beyond their spread', async ({ world }) => {
    const [, spare] = await world.addNodes({ labels: { zone: 'a' } }, {});
    const labelSelector = { matchLabels: { app: 'web' } };
    const topologySpreadConstraints = [
      { topologyKey: 'zone', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector },
    ];
    const options = { replicas: 2, podSpec: { ...inPool(world.namespace), topologySpreadConstraints } };
    const manifest = kind === 'StatefulSet' ? setManifest(world, kind, options) : manifestOf(kind, options);
    const first = await world.roll({ manifest });
    expect([first.outcome, codes(first)]).toEqual(['succeeded', []]);

    const rollout = await world.start({
      target: `${kind}/web`,
      image: V2,
      steps: [{ percent: 100 }, { approval: 'go' }],
    });
    await rollout.until('it waits', ({ waitingFor }) => waitingFor === 'approval');
    // A second zone, with no pod.
    await world.kubectl(['label', 'node', spare!, 'zone=b']);
    await world.rollward('approve', rollout.handle.workflowId);
    const { outcome, findings } = await rollout.result();
    expect([outcome, findings.find(({ code }) => code === 'SpreadExceeded')?.evidence]).toEqual([
      'succeeded',
      ['a: 2', 'b: 0'],
    ]);
  });
});
