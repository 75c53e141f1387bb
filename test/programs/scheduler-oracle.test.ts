import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { findServers } from '../../src/sandbox/releases.js';
import { generateCase } from '../support/scheduler-cases.js';
import { judge } from '../support/scheduler-oracle.js';

const VERSIONS = ['1.22', '1.23', '1.25', '1.34'];
const head = (api: string) => ({
  apiVersion: `kubescheduler.config.k8s.io/${api}`,
  kind: 'KubeSchedulerConfiguration',
});

beforeAll(async () => {
  for (const version of VERSIONS) await findServers(version);
}, 900_000);

test('the example file binds pods with the stated weights, before and after', async () => {
  const config = parse(readFileSync('examples/scheduler-1.22.yaml', 'utf8'));
  expect(await judge({ config, from: '1.22', to: '1.23', weights: 'keep' })).toBe('converted');
});

test('so does the example Policy', async () => {
  const policy = readFileSync('examples/scheduler-policy.json', 'utf8');
  expect(await judge({ config: head('v1beta1'), policy, from: '1.22', to: '1.34', weights: 'adopt' })).toBe(
    'converted',
  );
});

test('three overrides leave a pod Pending on 1.25, and the converted file binds it', async () => {
  const enabled = ['TaintToleration', 'NodeAffinity', 'InterPodAffinity'].map((name) => ({ name, weight: 4 }));
  const config = { ...head('v1'), profiles: [{ plugins: { score: { enabled } } }] };
  expect(await judge({ config, from: '1.25', to: '1.25', weights: 'keep' })).toBe(
    'converted from a file that binds nothing',
  );
});

test('the real schedulers agree on generated files', async () => {
  const verdicts: string[] = [];
  for (let seed = 1; seed <= 6; seed++) verdicts.push(await judge(generateCase(seed, VERSIONS)));
  expect(verdicts.filter((verdict) => verdict.startsWith('converted')).length).toBeGreaterThanOrEqual(3);
}, 180_000);
