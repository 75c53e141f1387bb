// Corners of Temporal and Kubernetes in which the usual reading of an answer is wrong.
import { Client } from '@temporalio/client';
import { expect } from 'vitest';
import { preflightApply } from '../../src/activities/apply/preflight.js';
import { PreflightReader } from '../../src/activities/rollout/preflight-reader.js';
import { launch } from '../../src/client/start.js';
import { KubeApi } from '../../src/kubernetes/api.js';
import { readApplyRequest } from '../../src/manifests/apply-request.js';
import { readRequest } from '../../src/manifests/read-request.js';
import { exitCode } from '../../src/model/result.js';
import { eventually } from '../support/eventually.js';
import { configMap, untilPipeline } from '../support/pipelines.js';
import { answer, isWorkloadWrite } from '../support/proxy.js';
import { resetterOf } from '../support/reset.js';
import { codes } from '../support/rollout.js';
import { V1, V2, V3 } from '../support/workloads.js';
import { test } from '../support/world.js';

test('a template that admission changes only in the real write, and a denial that passes, stop nothing', async ({
  world,
}) => {
  const target = await world.workload('Deployment', { container: { env: [{ name: 'STAMP', value: 'dry' }] } });
  const proxy = await world.startProxy();
  let denials = 2;
  proxy.rule((seen, response) => {
    if (!isWorkloadWrite(seen)) return false;
    if (seen.url.includes('/deployments/')) seen.body = seen.body.replace('"value":"dry"', '"value":"wet"');
    const message = 'configmaps is forbidden: User "a" cannot create resource "configmaps"';
    return seen.url.includes('/configmaps') && denials-- > 0 && answer(response, 403, { message });
  });
  await world.ownWorker(proxy);

  const rollout = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  await world.expectPods({ [V1]: 2, [V2]: 1 });
  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  expect((await world.get('Deployment')).spec.template.spec.containers[0].env[0].value).toBe('wet');
  await world.expectNothingLeftBehind();

  const applied = await world.start({ manifests: [configMap('web', {})] }, undefined, 'apply');
  expect([(await applied.result()).outcome, denials]).toEqual(['succeeded', -1]);
});

test('a rollout that waits for a lock goes on waiting when its owner is reset', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const owner = await world.start({ target, image: V2, steps: [{ approval: 'qa' }] });
  const { runId } = await owner.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  const waiter = await world.start({ target, image: V3, onConflict: 'wait' });
  await waiter.until('it waits', ({ message }) => message.startsWith('Waiting for the lock'));

  const follower = world.rollward('status', runId, '--watch');
  await eventually('it follows', () => follower.stderr().includes('gate'));
  await (await resetterOf(world.client, owner.handle.workflowId, runId))();
  await untilPipeline(owner, 'the gate waits again', ({ waitingFor }) => waitingFor === 'approval');
  await owner.latest.signal('approve');

  expect([(await owner.result()).outcome, (await waiter.result()).outcome]).toEqual(['succeeded', 'succeeded']);
  expect((await waiter.summaries()).filter((summary) => summary === 'wait for the lock')).toHaveLength(1);
  expect((await follower).code).toBe(0);
  await world.expectPods({ [V3]: 1 });
});

test("a pipeline whose child's id would be too long for Temporal's SQL stores is refused", async ({ world }) => {
  const input = { name: 'long', stages: [{ name: 'config', apply: { manifests: [configMap('web', {})] } }] };
  const result = await (await world.start(input, world.namespace.padEnd(230, 'x'), 'pipeline')).result();
  expect([result.outcome, codes(result), await world.get('ConfigMap')]).toEqual([
    'refused',
    ['InvalidInput'],
    undefined,
  ]);
});

test('a Role is not narrowed by a worker that could not widen it again', async ({ world }) => {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const role = (name: string, ...rules: object[]) => ({ apiVersion, kind: 'Role', metadata: { name }, rules });
  const may = (group: string, resource: string, ...verbs: string[]) => ({
    apiGroups: [group],
    resources: [resource],
    verbs,
  });
  const own = [
    may('', 'secrets', 'get', 'create', 'delete'),
    may('rbac.authorization.k8s.io', 'roles', 'get', 'update'),
  ];
  await world.apply({
    apiVersion: 'v1',
    kind: 'List',
    items: [role('own', ...own), role('app', may('', 'pods', 'get'))],
  });
  await world.kubectl(['create', 'rolebinding', 'own', '--role=own', '--user=narrow']);
  const limited = KubeApi.connect({ kubeconfig: world.kubeconfigAs('narrow') });
  const { request } = readApplyRequest({
    namespace: world.namespace,
    manifests: [role('app', may('', 'secrets', 'get'))],
  });

  await eventually('the restore is found to be refused', async () =>
    (await preflightApply(limited, request, [])).findings.some(({ message }) =>
      /not currently held.*pods/.test(message),
    ),
  );
});

test('where only policy/v1beta1 is served, budgets are read from it, and an empty selector matches nothing', async ({
  world,
}) => {
  const proxy = await world.startProxy();
  const items = [{}, { matchLabels: { app: 'web' } }].map((selector) => ({ metadata: {}, spec: { selector } }));
  proxy.rule(({ url }, response) => answer(response, url.includes('/v1beta1/') ? 200 : 404, { metadata: {}, items }));
  expect(await new PreflightReader(KubeApi.connect(proxy), world.namespace).budgets()).toMatchObject([items[1]]);
});

test('a start whose answer is lost is not reported as refused, and the same request finds it', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const loseAnswer = async (input, next) => {
    await next(input);
    throw Object.assign(new Error('late'), { code: 4, details: '', metadata: {} });
  };
  const interceptors = { workflow: [{ startWithDetails: loseAnswer }] };
  const { namespace } = world;
  const input = { namespace, target, image: V2, steps: [{ approval: 'qa' }] };
  const digest = readRequest(input).request.digest;
  const order = { type: 'rollout', input, namespace, target, digest, title: target, cluster: 'default' } as const;

  const lossy = new Client({ connection: world.client.connection, interceptors });
  const { findings, workflowId } = await launch(lossy, order).catch((thrown: unknown) => thrown);
  expect(exitCode({ outcome: null, findings })).toBe(7);
  expect(await launch(world.client, order)).toMatchObject({ how: 'attached', workflowId });
  await world.client.workflow.getHandle(workflowId).signal('abort');
});

test('a history whose page is over 4 MiB can be read', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const rollout = await world.start({ target, image: V2, steps: [{ approval: 'qa' }] });
  for (let sent = 0; sent < 3; sent++) await rollout.handle.signal('ballast', 'x'.repeat(1_500_000));
  await rollout.handle.signal('abort');
  const { id } = await rollout.result();
  expect((await world.rollward('history', target, '-o', 'json')).json).toMatchObject([{ id, outcome: 'aborted' }]);
});
