import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import type { Result } from '../../src/model/result.js';
import { IMAGE_ID_ANNOTATION } from '../../src/sandbox/behaviour.js';
import { OUTPUT } from '../../src/sandbox/container-run.js';
import { eventually } from '../support/eventually.js';
import { only } from '../support/kinds.js';
import { answer } from '../support/proxy.js';
import { manifestOf, NEVER_READY, ONE_PER_NODE, V1, V2, type WorkloadOptions } from '../support/workloads.js';
import { api, test, type World } from '../support/world.js';

/** Takes a rollout past its pre-flight, to where the cause shows. */
const FORCE = { force: true };
const BRIEF = { progressDeadline: '4s', ...FORCE };
const target = 'deployment/web';
const LIVENESS = { livenessProbe: { httpGet: { port: 80 }, periodSeconds: 1, failureThreshold: 1 } };

const causeOf = ({ findings }: Result) => findings.find(({ severity }) => severity === 'error')!;
const one = (options: WorkloadOptions = {}) => ({ replicas: 1, ...options });
const next = (options: WorkloadOptions) => ({ manifest: manifestOf('Deployment', one({ image: V2, ...options })) });

function expectCause(result: Result, code: string, ...words: string[]) {
  expect([result.outcome, causeOf(result).code], JSON.stringify(result.findings)).toEqual(['rolled-back', code]);
  const { message, evidence, remedy } = causeOf(result);
  for (const word of words) expect([message, ...evidence, remedy].join('\n')).toContain(word);
}

function untilStatusSays(world: World, words: string) {
  return eventually(`status says ${words}`, async () =>
    (await world.rollward('status', target)).stdout.includes(words),
  );
}

async function createGlobal(
  world: World,
  path: string,
  object: { metadata: { name: string } } & Record<string, unknown>,
) {
  await api.call({ method: 'POST', path, body: object });
  const remove = () => api.call({ method: 'DELETE', path: `${path}/${object.metadata.name}` }).catch(() => undefined);
  world.atEnd(remove);
  return remove;
}

/** A node that only this test's pods can use. */
async function ownNode(world: World, suffix = 'a') {
  const name = `${world.namespace}-${suffix}`;
  const labels = { 'kubernetes.io/hostname': name };
  const taint = { key: world.namespace, effect: 'NoSchedule' };
  const status = (ready: string) => ({ allocatable: { pods: '9' }, conditions: [{ type: 'Ready', status: ready }] });
  await createGlobal(world, '/api/v1/nodes', {
    metadata: { name, labels },
    spec: { taints: [taint] },
    status: status('True'),
  });
  return {
    name,
    podSpec: { nodeSelector: labels, tolerations: [taint] },
    setReady: (ready: string) =>
      api.call({ method: 'PATCH', path: `/api/v1/nodes/${name}/status`, body: { status: status(ready) } }),
  };
}

async function limitPods(world: World, pods: number) {
  await world.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'q' }, spec: { hard: { pods } } });
  await world.kubectl(['wait', 'quota/q', `--for=jsonpath={.status.hard.pods}=${pods}`]);
}

// These have the default deadline of ten minutes, which is longer than a test may take.
describe('what will not heal fails early', () => {
  const init = { name: 'migrate', image: 'web:crash', terminationMessagePolicy: 'FallbackToLogsOnError' };
  test.for(
    only(
      [0, 2, 4],
      [
        { code: 'ImagePull', change: { image: 'web:missing' }, says: ['web:missing: not found'] },
        {
          code: 'CrashLoop',
          change: { podSpec: { initContainers: [init] } },
          says: ['Init container migrate', '.migrate" | base64decode'],
        },
        { code: 'OutOfMemory', change: { image: 'web:oom' }, says: ['exit code 137'] },
        {
          code: 'CrashLoop',
          change: { image: 'web:crash-code-137', container: LIVENESS },
          says: ['code 137', 'kubectl get secret rollward-log-deployment-web'],
        },
        {
          code: 'LivenessKill',
          change: { image: 'web:liveness-fails', container: LIVENESS },
          says: ['statuscode: 404', 'exit code 0'],
        },
      ],
    ),
  )('as $code: $says', async ({ code, change, says }, { world }) => {
    await world.workload('Deployment', one());
    const rollout = await world.start(next(change));
    expectCause(await rollout.result(), code, ...says);
    expect(await rollout.payloads()).not.toContain(OUTPUT);
    await world.expectPods({ [V1]: 1 });
  });

  test('as AdmissionDenied', async ({ world }) => {
    await world.workload('Deployment', one());
    await world.kubectl(['label', 'namespace', world.namespace, 'pod-security.kubernetes.io/enforce=baseline']);
    const result = await world.roll({ ...next({ podSpec: { hostPID: true } }), ...FORCE });
    expectCause(result, 'AdmissionDenied', 'violates PodSecurity');
    await world.expectNothingLeftBehind();
  });
});

