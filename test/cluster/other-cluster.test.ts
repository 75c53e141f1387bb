import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { KubeApi } from '../../src/kubernetes/api.js';
import { identify } from '../../src/kubernetes/identify.js';
import { mismatchOf } from '../../src/model/cluster-identity.js';
import { eventually } from '../support/eventually.js';
import { chain, configMap, outcomes, startPipeline, untilPipeline } from '../support/pipelines.js';
import { isWrite } from '../support/proxy.js';
import type { Rollout } from '../support/rollout.js';
import { test } from '../support/schedulers.js';
import { manifestOf, ONE_BY_ONE, V1, V2 } from '../support/workloads.js';
import { withWorld, World } from '../support/world.js';

const GATED = { image: V2, ...ONE_BY_ONE, steps: [{ replicas: 1 }, { approval: 'qa' }] };
const atGate = (run: Rollout) => untilPipeline(run, 'the gate waits', ({ waitingFor }) => waitingFor === 'approval');

const refusalIn = (world: World, { handle }: Rollout) =>
  eventually('status names the cause', async () => {
    const { json } = await world.rollward('status', handle.workflowId, '-o', 'json');
    expect(json.outcome).toBeNull();
    return json.findings.find(({ code }) => code === 'WrongCluster');
  });

test('a worker on another cluster writes nothing and says why, and a right worker beside it goes on', async ({
  quietWorld: elsewhere,
}) => {
  await withWorld(new World(), async (world) => {
    const [target, other] = await Promise.all(
      ['web', 'api'].map((name) =>
        world
          .deploy(manifestOf('Deployment', { name, labels: { app: name }, replicas: 2 }))
          .then(() => `deployment/${name}`),
      ),
    );
    // The same names, so that there is something to damage.
    await elsewhere.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: world.namespace } });
    const first = await world.startWorker();
    await eventually('the pods are ready', async () =>
      (await world.list('Deployment')).every(({ status }) => status.readyReplicas === 2),
    );
    const rollout = await world.start({ target, ...GATED });
    const config = { name: 'config', apply: { manifests: [configMap('settings', { a: '1' })] } };
    const last = { name: 'last', approval: 'go', apply: { manifests: [configMap('last', {})] } };
    const toUndo = await startPipeline(world, {
      stages: chain({ name: 'api', rollout: { target: other, image: V2 } }, last),
    });
    const toGoOn = await startPipeline(world, { name: 'second', stages: chain(config, last) });
    await Promise.all([rollout, toUndo, toGoOn].map(atGate));
    await first.kill();

    // The next run has to remember the cluster too.
    await Promise.all(Array.from({ length: 1000 }, () => rollout.latest.signal('resume')));
    const proxy = await elsewhere.startProxy();
    const wrong = await world.startWorker('--kubeconfig', proxy.kubeconfig);
    await eventually(
      'it has continued',
      async () => (await rollout.handle.describe()).status.name === 'CONTINUED_AS_NEW',
    );
    await Promise.all([
      rollout.latest.signal('approve'),
      toUndo.latest.signal('abort'),
      toGoOn.latest.signal('approve'),
    ]);

    for (const refusal of await Promise.all([rollout, toUndo, toGoOn].map((run) => refusalIn(world, run))))
      expect(refusal.message).toContain('is pointed at another cluster');
    expect(wrong.log()).toContain('is pointed at another cluster');

    await world.startWorker();
    const [rolled, undone, applied] = await Promise.all([rollout.result(), toUndo.result(), toGoOn.result()]);
    expect([rolled.outcome, undone.outcome, applied.outcome]).toEqual(['succeeded', 'aborted', 'succeeded']);
    expect(outcomes(undone)).toContain('api undone');
    await world.expectPods({ [V2]: 2 });
    expect((await world.get('Deployment', 'api')).spec.template.spec.containers[0].image).toBe(V1);
    expect(await world.get('ConfigMap', 'last')).toBeDefined();
    expect(proxy.requests.filter(isWrite)).toEqual([]);
  });
});

test('with rights in one namespace, a worker tells another cluster from a namespace that was made again', async ({
  quietWorld: elsewhere,
}) => {
  await withWorld(new World(), async (world) => {
    const { namespace } = world;
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'all', namespace } };
    const limitedOn = async ({ api, kubeconfig }: World) => {
      const base = `/apis/${role.apiVersion}/namespaces/${namespace}`;
      const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
      await api.call({ method: 'POST', path: `${base}/roles`, body: { ...role, rules } });
      const binding = { roleRef: { kind: 'Role', name: 'all' }, subjects: [{ kind: 'User', name: 'limited' }] };
      await api.call({
        method: 'POST',
        path: `${base}/rolebindings`,
        body: { ...role, kind: 'RoleBinding', ...binding },
      });
      const config = parse(readFileSync(kubeconfig, 'utf8'));
      config.users[0].user.as = 'limited';
      return KubeApi.connect({ kubeconfig: world.file(`limited-${api === world.api}`, stringify(config)) });
    };
    const create = ({ api }: World) =>
      api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    await create(elsewhere);
    const [here, there] = await Promise.all([limitedOn(world), limitedOn(elsewhere)]);
    const began = await eventually('the role is in force', async () => {
      const identity = await identify(here, namespace);
      return identity.namespaceUid ? identity : undefined;
    });
    const judge = async (api: KubeApi) => mismatchOf(began, await identify(api, namespace), 'w')?.code;

    expect(began.systemUid).toBeUndefined();
    expect([await judge(here), await judge(world.api), await judge(there)]).toEqual([
      undefined,
      undefined,
      'WrongCluster',
    ]);
    await world.kubectl(['delete', 'namespace', namespace, '--wait=false']);
    await eventually('it has gone', async () => !(await world.api.get('Namespace', undefined, namespace)));
    expect(await judge(here)).toBeUndefined();
    await create(world);
    expect([await judge(here), await judge(there)]).toEqual([undefined, 'WrongCluster']);
  });
});
