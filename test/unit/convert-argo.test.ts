import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { handOver } from '../../src/cli/files/convert-inputs.js';
import { limitsOf } from '../../src/manifests/convert/argo/condition.js';
import { fromArgo } from '../../src/manifests/convert/argo/index.js';
import { readRequest } from '../../src/manifests/read-request.js';
import { fileOf, objectsOf, refusal, valuesOf, workload } from '../support/manifests.js';
import { rollingUpdate } from '../support/workloads.js';

const ARGO = 'argoproj.io/v1alpha1';
const selector = { matchLabels: { app: 'web' } };
const rollout = (strategy: object, spec = {}) =>
  workload(ARGO, 'Rollout', { replicas: 5, selector, strategy, ...spec });
const canary = (...steps: object[]) => rollout({ canary: { steps } });

function convert(...given: object[]) {
  const { objects, inputs, findings } = fromArgo(objectsOf(fileOf(...given)));
  const lost = findings.filter(({ code }) => code === 'NotConverted').map(({ message }) => message.split(' ')[1]);
  return { objects: objects.map(({ value }): any => value), input: inputs[0]?.input as any, lost, findings };
}

test('a canary keeps its steps and its pace, and start can read both halves', () => {
  const steps = [
    { setWeight: 20 },
    { pause: {} },
    { setWeight: 50 },
    { pause: { duration: 90 } },
    { pause: { duration: '1h' } },
  ];
  const { objects, input, lost } = convert(rollout({ canary: { steps, maxSurge: '50%', maxUnavailable: 0 } }));

  expect(objects).toEqual([workload('apps/v1', 'Deployment', { replicas: 5, selector, ...rollingUpdate('50%', 0) })]);
  expect(input).toEqual({
    target: 'deployment/web',
    steps: [{ percent: 20 }, { approval: 'step-2' }, { percent: 50 }, { wait: '1m30s' }, { wait: '1h' }],
  });
  expect(lost).toEqual([]);
  expect(readRequest(input, objectsOf(fileOf(...objects))).request.steps).toHaveLength(5);
});

test.for<[object, string, object[] | undefined]>([
  [{}, '30s', undefined],
  [{ autoPromotionEnabled: false, scaleDownDelaySeconds: 600 }, '10m', [{ approval: 'promote' }]],
  [{ autoPromotionSeconds: 45, scaleDownDelaySeconds: 0 }, '0s', [{ wait: '45s' }]],
])('blue-green with %j', ([settings, keepOld, steps]) => {
  const services = { activeService: 'web', previewService: 'web-preview' };
  const { input, lost } = convert(rollout({ blueGreen: { ...services, ...settings } }));
  expect(input).toEqual({ target: 'deployment/web', blueGreen: { ...services, keepOld }, steps });
  expect(lost).toEqual([]);
});

test('whatever has no equivalent is named, and an experiment becomes a gate', () => {
  const steps = [{ setCanaryScale: { replicas: 1 } }, { setWeight: 500 }, { experiment: {} }, { setWeight: 100 }];
  const strategy = {
    canary: { trafficRouting: { maxTrafficWeight: 1000 }, antiAffinity: {}, notYetInvented: 1, steps },
  };
  const { input, lost } = convert(rollout(strategy, { restartAt: 'now' }));

  expect(input.steps).toEqual([{ percent: 50 }, { approval: 'step-3' }]);
  expect(lost.map((path) => path?.replace('spec.strategy.canary.', ''))).toEqual([
    'trafficRouting',
    'antiAffinity',
    'notYetInvented',
    'steps[0].setCanaryScale',
    'steps[2].experiment',
    'steps[3].setWeight',
    'spec.restartAt',
  ]);
});

