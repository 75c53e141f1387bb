import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { AFFINITY, INIT_CONTAINERS, TOLERATIONS } from '../../src/manifests/convert/annotations.js';
import type { Goal } from '../../src/manifests/convert/index.js';
import { config, converted, refusal, workload } from '../support/manifests.js';
import { ONE_PER_NODE, rollingUpdate } from '../support/workloads.js';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const selector = { matchLabels: { app: 'web' } };
const onDelete = { updateStrategy: { type: 'OnDelete' } };
const unlimited = { revisionHistoryLimit: 2 ** 31 - 1, progressDeadlineSeconds: 2 ** 31 - 1 };
const zone = {
  nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'z', operator: 'Exists' }] }] } },
};
const deployment = (pod: object, annotations?: object) =>
  workload('apps/v1', 'Deployment', { selector }, pod, annotations);
const annotated = (name: string, value: unknown, pod = {}) => deployment(pod, { [name]: JSON.stringify(value) });

test.for<[string, string, object, object]>([
  ['extensions/v1beta1', 'Deployment', {}, { ...rollingUpdate(1, 1), ...unlimited }],
  [
    'extensions/v1beta1',
    'Deployment',
    { strategy: { rollingUpdate: { maxSurge: 0 } } },
    { ...rollingUpdate(0, 1), ...unlimited },
  ],
  [
    'extensions/v1beta1',
    'Deployment',
    { strategy: { type: 'Recreate' } },
    { strategy: { type: 'Recreate' }, ...unlimited },
  ],
  ['apps/v1beta1', 'Deployment', { rollbackTo: { revision: 1 } }, { revisionHistoryLimit: 2 }],
  ['apps/v1beta2', 'Deployment', {}, {}],
  ['extensions/v1beta1', 'ReplicaSet', {}, {}],
  ['extensions/v1beta1', 'DaemonSet', { templateGeneration: 3 }, onDelete],
  ['apps/v1beta1', 'StatefulSet', {}, onDelete],
  ['apps/v1beta2', 'StatefulSet', {}, {}],
])('%s %s %j keeps its meaning in apps/v1', ([apiVersion, kind, given, expected]) => {
  const { object } = converted(workload(apiVersion, kind, given));
  expect([object.apiVersion, object.spec]).toEqual(['apps/v1', workload('', '', { selector, ...expected }).spec]);
});

test.for<[string, object, string, object]>([
  ['policy/v1beta1 PodDisruptionBudget', { selector: {}, minAvailable: 1 }, 'policy/v1', { minAvailable: 1 }],
  ['v1 Route', { host: 'a' }, 'route.openshift.io/v1', { host: 'a' }],
  ['v1 Service', { portalIP: 'None' }, 'v1', { clusterIP: 'None' }],
  [
    'extensions/v1beta1 Ingress',
    { backend: { serviceName: 'a', servicePort: 'http' } },
    'networking.k8s.io/v1',
    { defaultBackend: { service: { name: 'a', port: { name: 'http' } } } },
  ],
  [
    'autoscaling/v2beta1 HorizontalPodAutoscaler',
    {
      scaleTargetRef: { apiVersion: 'apps/v1beta1', kind: 'Deployment' },
      metrics: [{ type: 'Object', object: { target: { name: 'a' }, metricName: 'm', targetValue: 2 } }],
    },
    'autoscaling/v2',
    {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment' },
      metrics: [
        {
          type: 'Object',
          object: { describedObject: { name: 'a' }, metric: { name: 'm' }, target: { type: 'Value', value: 2 } },
        },
      ],
    },
  ],
])('%s is converted', ([form, spec, version, expected]) => {
  const [apiVersion, kind] = form.split(' ');
  expect(converted({ apiVersion, kind, spec }).object).toEqual({ apiVersion: version, kind, spec: expected });
});

test('a PetSet is named, and left as it is', () => {
  const petSet = workload('apps/v1alpha1', 'PetSet');
  expect(converted(petSet)).toMatchObject({
    object: petSet,
    said: expect.stringMatching(/^NotConverted.*StatefulSet/),
  });
});

