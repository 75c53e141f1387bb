import { expect, test } from 'vitest';
import { hookPod, jobPod, settingFor } from '../../src/manifests/hook-pod.js';

test("a hook's pod asks for the resources of its own container, and the template is not changed", () => {
  const resourceFieldRef = { containerName: 'app', resource: 'limits.memory' };
  const downwardAPI = { items: [{ path: 'limit', resourceFieldRef }] };
  const spec = {
    containers: [{ name: 'app', env: [{ name: 'GOMEMLIMIT', valueFrom: { resourceFieldRef } }] }],
    volumes: [
      { name: 'a', downwardAPI },
      { name: 'b', projected: { sources: [{ downwardAPI }] } },
    ],
  };
  const setting = { name: 'web', family: 'deployment/web', openShiftRules: false };
  const pod = hookPod('pre', { command: ['true'] }, { spec }, setting, 'shop');

  const asked = [...JSON.stringify(pod).matchAll(/"containerName":"([^"]*)"/g)].map(([, name]) => name);
  expect(asked).toEqual(Array(3).fill(pod.spec!.containers[0]!.name));
  expect(resourceFieldRef.containerName).toBe('app');
});

const mounts = (...names: string[]) => names.map((name) => ({ name, mountPath: `/${name}` }));
const template = {
  metadata: {
    labels: { app: 'web', 'azure.workload.identity/use': 'true' },
    annotations: { 'prometheus.io/scrape': 'true', 'iam.amazonaws.com/role': 'web' },
  },
  spec: {
    serviceAccountName: 'web',
    initContainers: [
      { name: 'migrate' },
      {
        name: 'proxy',
        restartPolicy: 'Always',
        startupProbe: { tcpSocket: { port: 'db' } },
        ports: [{ name: 'db', containerPort: 5432, hostPort: 5432 }],
        env: [{ name: 'CPUS', valueFrom: { resourceFieldRef: { containerName: 'proxy', resource: 'limits.cpu' } } }],
        volumeMounts: mounts('credentials', 'data', 'of-a-claim-template'),
      },
    ],
    containers: [{ name: 'app', volumeMounts: mounts('credentials', 'data') }],
    volumes: [
      { name: 'credentials', secret: { secretName: 'db' } },
      { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
    ],
  },
};
const hook = { command: ['true'], volumes: [], labels: { role: 'task' }, annotations: { 'mesh.test/inject': 'false' } };
const plain = { name: 'web', family: 'deployment/web', openShiftRules: false };
const openShift = { ...plain, openShiftRules: true };

test.for([
  ['a hook', hookPod('pre', hook, template, plain, 'shop')],
  ['a job check', jobPod({ check: 'smoke', mark: '1' }, hook, template, openShift, 'shop')],
  ["the input's hook for a DeploymentConfig", hookPod('pre', hook, template, settingFor(openShift, hook), 'shop')],
] as const)('%s has the identity and the sidecars, but no claim or host port', ([, { metadata, spec }]) => {
  expect(metadata.labels).toEqual({ 'azure.workload.identity/use': 'true', role: 'task' });
  expect(metadata.annotations).toMatchObject({ 'iam.amazonaws.com/role': 'web', 'mesh.test/inject': 'false' });
  expect(metadata.annotations).not.toHaveProperty(['prometheus.io/scrape']);
  expect(spec!.initContainers).toEqual([
    {
      ...template.spec.initContainers[1],
      ports: [{ name: 'db', containerPort: 5432 }],
      volumeMounts: mounts('credentials'),
    },
  ]);
  expect([spec!.serviceAccountName, spec!.volumes, spec!.containers[0]!.volumeMounts]).toEqual([
    'web',
    template.spec.volumes.slice(0, 1),
    [],
  ]);
});

test("a DeploymentConfig's own hook has neither, as in OpenShift", () => {
  const { metadata, spec } = hookPod('pre', { command: ['true'] }, template, settingFor(openShift, undefined), 'shop');
  expect([metadata.labels, spec!.initContainers]).toEqual([{}, undefined]);
});
