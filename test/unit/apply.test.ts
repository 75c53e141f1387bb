import { expect, test } from 'vitest';
import { withoutValues } from '../../src/activities/apply/preview.js';
import { afterApplying, afterRestoring, fingerprintOf } from '../../src/manifests/apply-merge.js';
import { readApplyRequest } from '../../src/manifests/apply-request.js';
import type { Problem } from '../../src/model/findings.js';
import { annotate, LAST_APPLIED } from '../../src/model/kubernetes.js';
import { isWorking } from '../../src/planning/jobs.js';

const object = (kind: string, rest = {}, apiVersion = 'v1'): any => ({
  apiVersion,
  kind,
  metadata: { name: 'web' },
  ...rest,
});

test.for([
  ['a workload', [object('Deployment', {}, 'extensions/v1beta1')], /deployment\/web.*rollout stage/],
  ['a Pod', [object('Pod')], /bare Pod.*Job/],
  [
    'a repeat',
    [object('Service'), { apiVersion: 'v1', kind: 'List', items: [object('Service')] }],
    /manifests\[1\].*also given at manifests\[0\]/,
  ],
  ['a path', ['hunter2.yaml'], /manifests\[0\].*reads no files/],
  ['text for the list', 'hunter2', /manifests is not valid/],
  [
    "a Secret's values",
    [object('Secret', { stringData: { password: 'hunter2' } })],
    /stringData.*not encrypted.*kubectl/,
  ],
  ['no name', [object('Service', { metadata: { generateName: 'web-' } })], /metadata\.name/],
  ['nothing', [], /no object/],
  ['too much', [object('ConfigMap', { data: { a: 'x'.repeat(2 ** 20) } })], /limit is 1024 KiB/],
] as const)('%s is refused, and no value is quoted', ([, manifests, expected]) => {
  let said = '';
  try {
    readApplyRequest({ manifests });
  } catch (thrown) {
    said = JSON.stringify((thrown as Problem).findings);
  }
  expect(said).toMatch(expected);
  expect(said).not.toContain('hunter2');
});

test('objects are converted, placed and ordered', () => {
  const manifests = [
    object('Job', {}, 'batch/v1'),
    object('CronJob', {}, 'batch/v1beta1'),
    object('Deployment', {}, 'example.com/v1'),
    object('Namespace'),
  ];
  const { request, findings } = readApplyRequest({ manifests, namespace: 'web' });
  expect(request.objects.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`)).toEqual([
    'v1 Namespace',
    'batch/v1 CronJob',
    'example.com/v1 Deployment',
    'batch/v1 Job',
  ]);
  expect(request.objects[1]!.metadata.namespace).toBe('web');
  expect(findings).toMatchObject([{ code: 'Converted' }]);
});

test("a Service's ports merge by number, and a custom resource's are replaced", () => {
  const merged = (apiVersion: string) => {
    const withPorts = (...ports: object[]) => object('Service', { spec: { ports } }, apiVersion);
    const live = withPorts({ port: 80, nodePort: 30080 }, { port: 443, nodePort: 30443 });
    return (afterApplying(withPorts({ port: 443 }), live) as any).spec.ports;
  };
  expect(merged('v1')).toEqual([
    { port: 80, nodePort: 30080 },
    { port: 443, nodePort: 30443 },
  ]);
  expect(merged('example.com/v1')).toEqual([{ port: 443 }]);
});

test('a Secret keeps the values that kubectl applied', () => {
  const secret = object('Secret', { data: { key: 'eA==' } });
  expect(afterApplying(object('Secret'), annotate(secret, { [LAST_APPLIED]: JSON.stringify(secret) }))).toMatchObject({
    data: secret.data,
  });
});

test("a controller's additions are nobody's change, and outlast an undo", () => {
  const claim = (storage: string, annotations = {}) =>
    object('PersistentVolumeClaim', { metadata: { name: 'web', annotations }, spec: { resources: { storage } } });
  const before = afterApplying(claim('1Gi'), undefined);
  const after: any = afterApplying(claim('2Gi', { ours: 'yes' }), before);
  const bound = annotate({ ...after, spec: { ...after.spec, volumeName: 'pv-1' } }, { bound: 'yes' });
  expect(fingerprintOf(bound)).toBe(fingerprintOf(after));
  expect(fingerprintOf(annotate(bound, { ours: 'no' }))).not.toBe(fingerprintOf(after));
  const restored: any = afterRestoring(before, bound);
  expect(restored.spec).toEqual({ resources: { storage: '1Gi' }, volumeName: 'pv-1' });
  expect(restored.metadata.annotations).toEqual({ ...before.metadata.annotations, bound: 'yes' });
});

test.for([
  ['spec.a: Invalid value: "hunter2": too long', 'spec.a: Invalid value: too long'],
  ['spec: Invalid value: core.Spec{Key:"hunter2"}: field is immutable', 'spec: Invalid value: field is immutable'],
  ['spec: Forbidden: is immutable\n- Key: "hunter2"', 'spec: Forbidden: is immutable'],
  [
    'webhook "a" denied the request: \n\nrule b:\n  needs an owner\n',
    'webhook "a" denied the request: rule b: needs an owner',
  ],
  ['permissions not currently held:\n{Verbs:["get"]}', 'permissions not currently held: {Verbs:["get"]}'],
])("the server's complaint loses its values: %s", ([said, expected]) => {
  expect(withoutValues(said!)).toBe(expected);
});

test('a Job whose sidecar runs beside a container that cannot start is not at work', () => {
  const pod = (reason: string) =>
    object('Pod', { status: { containerStatuses: [{ state: { running: {} } }, { state: { waiting: { reason } } }] } });
  expect([isWorking([pod('ImagePullBackOff')]), isWorking([pod('PodInitializing')])]).toEqual([false, true]);
});

test("a caBundle that is injected into an APIService is nobody's change", () => {
  const service = (spec: object) => object('APIService', { spec }, 'apiregistration.k8s.io/v1');
  expect(fingerprintOf(service({ group: 'a', caBundle: 'x' }))).toBe(fingerprintOf(service({ group: 'a' })));
  expect(fingerprintOf(service({ group: 'b' }))).not.toBe(fingerprintOf(service({ group: 'a' })));
});
