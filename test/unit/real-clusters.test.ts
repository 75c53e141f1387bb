import { expect, test } from 'vitest';
import { podDigester } from '../../src/planning/preflight/digests.js';
import { checkImageTriggers } from '../../src/planning/preflight/image-triggers.js';
import { amountsOf, hostPortsOf } from '../../src/planning/preflight/pod-needs.js';
import { keysThatSeparate } from '../../src/planning/preflight/selectors.js';
import { isReady } from '../../src/planning/scaling/readiness.js';
import { checkSpread } from '../../src/planning/spread.js';
import { manifestOf, ONE_PER_NODE, V1, V2 } from '../support/workloads.js';

test("a pod's digest answers a prediction's questions as the pod does, and holds no more", () => {
  const container = (cpu: string) => ({ name: 'c', env: [{ name: 'BULK' }], resources: { requests: { cpu } } });
  const pod: any = {
    metadata: { namespace: 'shop', labels: { app: 'web' }, annotations: { a: 'BULK' }, managedFields: ['BULK'] },
    spec: {
      affinity: ONE_PER_NODE,
      hostNetwork: true,
      overhead: { cpu: '1' },
      containers: [{ ...container('2'), ports: [{ containerPort: 80 }] }],
      initContainers: [{ ...container('4'), restartPolicy: 'Always' }],
    },
    status: { conditions: [{ type: 'Ready', status: 'True', message: 'BULK' }] },
  };
  const digestOf = podDigester();
  const digest = digestOf(pod);
  expect([
    amountsOf(digest, 'requests'),
    hostPortsOf(digest),
    keysThatSeparate(digest, digest),
    isReady(digest),
  ]).toEqual([{ cpu: 7000 }, hostPortsOf(pod), keysThatSeparate(pod, pod), true]);
  expect(JSON.stringify(digest)).not.toContain('BULK');
  expect(digestOf(structuredClone(pod)).spec?.containers).toBe(digest.spec?.containers);
});

const BY_NAME = 'spec.template.spec.containers[?(@.name=="app")].image';

test.for<[object, string, number]>([
  [{ fieldPath: BY_NAME }, V2, 1],
  [{ fieldPath: 'spec.template.spec.containers[0].image' }, V2, 1],
  [{ fieldPath: BY_NAME }, V1, 0],
  [{ fieldPath: BY_NAME, paused: true }, V2, 0],
  [{ fieldPath: BY_NAME.replace('app', 'other') }, V2, 0],
])('the image trigger %j and the image %s', ([trigger, image, findings]) => {
  const wanted = manifestOf('StatefulSet', { image });
  const triggers = [{ from: { kind: 'ImageStreamTag', name: 'web:latest' }, ...trigger }];
  wanted.metadata.annotations = { 'image.openshift.io/triggers': JSON.stringify(triggers) };
  expect(checkImageTriggers(manifestOf('StatefulSet'), wanted)).toHaveLength(findings);
});

const node = (name: string, labels: object, taints: object[] = []): any => ({
  metadata: { name, labels },
  spec: { taints },
});
const NODES = [
  node('a', { zone: 'a', pool: 'web' }),
  node('b', { zone: 'b', pool: 'web' }),
  node('c', { zone: 'c', pool: 'web' }, [{ key: 'gpu', effect: 'NoSchedule' }]),
  node('d', { zone: 'd' }),
  node('e', { pool: 'web' }),
];

// A letter is a pod on that node, and a capital is one of the earlier version. After a dash they are terminating.
test.for<[string, object, number | undefined]>([
  ['aabc', {}, undefined],
  ['aab', {}, 2],
  ['aab-C', {}, 2],
  ['aabC', {}, undefined],
  ['aabC', { matchLabelKeys: ['hash'] }, 2],
  ['aab', { maxSkew: 2 }, undefined],
  ['aab', { whenUnsatisfiable: 'ScheduleAnyway' }, undefined],
  ['aab', { nodeTaintsPolicy: 'Honor' }, undefined],
  ['aabc', { nodeAffinityPolicy: 'Ignore' }, 2],
  ['aabc', { minDomains: 4 }, 2],
])('the pods %s under %j', ([places, more, skew]) => {
  const [staying = '', leaving = ''] = places.split('-');
  const pods: any[] = (staying + leaving).split('').map((place, index) => ({
    metadata: {
      labels: { app: 'web', hash: place < 'a' ? 'old' : 'new' },
      deletionTimestamp: index < staying.length ? undefined : 'now',
    },
    spec: { nodeName: place.toLowerCase() },
  }));
  const labelSelector = { matchLabels: { app: 'web' } };
  const constraint = { topologyKey: 'zone', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector, ...more };
  const spec = { containers: [], nodeSelector: { pool: 'web' }, topologySpreadConstraints: [constraint] };
  const findings = checkSpread({ metadata: { labels: { app: 'web', hash: 'new' } }, spec }, pods, NODES);
  expect(findings.map(({ message }) => message)).toEqual(
    skew ? [expect.stringContaining(`skew of ${skew} over zone`)] : [],
  );
});
