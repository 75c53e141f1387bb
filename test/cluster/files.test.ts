import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LARGEST_FILE_BYTES } from '../../src/manifests/documents.js';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { fileOf, valuesOf, workload } from '../support/manifests.js';
import { run } from '../support/programs.js';
import { codes } from '../support/rollout.js';
import { manifestOf, rollingUpdate, V2 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

const convert = (args: string[], stdin?: string | Buffer) =>
  run(process.execPath, [ROLLWARD, 'convert', ...args], {}, stdin);
const oldExport = (image = V2) =>
  valuesOf(readFileSync('examples/old-export.yaml', 'utf8').replace('web:v1', image))[0];
const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec: { ports: [{ port: 80 }] } };

test.for([
  { pace: 'its old default of 1 and 1', spec: {}, bounds: rollingUpdate(1, 1), leastReady: 1 },
  { pace: '25% and 25%', spec: rollingUpdate('25%', '25%'), bounds: rollingUpdate('25%', '25%'), leastReady: 2 },
])('an extensions/v1beta1 export rolls at $pace', async ({ spec, bounds, leastReady }, { world }) => {
  await world.workload('Deployment', { name: 'shop', replicas: 2 });
  // A pod that is ready before the first old one goes would hide the floor.
  const image = 'web:v2-ready-in-5s';
  const manifest = oldExport(image);
  Object.assign(manifest.spec, spec);

  const { code, json } = await world.rollward(
    'start',
    '-f',
    world.file('a.json', fileOf(service, manifest)),
    '-o',
    'json',
  );
  expect([code, json.outcome, [...new Set(codes(json))]]).toEqual([0, 'succeeded', ['NotApplied', 'Converted']]);
  expect(new Set(json.findings.map(({ message }) => message)).size).toBe(json.findings.length);
  await world.expectPods({ [image]: 2 });
  expect(await world.referee.extremes()).toEqual({ leastReady, mostTotal: 3 });
  expect((await world.get('Deployment', 'shop')).spec).toMatchObject({
    ...bounds,
    template: { spec: { tolerations: [{}] } },
  });
  expect((await world.roll({ manifest })).outcome).toBe('unchanged');
});

test('a manifest sent straight to Temporal is converted, and is the same request as the file', async ({ world }) => {
  const manifest = oldExport();
  const result = await world.roll({ manifest });
  expect([result.outcome, codes(result)[0]]).toEqual(['succeeded', 'Converted']);
  await world.expectPods({ [V2]: 2 });

  const again = await world.rollward(
    'start',
    '-f',
    world.file('a.json', fileOf(manifest)),
    '--id',
    result.id!,
    '-o',
    'json',
  );
  expect([again.code, again.json.runId]).toEqual([0, result.runId]);
});

test('start lists the workloads of a folder, and a TARGET chooses', async ({ world }) => {
  const folder = join(servers.folder, world.namespace);
  mkdirSync(folder);
  for (const name of ['web', 'api'])
    writeFileSync(join(folder, `${name}.json`), fileOf(manifestOf('Deployment', { name })));
  writeFileSync(join(folder, 'notes.txt'), '{');

  const listed = await world.expectNoChange(() => world.rollward('start', '-f', folder));
  expect([listed.code, listed.stderr]).toEqual([2, expect.stringContaining('deployment/api, deployment/web')]);
  const chosen = await world.rollward('start', 'deploy/web', '-f', folder);
  expect([chosen.code, chosen.stderr]).toEqual([0, expect.stringMatching(/notes.txt.*Not applied: deployment\/api/s)]);
  expect(await world.list('Deployment')).toMatchObject([{ metadata: { name: 'web' } }]);
});

test('what convert prints passes a strict dry run, and converts to itself', async ({ world }) => {
  const old = (apiVersion: string, kind: string, spec: object) => ({
    apiVersion,
    kind,
    metadata: { name: 'web' },
    spec,
  });
  const metrics = [
    { type: 'Resource', resource: { name: 'cpu', targetAverageUtilization: 80 } },
    { type: 'Pods', pods: { metricName: 'm', targetAverageValue: '1' } },
    { type: 'External', external: { metricName: 'm', metricSelector: {}, targetValue: '1' } },
  ];
  const scaleTargetRef = { apiVersion: 'v1', kind: 'DeploymentConfig', name: 'blog' };
  const job = workload('', '', {}, { restartPolicy: 'Never' }).spec;
  const stdin = fileOf(
    workload('extensions/v1beta1', 'DaemonSet'),
    workload('apps/v1beta1', 'StatefulSet'),
    old('autoscaling/v2beta1', 'HorizontalPodAutoscaler', { maxReplicas: 2, scaleTargetRef, metrics }),
    old('batch/v1beta1', 'CronJob', { schedule: '* * * * *', jobTemplate: { spec: job } }),
    old('extensions/v1beta1', 'Ingress', {
      rules: [{ http: { paths: [{ backend: { serviceName: 'a', servicePort: 80 } }] } }],
    }),
  );
  const files = ['examples/old-export.yaml', 'examples/template.yaml', '-'].flatMap((file) => ['-f', file]);
  const once = await convert([...files, '--param-file', 'examples/template.env', '--to-deployment'], stdin);

  const accepted = await world.kubectl(['create', '--dry-run=server', '--validate=strict', '-f', '-'], once.stdout);
  expect(accepted.trim().split('\n')).toHaveLength(8);
  expect(await convert(['-f', '-'], once.stdout)).toEqual({ code: 0, stdout: once.stdout, stderr: '' });
});

test.for<[string[], string | Buffer, RegExp]>([
  [['-f', '-'], Buffer.alloc(LARGEST_FILE_BYTES + 1, ' '), /standard input is larger than 32 MB/],
  [['-f', '-', '-f', '-'], fileOf(service), /named twice/],
  [['-f', '-'], '# nothing', /no object/],
  [['-f', 'examples/template.yaml', '--param-file', '-'], 'IMAGE=a\nhunter2', /standard input:2: .*NAME=value/],
  [['-f', 'examples/web.yaml', '--to-kubernetes', '1.9'], '', /1\.5/],
])('convert %# exits 2 with one JSON document', async ([args, stdin, says]) => {
  const { code, json, stderr } = await convert([...args, '-o', 'json'], stdin);
  expect([code, json.findings[0].message]).toEqual([2, expect.stringMatching(says)]);
  expect(stderr).not.toContain('hunter2');
});
