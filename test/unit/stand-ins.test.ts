import { expect, test } from 'vitest';
import { templateDigest } from '../../src/manifests/change.js';
import { deploymentRevision } from '../../src/manifests/revisions.js';
import { isStandIn, makesStandIns, withoutStandIns, withStandIns } from '../../src/manifests/stand-ins.js';
import { surplusOf } from '../../src/planning/routing/surplus.js';
import { survivors } from '../../src/workloads/bare/state.js';
import { historyOf } from '../../src/workloads/deployment-config/facts.js';
import { manifestOf } from '../support/workloads.js';

test.for([{}, { nodeSelector: { disk: 'ssd' } }])(
  'a controller that makes stand-ins keeps its version, and gets its template back: %j',
  (podSpec) => {
    const own = manifestOf('ReplicaSet', { podSpec });
    const changed = withStandIns(own, 'lock');
    expect([makesStandIns(own), makesStandIns(changed)]).toEqual([false, true]);
    expect(changed.spec.template.spec?.nodeSelector).toEqual({
      ...podSpec.nodeSelector,
      'rollward/stand-in-v1': 'lock',
    });
    expect(templateDigest(changed.spec.template)).toBe(templateDigest(own.spec.template));
    expect(deploymentRevision(changed).template).toEqual(own.spec.template);
    expect(withoutStandIns(changed)).toEqual(own);
    expect(withoutStandIns(own)).toBe(own);
  },
);

test("a plan, and so a hook's pod, gets a controller's own template", async () => {
  const own = manifestOf('ReplicationController');
  const changed = withStandIns(own, 'lock');
  const cluster: any = { get: () => Promise.resolve(changed), list: () => Promise.resolve({ items: [changed] }) };
  const member: any = { kind: own.kind, name: 'web' };
  expect([...(await survivors(cluster, [member])).values()]).toEqual([own]);
  expect(await historyOf(cluster, 'default', 'web')).toEqual([own]);
});

test('a pod is no stand-in if a webhook took its node selector, or it has a node all the same', () => {
  const pod: any = withStandIns(manifestOf('ReplicaSet'), 'lock').spec.template;
  const changes = [{}, { nodeSelector: undefined }, { nodeName: 'node-1' }];
  expect(changes.map((change) => isStandIn({ ...pod, spec: { ...pod.spec, ...change } }))).toEqual([
    true,
    false,
    false,
  ]);
});

test('the surplus is the pods that a controller would stop first', () => {
  const pod = (name: string, nodeName?: string, readySince?: string, cost = 0): any => ({
    metadata: { name, annotations: { 'controller.kubernetes.io/pod-deletion-cost': String(cost) } },
    spec: { nodeName },
    status: { conditions: readySince ? [{ type: 'Ready', status: 'True', lastTransitionTime: readySince }] : [] },
  });
  const pods = [
    pod('oldest', 'node-1', '2026-01-01T00:00:00Z'),
    pod('starting', 'node-1'),
    pod('youngest', 'node-1', '2026-01-03T00:00:00Z'),
    pod('unscheduled', undefined, undefined, 9),
    pod('cheapest', 'node-1', '2026-01-02T00:00:00Z', -1),
  ];
  const namesAt = (replicas: number) => surplusOf(pods, replicas).map(({ metadata }) => metadata.name);
  expect(namesAt(1)).toEqual(['unscheduled', 'starting', 'cheapest', 'youngest']);
  expect([namesAt(5), namesAt(6)]).toEqual([[], []]);
});