describe('a workloadRef', () => {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'pods' };
  const referring = rollout({ canary: { steps: [{ setWeight: 10 }] } }, { template: undefined, workloadRef });
  const deployment = { ...workload('apps/v1', 'Deployment', { replicas: 0, selector }), metadata: { name: 'pods' } };

  test('gives its Deployment the pods back, and its neighbours follow', () => {
    const autoscaler = {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      spec: { scaleTargetRef: { apiVersion: ARGO, kind: 'Rollout', name: 'web' } },
    };
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      spec: { selector: { app: 'web', 'rollouts-pod-template-hash': 'a' } },
    };
    const { objects, input } = convert(deployment, referring, autoscaler, service);
    expect(objects.map(({ spec }) => spec)).toEqual([
      { ...deployment.spec, replicas: 5 },
      { scaleTargetRef: workloadRef },
      { selector: { app: 'web' } },
    ]);
    expect(input.target).toBe('deployment/pods');
  });

  test('says when that Deployment is not in the files', () => {
    expect(convert(referring)).toMatchObject({ objects: [], lost: ['spec.workloadRef'] });
  });

  test('is refused by start, as a Rollout alone is', () => {
    for (const objects of [[deployment, referring], [canary()]])
      expect(refusal(() => readRequest({}, objectsOf(fileOf(...objects))))).toContain('rollward convert');
  });
});

describe('an analysis', () => {
  const prometheus = { address: 'http://127.0.0.1:9090', query: 'ok{job="{{ args.job }}",env="{{args.env}}"}\n' };
  const metric = { name: 'ok', successCondition: 'result[0] >= 0.95', provider: { prometheus } };
  const template = (...metrics: object[]) => ({
    apiVersion: ARGO,
    kind: 'AnalysisTemplate',
    metadata: { name: 'health' },
    spec: { args: [{ name: 'job' }, { name: 'env', value: 'live' }], metrics },
  });
  const using = (job: object) => ({ templates: [{ templateName: 'health' }], args: [{ name: 'job', ...job }] });
  const analysis = using({ value: 'web' });
  const check = { name: 'ok', prometheus: { server: '127.0.0.1-9090', query: 'ok{job="web",env="live"}', min: 0.95 } };

  test('becomes checks, as a step and in the background', () => {
    const timing = { interval: '1m', count: 5, failureLimit: 1 };
    const given = rollout({ canary: { analysis, steps: [{ analysis }] } });
    const { objects, input, lost } = convert(template({ ...metric, ...timing, initialDelay: '2m' }), given);

    expect(input.steps).toEqual([{ wait: '2m' }, { check: { ...check, ...timing } }]);
    expect(input.checks).toEqual([{ ...check, ...timing, name: 'ok-2' }]);
    expect(lost).toEqual(['spec.metrics[0].initialDelay']);
    expect(objects.map(({ kind }) => kind)).toEqual(['Deployment']);
  });

  test('before a promotion can be an http check', () => {
    const web = { name: 'up', provider: { web: { url: 'http://127.0.0.1/{{args.job}}' } } };
    const prePromotionAnalysis = using({ valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } });
    const { input } = convert(template(web), rollout({ blueGreen: { activeService: 'web', prePromotionAnalysis } }));
    expect(input.steps).toEqual([{ check: { name: 'up', http: { url: 'http://127.0.0.1/web' } } }]);
  });

  test.for<[string, object[], object]>([
    ['is not in the files', [], analysis],
    ['its provider, datadog', [template({ ...metric, provider: { datadog: {} } })], analysis],
    ['not a min or a max', [template({ ...metric, successCondition: 'len(result) == 0' })], analysis],
    ['would refuse it', [template({ ...metric, count: 1, failureLimit: 3 })], analysis],
    ['no value', [template(metric)], using({ valueFrom: { podTemplateHashValue: 'Latest' } })],
  ])('becomes a gate, and says: %s', ([why, templates, step]) => {
    const { input, findings } = convert(...templates, canary({ analysis: step }));
    expect(input.steps).toEqual([{ approval: 'step-1' }]);
    expect(findings[0]?.message).toContain(why);
  });

  test.for<[string, 'success' | 'failure', object | undefined]>([
    ['result < 1', 'success', { max: 0.999999999 }],
    ['result[0] > 0 && result[0] <= 5', 'success', { min: 1e-9, max: 5 }],
    ['asFloat(result[0]) == 2', 'success', { min: 2, max: 2 }],
    ['result[0] < -1 || result[0] > 0.5', 'failure', { min: -1, max: 0.5 }],
    ['result < 1 || result > 2', 'success', undefined],
    ['result == 1', 'failure', undefined],
  ])('reads %s as a %s condition', ([condition, of, limits]) => {
    expect(limitsOf(condition, of)).toEqual(limits);
  });
});