describe('what may heal is named at the deadline', () => {
  const env = [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'absent', key: 'a' } } }];
  const volumes = [{ name: 's', secret: { secretName: 'absent' } }];
  test.for([
    { code: 'NotReady', change: { image: NEVER_READY }, says: 'Readiness probe failed: dial tcp' },
    {
      code: 'NotReady',
      change: { podSpec: { readinessGates: [{ conditionType: 'lb.test/in' }] } },
      says: 'readiness gate lb.test/in',
    },
    { code: 'ImagePull', change: { image: 'web:pull-hangs' }, says: 'still pulling' },
    { code: 'ConfigMissing', change: { container: { env } }, says: 'configmap "absent" not found' },
    {
      code: 'ConfigMissing',
      change: { podSpec: { volumes }, container: { volumeMounts: [{ name: 's', mountPath: '/s' }] } },
      says: 'secret "absent" not found',
    },
    { code: 'Unschedulable', change: { podSpec: { nodeSelector: { no: 'such' } } }, says: 'nodes are available' },
  ])('as $code: $says', async ({ code, change, says }, { world }) => {
    await world.workload('Deployment', one());
    expectCause(await world.roll({ ...next(change), ...BRIEF }), code, says, 'No progress for 4s');
  });

  test.for([
    { code: 'AntiAffinityDeadlock', podSpec: { affinity: ONE_PER_NODE }, container: {} },
    { code: 'HostPortDeadlock', podSpec: {}, container: { ports: [{ containerPort: 80, hostPort: 80 }] } },
  ])('as $code, and its remedy works', async ({ code, podSpec, container }, { world }) => {
    const node = await ownNode(world);
    await world.workload('Deployment', one({ podSpec: { ...node.podSpec, ...podSpec }, container }));
    const result = await world.roll({ target, image: V2, ...BRIEF });
    expectCause(result, code, `is on node ${node.name}`, '--max-surge=0 --max-unavailable=1');
    expect((await world.roll({ target, image: V2, maxSurge: 0, maxUnavailable: 1, ...FORCE })).outcome).toBe(
      'succeeded',
    );
  });

  test('as VolumeDeadlock, and its remedy works', async ({ world }) => {
    const [a, b] = [await ownNode(world, 'a'), await ownNode(world, 'b')];
    const spec = { accessModes: ['ReadWriteOnce'], storageClassName: world.namespace };
    const storage = { storage: '1Gi' };
    await createGlobal(world, '/api/v1/persistentvolumes', {
      metadata: { name: world.namespace },
      spec: { ...spec, capacity: storage, hostPath: { path: '/data' } },
    });
    const claim = { metadata: { name: 'data' }, spec: { ...spec, resources: { requests: storage } } };
    await world.apply({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', ...claim });
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await world.workload('Deployment', one({ podSpec: { ...a.podSpec, volumes } }));

    const moved = next({ podSpec: { ...b.podSpec, volumes } });
    expectCause(await world.roll({ ...moved, ...BRIEF }), 'VolumeDeadlock', 'claim data', a.name, b.name);
    expect((await world.roll({ ...moved, strategy: 'recreate', ...FORCE })).outcome).toBe('succeeded');
  });

  test('as QuotaExceeded', async ({ world }) => {
    await world.workload('Deployment', one());
    await limitPods(world, 1);
    expectCause(await world.roll({ target, image: V2, ...BRIEF }), 'QuotaExceeded', 'limited: pods=1');
    await world.expectNothingLeftBehind();
  });

  test('as NodeDown, when an old pod cannot finish under recreate', async ({ world }) => {
    const node = await ownNode(world);
    await world.workload('Deployment', one({ podSpec: node.podSpec }));
    await node.setReady('Unknown');
    const rollout = await world.start({ target, image: V2, strategy: 'recreate', onFailure: 'hold', ...BRIEF });
    const held = await rollout.until('it is held', ({ held }) => held);
    expect(causeOf(held)).toMatchObject({
      code: 'NodeDown',
      message: expect.stringMatching(`Replaced pod .* ${node.name}`),
    });

    await node.setReady('True');
    await rollout.handle.signal('resume');
    expect((await rollout.result()).outcome).toBe('succeeded');
  });
});

