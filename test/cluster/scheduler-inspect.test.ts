import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { readLog } from '../../src/kubernetes/pod-log.js';
import { readScheduler } from '../../src/scheduler/live/read.js';
import { eventually } from '../support/eventually.js';
import { withToken, workerToken } from '../support/install.js';
import { readyIn } from '../support/referee.js';
import { deployScheduler, schedulerFile, schedulerImage, test } from '../support/schedulers.js';
import type { World } from '../support/world.js';

const IMAGE = schedulerImage('1.23.6');
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const NEW_WEIGHTS = '--expect=TaintToleration=3,NodeAffinity=2,InterPodAffinity=2';

const inspect = (world: World, ...args: string[]) => world.rollward('scheduler', 'inspect', ...args);
const codesOf = ({ findings }) => findings.map(({ severity, code }) => `${severity} ${code}`);
const threeOf = ({ profiles: [{ scoreWeights }] }: any) =>
  ['TaintToleration', 'NodeAffinity', 'InterPodAffinity'].map((plugin) => scoreWeights[plugin]);

/** The example's objects, under the test's own name. */
async function createReader({ api, namespace }: World) {
  const example = readFileSync('deploy/components/configz/account.yaml', 'utf8');
  const own = example.replaceAll('kube-system', namespace).replaceAll('rollward-configz', namespace);
  const [account, role, binding] = parseAllDocuments(own).map((document) => document.toJS());
  await api.create(account);
  await api.call({ method: 'POST', path: `${RBAC}/clusterroles`, body: role });
  await api.call({ method: 'POST', path: `${RBAC}/clusterrolebindings`, body: binding });
  return { namespace, name: namespace };
}

/** A kubeconfig with the workers' role and the component for /configz, both in the test's namespace. */
async function grantComponent(world: World) {
  const { namespace } = world;
  const read = (file: string) => readFileSync(`deploy/${file}/role.yaml`, 'utf8');
  const component = read('components/configz').replace(
    /kube-system|rollward-configz|(?<=namespace: )rollward/g,
    namespace,
  );
  await world.kubectl(['create', 'serviceaccount', 'rollward']);
  await world.kubectl(
    ['apply', '--validate=false', '-f', '-'],
    `${component}---\n${read('worker').replace('kind: ClusterRole', 'kind: Role')}`,
  );
  await world.kubectl([
    'create',
    'rolebinding',
    'rollward',
    '--role=rollward',
    `--serviceaccount=${namespace}:rollward`,
  ]);
  return withToken(world.kubeconfig, await workerToken(world.api, namespace), world.file('worker', ''));
}

test('reads each replica from its log, and names the one that has the old weights', async ({ quietWorld: world }) => {
  const { target, selector } = await deployScheduler(world, { image: IMAGE, flags: ['-v=2'] });
  const [old] = await world.list('Pod');
  await world.patch('ConfigMap', 'scheduler', {
    data: { 'config.yaml': schedulerFile(world, { apiVersion: 'v1beta3' }) },
  });
  await world.patch('Deployment', 'scheduler', { spec: { replicas: 2 } });
  await world.referee.until('both are ready', (now) => readyIn(now) === 2);

  const { code, json } = await inspect(world, target, NEW_WEIGHTS, '-o', 'json');
  expect(code).toBe(2);
  for (const replica of json.replicas) {
    expect(replica).toMatchObject({ source: 'log', verified: true, version: '1.23' });
    expect(threeOf(replica)).toEqual(replica.pod === old.metadata.name ? [1, 1, 1] : [3, 2, 2]);
  }
  expect(json.replicas).toHaveLength(2);
  expect(new Set(codesOf(json))).toEqual(new Set(['error WeightMismatch', 'warning ReplicasDisagree']));
  for (const { message } of json.findings.slice(0, -1)) expect(message).toContain(old.metadata.name);
  expect(JSON.stringify(json)).not.toContain('clientConnection');

  await world.patch('Pod', old.metadata.name, { metadata: { labels: { old: 'true' } } });
  const passed = await inspect(world, '-l', `${selector},!old`, NEW_WEIGHTS);
  expect(passed.code).toBe(0);
  expect(passed.stdout).toMatch(/verified from its log[^]*TaintToleration\s+3/);
});

