import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { KubeApi } from '../../src/kubernetes/api.js';
import { missingPermissions } from '../../src/kubernetes/cluster-check.js';
import { eventually } from '../support/eventually.js';
import { withToken, workerToken } from '../support/install.js';
import { startWatchedWorker } from '../support/monitoring.js';
import { V2 } from '../support/workloads.js';
import { servers, test, type World } from '../support/world.js';

// The cluster-wide form is what the suite's shared workers run under: see support/install.ts.

const render = async (world: World, folder: string) =>
  parseAllDocuments(await world.kubectl(['kustomize', folder])).map((document) => document.toJS());
const ofKind = (objects: any[], wanted: string) => objects.find(({ kind }) => kind === wanted);

test('the pod is admitted at the restricted level, which its namespace enforces', async ({ world }) => {
  const { spec } = ofKind(await render(world, 'deploy'), 'Deployment').spec.template;
  const admit = (podSpec: object) => {
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'worker', namespace: 'rollward' }, spec: podSpec };
    return world.api.create(pod, { dryRun: true, strict: true });
  };
  await admit(spec);
  await expect(admit({ ...spec, securityContext: {} })).rejects.toThrow('violates PodSecurity "restricted');
});

test('for chosen namespaces, a worker run as the manifest says works there and nowhere else', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  // As a user would edit it. The account gets a home of its own, since the usual one is bound cluster-wide here.
  const home = `${world.namespace}-home`;
  const folder = join(servers.folder, home);
  cpSync('deploy', folder, { recursive: true });
  for (const name of ['kustomization.yaml', 'bindings.yaml']) {
    const file = join(folder, 'namespaces', name);
    writeFileSync(file, readFileSync(file, 'utf8').replace('shop', world.namespace).replace('blog', home));
  }
  const objects = JSON.parse(
    JSON.stringify(await render(world, join(folder, 'namespaces'))).replaceAll(
      '"namespace":"rollward"',
      `"namespace":"${home}"`,
    ),
  );
  ofKind(objects, 'Namespace').metadata.name = home;
  const deployment = ofKind(objects, 'Deployment');
  deployment.spec.replicas = 0;
  // OpenShift refuses an id that it has not chosen, and a kubelet an image whose user is a name.
  expect(JSON.stringify(deployment)).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
  expect(readFileSync('Dockerfile', 'utf8')).toMatch(/^USER [1-9]\d*\b/m);
  await world.kubectl(
    ['apply', '--namespace=', '--validate=false', '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }),
  );

  const kubeconfig = withToken(world.kubeconfig, await workerToken(world.api, home), world.file('worker', ''));
  const account = KubeApi.connect({ kubeconfig });
  const lacks = (namespace?: string) => missingPermissions(account, namespace, { Secret: ['get'], Pod: ['list'] });
  await eventually('the binding counts', async () => (await lacks(world.namespace)).length === 0);
  for (const elsewhere of ['default', undefined]) expect(await lacks(elsewhere)).toEqual(['get secrets', 'list pods']);

  const [container] = deployment.spec.template.spec.containers;
  const [command, ...args] = container.args.map((arg: string) => arg.replace('$(POD_IP)', '127.0.0.1'));
  expect([command, args]).toEqual([
    'worker',
    expect.arrayContaining([`--http-port=${container.ports[0].containerPort}`]),
  ]);
  world.settings = ofKind(objects, 'ConfigMap').data;
  const worker = await startWatchedWorker(world, ...args, '--kubeconfig', kubeconfig);
  for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
    expect(httpGet.port).toBe(container.ports[0].name);
    await eventually(`${httpGet.path} answers`, async () => (await worker.get(httpGet.path)).status === 200);
  }

  expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');
  expect(await world.roll({ target, image: V2, namespace: 'default' })).toMatchObject({
    outcome: 'refused',
    findings: [{ code: 'Forbidden', message: expect.stringContaining('and not in default') }],
  });
});