describe('status says why it waits, and it goes on', () => {
  test('when a missing Secret appears', async ({ world }) => {
    await world.workload('Deployment', one());
    const rollout = await world.start({
      ...next({ container: { envFrom: [{ secretRef: { name: 'late' } }] } }),
      ...FORCE,
    });
    await untilStatusSays(world, 'secret "late" not found. It starts by itself');
    await world.kubectl(['create', 'secret', 'generic', 'late']);
    expect((await rollout.result()).outcome).toBe('succeeded');
  });

  test('when a webhook returns, though the controller is backing off', async ({ world }) => {
    await world.workload('Deployment', one());
    const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
    const webhook = {
      name: 'down.rollward.test',
      clientConfig: { service: { name: 'absent', namespace: world.namespace } },
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': world.namespace } },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    const remove = await createGlobal(world, path, { metadata: { name: world.namespace }, webhooks: [webhook] });
    const rollout = await world.start({ target, image: V2, progressDeadline: '30s', ...FORCE });
    const { metadata } = await eventually('its pods are refused', async () =>
      (await world.list('ReplicaSet')).find(({ status }) => status.conditions),
    );
    // Each write makes the controller fail once more, which doubles its back-off, to minutes.
    for (let tries = 0; tries < 25; tries++) {
      await world.patch('ReplicaSet', metadata.name, { metadata: { annotations: { try: String(tries) } } });
      await sleep(200);
    }
    await untilStatusSays(world, 'failed calling webhook');

    await remove();
    expect((await rollout.result()).outcome).toBe('succeeded');
    await world.expectNothingLeftBehind();
  });
});

test.for([
  { id: 'sha256:other', codes: ['ImageChanged'] },
  { id: `simulated://${V1}`, codes: [] },
])('a pod with the image id $id gives $codes', async ({ id, codes }, { world }) => {
  await world.workload('Deployment', { replicas: 2 });
  const [{ metadata }] = await world.list('Pod');
  await world.patch('Pod', metadata.name, { metadata: { annotations: { [IMAGE_ID_ANNOTATION]: id } } });
  await eventually(
    'it shows',
    async () => (await world.get('Pod', metadata.name)).status.containerStatuses[0].imageID === id,
  );
  const { outcome, findings } = await world.roll({ target, replicas: 3 });
  expect([outcome, findings.map(({ code }) => code).filter((code) => code === 'ImageChanged')]).toEqual([
    'succeeded',
    codes,
  ]);
});

test('a healthy rollout reads no Events, and a denial of them costs only evidence', async ({ world }) => {
  await world.workload('Deployment', one());
  const proxy = await world.startProxy();
  const readsEvents = ({ method, url }) => method === 'GET' && url.includes('/events');
  const denial = { message: 'forbidden: User "limited" cannot list resource "events"' };
  proxy.rule((seen, response) => (readsEvents(seen) || seen.url.includes('/nodes/')) && answer(response, 403, denial));
  await world.ownWorker(proxy);

  expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');
  expect(proxy.requests.filter(readsEvents)).toEqual([]);
  const result = await world.roll({ target, image: NEVER_READY, ...BRIEF });
  expectCause(result, 'NotReady', 'may not list events', 'may not get nodes');
  expect(proxy.requests.filter(readsEvents).length).toBeLessThan(4);
});