test('infers the weights of a quiet scheduler, until an account may read its /configz', async ({
  quietWorld: world,
}) => {
  const file = schedulerFile(world, { apiVersion: 'v1beta3' });
  const { target } = await deployScheduler(world, { image: IMAGE, file, flags: ['--secure-port=10259'] });
  const flags = [target, NEW_WEIGHTS, `--configz-account=${world.namespace}/${world.namespace}`, '-o', 'json'];

  const inferred = await inspect(world, ...flags);
  expect([inferred.code, ...codesOf(inferred.json)]).toEqual([2, 'error Unverified']);
  expect(inferred.json.replicas).toMatchObject([{ source: 'inferred', verified: false }]);
  expect(inferred.json.findings[0].remedy).toContain('-v=2');
  expect(threeOf(inferred.json)).toEqual([3, 2, 2]);

  const account = await createReader(world);
  await world.patch('ConfigMap', 'scheduler', { data: { 'config.yaml': schedulerFile(world) } });
  const read = await inspect(world, ...flags, '--kubeconfig', await grantComponent(world));
  expect([read.code, ...codesOf(read.json)]).toEqual([0]);
  expect(read.json.replicas).toMatchObject([{ source: 'configz', verified: true }]);
  expect(read.json.profiles).toEqual(inferred.json.profiles);

  // A role in some other namespace is enough to keep its token from the pod.
  const binding = {
    metadata: { name: world.namespace },
    roleRef: { kind: 'ClusterRole', name: 'view' },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  };
  await world.api.call({ method: 'POST', path: `${RBAC}/namespaces/kube-public/rolebindings`, body: binding });
  const [pod] = await world.list('Pod');
  const refused = await readScheduler(world.api, pod, { account });
  expect(refused.source).toBe('inferred');
  expect(refused.findings[0]?.evidence.join()).toMatch(/may also .*kube-public.*token was not sent/);
});

test("a mirror pod is shown the account's token, and never the caller's", async ({ quietWorld: world }) => {
  const account = await createReader(world);
  const kubeconfigs = ['kubeconfig', 'authentication-kubeconfig', 'authorization-kubeconfig'];
  // With this, it logs its requests to the API server, and so whose rights it asks about.
  const flags = [...kubeconfigs.map((flag) => `--${flag}=/etc/scheduler.conf`), '--vmodule=request=8'];
  const container = {
    name: 'kube-scheduler',
    image: schedulerImage('1.22.4'),
    command: ['kube-scheduler', ...flags, `--lock-object-namespace=${world.namespace}`],
    readinessProbe: { httpGet: { path: '/healthz', port: 10251 } },
    volumeMounts: [{ name: 'kubeconfig', mountPath: '/etc/scheduler.conf' }],
  };
  await world.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'static', labels: { app: 'web' }, annotations: { 'kubernetes.io/config.mirror': 'hash' } },
    spec: { nodeName: 'node-1', containers: [container], volumes: [{ name: 'kubeconfig', hostPath: { path: '/k' } }] },
  });
  await world.referee.until('it is ready', (now) => readyIn(now) === 1);
  const pod = await world.get('Pod', 'static');

  const reading = await readScheduler(world.api, pod, { account });
  expect([reading.source, threeOf(reading)]).toEqual(['configz', [1, 1, 1]]);
  const log = await readLog(world.api, pod, { container: container.name });
  const askedAbout = [...log.matchAll(/"path":"\/configz".*?"user":"([^"]+)"/g)].map(([, user]) => user);
  expect(new Set(askedAbout)).toEqual(new Set([`system:serviceaccount:${account.namespace}:${account.name}`]));

  const [, pid] = /^I\S+ \S+ +(\d+) /m.exec(log)!;
  expect(process.kill(Number(pid), 0)).toBe(true);
  await world.api.delete(pod);
  await eventually('the pod has gone', async () => !(await world.get('Pod', 'static')));
  expect(() => process.kill(Number(pid), 0)).toThrow(/ESRCH/);
});

test('a scheduler that refuses its file crashes, says why, and is not verified', async ({ quietWorld: world }) => {
  const file = schedulerFile(world, { healthzBindAddress: '0.0.0.0:10251' });
  await deployScheduler(world, { image: IMAGE, file, flags: ['-v=2'], wait: false });
  const pod = await eventually('it backs off', async () =>
    (await world.list('Pod')).find(
      ({ status }) => status.containerStatuses?.[0].state.waiting?.reason === 'CrashLoopBackOff',
    ),
  );
  expect(pod.status.containerStatuses[0]).toMatchObject({
    restartCount: 1,
    lastState: { terminated: { exitCode: 1 } },
  });
  const log = await readLog(world.api, pod, { container: 'kube-scheduler', previous: true, tailLines: 3 });
  expect(log).toContain('healthzBindAddress');
  const { verified, findings } = await readScheduler(world.api, pod);
  expect([verified, findings[0]?.evidence[0]]).toEqual([false, 'Its log: the container is not running']);
});

test('a version with no build cannot be pulled, and a selector must match', async ({ quietWorld: world }) => {
  await deployScheduler(world, { image: schedulerImage('1.27.1'), wait: false });
  const waiting = await eventually('the pull fails', async () => {
    const state = (await world.list('Pod'))[0]?.status.containerStatuses?.[0].state.waiting;
    return state?.reason === 'ErrImagePull' && state;
  });
  expect(waiting.message).toContain('There is no build of Kubernetes v1.27.1');
  const { code, stderr } = await inspect(world, '-l', 'app=other');
  expect([code, stderr]).toEqual([2, expect.stringContaining('app=other')]);
});