test.for<[object, RegExp]>([
  [canary({ setWeight: 120 }), /f\.yaml:\d+.*setWeight.*0 to 100/],
  [canary({ pause: { duration: 'soon' } }), /duration.*30s/],
  [canary({ pause: 30 }), /pause.*a map/],
  [rollout({ blueGreen: {} }), /activeService: this is missing/],
  [rollout({ blueGreen: {}, canary: {} }), /Keep one/],
  [rollout({}, { template: undefined }), /no template/],
])('a faulty Rollout is refused with its place: %#', ([given, why]) => {
  expect(refusal(() => convert(given))).toMatch(why);
});

test('inputs are shown, or written with one file for each, and never over a source', async ({ onTestFinished }) => {
  const folder = mkdtempSync(join(tmpdir(), 'rollward-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const inputs = ['a', 'b'].map((name) => ({ name, input: { target: `deployment/${name}` } }));
  const writeSpec = join(folder, 'one.yaml');

  expect(await handOver(inputs, {})).toContain('    target: deployment/b');
  await expect(handOver(inputs, { writeSpec })).rejects.toThrow('would overwrite');
  await expect(handOver(inputs.slice(1), { writeSpec, filename: [writeSpec] })).rejects.toThrow('would overwrite');
  await handOver(inputs, { writeSpec: folder });
  expect(readdirSync(folder).flatMap((file) => valuesOf(readFileSync(join(folder, file))))).toEqual(
    inputs.map(({ input }) => input),
  );
});

describe('a Rollout that routes by Gateway API', () => {
  const routed = (plugin: object, ...steps: object[]) =>
    rollout({
      canary: {
        stableService: 'stable',
        canaryService: 'canary',
        trafficRouting: { plugins: { 'argoproj-labs/gatewayAPI': plugin } },
        steps,
      },
    });
  const backendRefs = [
    { name: 'stable', port: 80, weight: 80 },
    { name: 'canary', port: 80, weight: 10 },
    { name: 'legacy', port: 80, weight: 10 },
  ];
  const route = {
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'HTTPRoute',
    metadata: { name: 'web' },
    spec: { rules: [{ backendRefs }] },
  };

  test('keeps its weights and its header, and its route names one Service', () => {
    const match = [{ headerName: 'x-canary', headerValue: { exact: 'yes' } }];
    const given = routed(
      { httpRoute: 'web', namespace: 'shop' },
      { setHeaderRoute: { name: 'testers', match } },
      { setWeight: 5 },
      { pause: {} },
    );
    const { objects, input, lost } = convert(given, route);
    expect([input.traffic, input.steps, lost]).toEqual([
      { httpRoute: 'web', service: 'stable' },
      [{ header: { name: 'x-canary', value: 'yes' } }, { weight: 5 }, { approval: 'step-3' }],
      [],
    ]);
    expect(objects[1].spec.rules[0].backendRefs).toEqual([{ ...backendRefs[0], weight: 90 }, backendRefs[2]]);
  });

  test('counts pods, and says so, where it has several routes', () => {
    const { input, lost } = convert(routed({ httpRoutes: [{ name: 'a' }, { name: 'b' }] }, { setWeight: 20 }));
    expect([input.traffic, input.steps]).toEqual([undefined, [{ percent: 20 }]]);
    expect(lost).toContain('spec.strategy.canary.trafficRouting');
  });
});