describe('annotations', () => {
  test('are merged with the fields that are there', () => {
    const annotations = {
      [AFFINITY]: JSON.stringify(ONE_PER_NODE),
      [TOLERATIONS]: '[{"key": "a", "operator": "Equal"}, {"key": "b"}]',
      [INIT_CONTAINERS]: '[{"name": "one"}, {"name": "two"}]',
    };
    const pod = { affinity: zone, tolerations: [{ key: 'a' }], initContainers: [{ name: 'one', image: 'x' }] };
    expect(converted(deployment(pod, annotations)).object).toEqual(
      deployment({
        affinity: { ...zone, ...ONE_PER_NODE },
        tolerations: [{ key: 'a' }, { key: 'b' }],
        initContainers: [{ name: 'one', image: 'x' }, { name: 'two' }],
      }),
    );
  });

  test('a preferred term without its wrapper gets one, with a warning', () => {
    const { object, findings } = converted(
      annotated(AFFINITY, { podAffinity: { [PREFERRED]: [{ weight: 1, topologyKey: 'z' }] } }),
    );
    expect(object.spec.template.spec.affinity.podAffinity[PREFERRED]).toEqual([
      { weight: 1, podAffinityTerm: { topologyKey: 'z' } },
    ]);
    expect(findings[0]?.severity).toBe('warning');
  });

  const secret = (value: string) => [{ name: 'a', env: [{ name: 'P', value }] }];
  test.for<[object, RegExp]>([
    [
      deployment({}, { [INIT_CONTAINERS]: '[{"value": hunter2}]' }),
      /^f.yaml:\d+: deployment\/web: spec.*init-containers: .*not valid JSON/,
    ],
    [
      annotated(INIT_CONTAINERS, secret('hunter2'), { initContainers: secret('x') }),
      /conflicts with .*initContainers\[0\]/,
    ],
    [
      annotated(AFFINITY, { podAntiAffinity: { [REQUIRED]: [{ topologyKey: 'z' }] } }, { affinity: ONE_PER_NODE }),
      /conflicts with .*podAntiAffinity/,
    ],
    [
      annotated(AFFINITY, { podAffinity: { requiredDuringSchedulingRequiredDuringExecution: [] } }),
      /never implemented/,
    ],
    [annotated(TOLERATIONS, {}), /tolerations: .*expected array/],
    [deployment({}, { [AFFINITY]: '{"podAffinity": {}, "podAffinity": {}}' }), /given twice/],
  ])('refusal %#', ([object, says]) => {
    const text = refusal(() => converted(object));
    expect(text).toMatch(says);
    expect(text).not.toContain('hunter2');
  });
});

test.for([
  [-100, { maxSurge: 0, maxUnavailable: '100%' }],
  [20, { maxSurge: '20%', maxUnavailable: 0 }],
] as const)('updatePercent %i becomes the nearest bounds', ([updatePercent, bounds]) => {
  const { object, said } = converted(config({ strategy: { rollingParams: { updatePercent, maxSurge: 3 } } }));
  expect(object.spec.strategy.rollingParams).toEqual(bounds);
  expect(said).toContain(`--update-percent=${updatePercent}`);
});

test('--to-kubernetes 1.5 writes annotations, and names what is lost', () => {
  const tolerations = [{ key: 'a', effect: 'NoExecute' }, { key: 'b' }];
  const pod = { affinity: ONE_PER_NODE, tolerations, priorityClassName: 'high' };
  const { object, said } = converted(deployment(pod), { toKubernetes: '1.5' });
  const annotations = { [AFFINITY]: JSON.stringify(ONE_PER_NODE), [TOLERATIONS]: '[{"key":"b"}]' };
  const today = { selector, ...rollingUpdate('25%', '25%'), revisionHistoryLimit: 10, progressDeadlineSeconds: 600 };
  expect([object.apiVersion, object.spec]).toEqual([
    'extensions/v1beta1',
    workload('', '', today, {}, annotations).spec,
  ]);
  expect(said.match(/(?<=^FieldDropped \S+ )\S+/gm)).toEqual([
    'spec.template.spec.tolerations[0]',
    'spec.template.spec.priorityClassName',
  ]);
});

