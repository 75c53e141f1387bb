import * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import { expect, test } from 'vitest';
import { Allowance } from '../../src/manifests/allowance.js';
import { convertObject } from '../../src/manifests/convert/index.js';
import { unrecognisedIn } from '../../src/manifests/convert/recognise.js';
import { parseDocuments } from '../../src/manifests/documents.js';
import { config, fileOf, objectsOf, refusal, workload } from '../support/manifests.js';

function remarks(object: object) {
  const source = objectsOf(fileOf(object))[0]!;
  const findings = unrecognisedIn({ ...source, value: convertObject(source).object }, models);
  return findings.map(({ message, remedy }) => `${message} ${remedy}`);
}
const named = (apiVersion: string, kind: string, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'web' },
  ...rest,
});

test.for<[object, RegExp]>([
  [named('v1beta1', 'DeploymentConfig', { template: { controllerTemplate: {} } }), /DeploymentConfig before v1/],
  [named('v1', 'DeploymentConfig', { triggers: [], template: {} }), /DeploymentConfig before v1/],
  [named('v1', 'Config', { items: [] }), /Config is the list.*Make it a List/],
  [workload('apps/v1', 'deployment'), /wrong case.*Write Deployment/],
  [workload('extensions/v1beta1', 'daemonset'), /wrong case.*Write DaemonSet/],
  [named('v1', 'list', { items: [] }), /Write List/],
  [workload('apps/v1', 'Deploymnet'), /Did you mean Deployment\?/],
  [workload('v1', 'Deployment'), /v1 is not served.*apps\/v1/],
  [named('v1beta3', 'Service'), /v1beta3 is not served/],
  [named('v1', 'Service', { spec: { deprecatedPublicIPs: [] } }), /spec.deprecatedPublicIPs is not a field/],
  [workload('apps/v1', 'Deployment', { rollbackTo: {} }), /spec.rollbackTo is not a field/],
  [config({}, { containers: [{ name: 'app', capabilities: {} }] }), /containers\[0\].capabilities is not a field/],
  [workload('extensions/v1beta1', 'DaemonSet', {}, { hostnetwork: true }), /Did you mean hostNetwork\?/],
])('convert names what a server would reject, case %#', ([object, says]) =>
  expect(remarks(object)).toEqual([expect.stringMatching(says)]),
);

test.for([
  workload('extensions/v1beta1', 'Deployment', { rollbackTo: {} }, { nodeSelector: { anything: 'x' } }),
  named('example.com/v1', 'Config', { items: [], anything: 1 }),
  named('v1', 'Route', { spec: { host: 'a' } }),
  named('policy/v1beta1', 'PodSecurityPolicy'),
  named('v1', 'Service', { spec: { ports: [{ port: 80, targetPort: 'http' }] } }),
])('and has no such remark on case %#', (object) => expect(remarks(object)).toEqual([]));

test.for([
  ['JSON', `[${'{},'.repeat(20)}{}]`],
  ['YAML', '- {}\n'.repeat(20)],
  ['empty items', '-\n'.repeat(20)],
  ['keys with no value', `{${Array.from({ length: 20 }, (_, key) => `k${key}`).join()}}`],
])('%s past a million values, with those of earlier files, is refused', ([, text]) => {
  const after = (values: number) => {
    const allowance = new Allowance();
    allowance.countValues('earlier', values);
    return parseDocuments(text!, 'f.yaml', allowance);
  };
  expect(after(1_000_000 - 25)).toHaveLength(1);
  expect(refusal(() => after(1_000_000 - 15))).toMatch(/^f.yaml takes the input past the limit of a million values/);
});

test('a flood of values or documents is refused before its end is read', () => {
  const broken = '"never closed';
  expect(refusal(() => parseDocuments(`[${'{},'.repeat(1_000_001)}${broken}`, 'f.json'))).toMatch(/a million values/);
  expect(refusal(() => parseDocuments(`${'{}'.repeat(50_002)}${broken}`, 'f.json'))).toMatch(/50,000 documents/);
});
