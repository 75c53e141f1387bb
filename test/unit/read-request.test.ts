import { describe, expect, test } from 'vitest';
import { readRequest } from '../../src/manifests/read-request.js';
import { config, fileOf, objectsOf, refusal, workload } from '../support/manifests.js';
import { manifestOf } from '../support/workloads.js';

const read = (input: object, ...objects: object[]) => readRequest(input, objectsOf(fileOf(...objects)));
const codes = ({ findings }) => findings.map(({ code }) => code);
const [web, api] = ['web', 'api'].map((name) => manifestOf('Deployment', { name }));
const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' } };
const controller = (name: string, metadata = {}) => ({
  ...manifestOf('ReplicationController'),
  metadata: { name, ...metadata },
});

describe('choosing the workload', () => {
  test('a TARGET chooses, and a fault in another object does not matter', () => {
    const broken = workload(
      'extensions/v1beta1',
      'Deployment',
      {},
      {},
      { 'scheduler.alpha.kubernetes.io/affinity': '{' },
    );
    const { request, findings } = read({ target: 'deploy/api' }, service, broken, api);
    expect(request.manifest).toEqual(api);
    expect(findings).toMatchObject([
      { code: 'NotApplied', message: expect.stringContaining('service/web, deployment/web') },
    ]);
  });

  test("a DeploymentConfig's controllers are not workloads of their own", () => {
    const own = controller('web-1', { annotations: { 'openshift.io/deployment-config.name': 'web' } });
    expect(read({}, own, config()).request.target.kind).toBe('DeploymentConfig');
  });

  test('with one bare controller, another TARGET is the one to take over from', () => {
    const { request } = read({ target: 'rc/old' }, service, controller('new'));
    expect([request.target.name, request.manifest?.metadata.name]).toEqual(['old', 'new']);
  });

  test.for<[object, object[], RegExp]>([
    [{}, [web, api], /2 workloads.*deployment\/web, deployment\/api.*TARGET/],
    [{ target: 'deploy/db' }, [web, api], /none is deployment\/db/],
    [{ target: 'deploy/web' }, [web, web], /more than once/],
    [{}, [service], /only service\/web/],
    [{}, [{ ...web, apiVersion: 'example.com/v1' }], /no workload/],
    [{}, [{ ...web, apiVersion: 'app/v1' }], /Write it as apiVersion apps\/v1/],
    [
      {},
      [controller('a', { ownerReferences: [{ kind: 'Rollout', name: 'b', controller: true }] })],
      /belongs to rollout\/b/,
    ],
    [{}, [{ ...web, metadata: { name: 7 } }], /^f.yaml:5: manifest.metadata.name/],
    [{}, [{ ...web, status: { text: 'x'.repeat(2 ** 20) } }], /too large for a Temporal payload/],
  ])('refusal %#', ([input, objects, says]) => expect(refusal(() => read(input, ...objects))).toMatch(says));
});

describe("a file's updatePercent", () => {
  const rollingParams = { updatePercent: -100 };
  test.for<[object, string, number | undefined, string]>([
    [{}, 'Rolling', -100, 'Converted'],
    [{ updatePercent: 50 }, 'Rolling', 50, 'SettingOverridden'],
    [{ maxSurge: 1 }, 'Rolling', undefined, 'SettingOverridden'],
    [{ maxUnavailable: 1 }, 'Rolling', undefined, 'SettingOverridden'],
    [{ strategy: 'recreate' }, 'Rolling', undefined, 'SettingOverridden'],
    [{}, 'Recreate', undefined, 'SettingOverridden'],
  ])('with %j and %s', ([input, type, expected, code]) => {
    const result = read(input, config({ strategy: { type, rollingParams } }));
    expect([result.request.updatePercent, codes(result).at(-1)]).toEqual([expected, code]);
    expect(JSON.stringify(result.request.manifest)).not.toContain('updatePercent');
    expect(readRequest(result.input).request.digest).toBe(result.request.digest);
  });
});

describe('blank images', () => {
  const two = config({}, { containers: [{ name: 'a', image: ' ' }, { name: 'b' }, { name: 'c', image: 'c:1' }] });
  const one = config(
    {},
    {
      containers: [
        { name: 'a', image: ' ' },
        { name: 'c', image: 'c:1' },
      ],
    },
  );
  const imagesOf = ({ request }) => request.manifest.spec.template.spec.containers.map(({ image }) => image);

  test('are filled from image or images', () => {
    expect(imagesOf(read({ image: 'a:2' }, one))).toEqual(['a:2', 'c:1']);
    expect(imagesOf(read({ images: { b: 'b:2' } }, two))).toEqual([' ', 'b:2', 'c:1']);
  });

  test.for<[object, object, RegExp]>([
    [{ image: 'a:2' }, two, /which blank image/],
    [{ images: { c: 'c:2' } }, two, /no container "c" with a blank image/],
    [{ image: 'a 2' }, one, /image: "a 2" is not valid/],
    [{ image: 'a:2' }, config(), /cannot be combined/],
  ])('refusal %#', ([input, object, says]) => expect(refusal(() => read(input, object))).toMatch(says));
});

describe('a Template', () => {
  const template = (value: string) => ({
    apiVersion: 'v1',
    kind: 'Template',
    parameters: [
      { name: 'TOKEN', generate: 'expression', from: 't[a-f0-9]{12}' },
      { name: 'USER', required: true },
    ],
    objects: [
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { token: '${TOKEN}' } },
      manifestOf('Deployment', { container: { env: [{ name: 'A', value }] } }),
    ],
  });
  const objects = (value: string, parameters: Record<string, string>) => objectsOf(fileOf(template(value)), parameters);

  test('warns only of a generated value that reaches the workload, without showing it', () => {
    const { request, findings } = readRequest({}, objects('${TOKEN}', { USER: 'u' }));
    const value = request.manifest?.spec.template?.spec?.containers[0]?.env?.[0]?.value;
    expect([value, codes({ findings })]).toEqual([
      expect.stringMatching(/^t[a-f\d]{12}$/),
      ['NotApplied', 'GeneratedValue'],
    ]);
    expect(JSON.stringify(findings)).not.toContain(value);
    expect(codes(readRequest({}, objects('${USER}', { USER: 'u' })))).toEqual(['NotApplied']);
    expect(codes(readRequest({}, objects('${TOKEN}', { USER: 'u', TOKEN: 't' })))).toEqual(['NotApplied']);
  });

  test('refuses a missing or unknown parameter', () => {
    expect(refusal(() => objects('', {}))).toMatch(/^f.yaml:\d+: parameters\[1\]: .*USER is required/);
    expect(refusal(() => objects('', { USER: 'u', TOKN: 'x' }))).toMatch(/TOKN. Did you mean TOKEN/);
  });
});