test('--to-deployment keeps the pace, and gives the input for each trigger and hook', () => {
  const pre = {
    failurePolicy: 'Abort',
    execNewPod: { command: ['./migrate'], env: [{ name: 'P', value: 'hunter2' }] },
  };
  const post = { failurePolicy: 'Ignore', tagImages: [{ containerName: 'app' }] };
  const triggers = [
    { type: 'ImageChange', imageChangeParams: { containerNames: ['app'], lastTriggeredImage: 'web:v1' } },
  ];
  const strategy = { rollingParams: { maxSurge: 2, timeoutSeconds: 90, pre, post } };
  const blank = { containers: [{ name: 'app', image: ' ' }] };
  const { object, said } = converted(config({ triggers, strategy }, blank), { toDeployment: true });
  expect(object).toEqual(
    workload('apps/v1', 'Deployment', { selector, ...rollingUpdate(2, 0), progressDeadlineSeconds: 90 }),
  );
  for (const part of [
    '--images app=IMAGE',
    'hooks: {"pre":{"command":["./migrate"],"onFailure":"abort"}}',
    'post.tagImages',
  ])
    expect(said).toContain(part);
  expect(said).not.toContain('hunter2');
  expect(refusal(() => converted(config({ strategy: { type: 'Custom' } }), { toDeployment: true }))).toMatch(
    /^f.yaml:\d+: .*Custom/,
  );
});

describe('for any workload', () => {
  const SEEDED = { seed: 3, numRuns: 300 };
  const some = (fields: Record<string, unknown[]>) =>
    fc.record(Object.fromEntries(Object.entries(fields).map(([key, values]) => [key, fc.constantFrom(...values)])), {
      requiredKeys: [],
    });
  const everywhere = { podAffinity: { [REQUIRED]: [{ topologyKey: 'z', namespaceSelector: {} }] } };
  const pods = some({
    affinity: [ONE_PER_NODE, zone, everywhere],
    tolerations: [[{ key: 'a', operator: 'Exists' }]],
    initContainers: [[{ name: 'init', image: 'x' }]],
  });
  const forms = fc.constantFrom<[string, string, object]>(
    ['extensions/v1beta1', 'Deployment', {}],
    ['extensions/v1beta1', 'DaemonSet', {}],
    ['apps/v1beta1', 'StatefulSet', {}],
    ['apps/v1', 'StatefulSet', { selector }],
    ['apps/v1', 'Deployment', { selector }],
    ['v1', 'ReplicationController', {}],
    ['v1', 'DeploymentConfig', { strategy: { rollingParams: { updatePercent: -25 } } }],
  );
  const workloads = fc
    .tuple(forms, pods, some({ [TOLERATIONS]: ['[{"key":"b"}]', '[]', ''] }), some({ status: [{}, { replicas: 1 }] }))
    .map(([[version, kind, spec], pod, annotations, rest]) => ({
      ...workload(version, kind, spec, pod, annotations),
      ...rest,
    }));
  const goals = fc.constantFrom<Goal>(
    {},
    { toDeployment: true },
    { toKubernetes: '1.5' },
    { toKubernetes: '1.5', toDeployment: true },
  );

  test('a change has a finding, and converting twice changes nothing more', () => {
    fc.assert(
      fc.property(workloads, goals, (object, goal) => {
        const once = converted(object, goal);
        if (once.findings.length === 0) expect(once.object).toEqual(object);
        const twice = converted(once.object, goal);
        expect([twice.object, twice.said]).toEqual([once.object, '']);
      }),
      SEEDED,
    );
  });

  test('the pod comes back from 1.5 as it went', () => {
    fc.assert(
      fc.property(forms, pods, ([version, kind, spec], pod) => {
        const object = workload(version, kind, spec, pod);
        const back = converted(converted(object, { toKubernetes: '1.5' }).object).object;
        expect(back.spec.template).toEqual(object.spec.template);
      }),
      SEEDED,
    );
  });

  test('a wrong type anywhere is converted or refused, and never crashes', () => {
    const junk = fc.constantFrom(null, 7, 'x', [], [null], {}, true);
    const spoil = (value: any, choices: number[], wrong: unknown): unknown => {
      const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
      if (choices.length === 0 || keys.length === 0) return wrong;
      const key = keys[choices[0]! % keys.length]!;
      return Object.assign(structuredClone(value), { [key]: spoil(value[key], choices.slice(1), wrong) });
    };
    fc.assert(
      fc.property(
        workloads,
        goals,
        fc.array(fc.nat(9), { minLength: 1, maxLength: 7 }),
        junk,
        (object, goal, choices, wrong) => {
          try {
            converted({ ...object, spec: spoil(object.spec, choices, wrong) }, goal);
          } catch (thrown) {
            expect(thrown).toMatchObject({ name: 'Problem', message: expect.stringMatching(/^f.yaml:\d+: /) });
          }
        },
      ),
      { ...SEEDED, numRuns: 1000 },
    );
  });
});
