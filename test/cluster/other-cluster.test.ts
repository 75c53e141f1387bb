import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { ClusterGuard } from '../../src/activities/shared/cluster-guard.js';
import { KubeApi } from '../../src/kubernetes/api.js';
import { identify } from '../../src/kubernetes/identify.js';
import { LockLost } from '../../src/lock/interruptions.js';
import { mismatchOf } from '../../src/model/cluster-identity.js';
import { eventually } from '../support/eventually.js';
import { chain, configMap, outcomes, startPipeline, untilPipeline } from '../support/pipelines.js';
import { isWrite } from '../support/proxy.js';
import { codes, Rollout } from '../support/rollout.js';
import { schedulerImage, test } from '../support/schedulers.js';
import { manifestOf, ONE_BY_ONE, V1, V2 } from '../support/workloads.js';
import { World, withWorld } from '../support/world.js';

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
    // The same name, so that a write would land.
    await elsewhere.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: world.namespace } });
    const first = await world.startWorker();
    await eventually('the pods are ready', async () =>
      (await world.list('Deployment')).every(({ status }) => status.readyReplicas === 2),
    );
    const rollout = await world.start({ target, ...GATED });
    const config = { name: 'config', apply: { manifests: [configMap('settings', { a: '1' })] } };
    const last = (name) => ({ name: 'last', approval: 'go', apply: { manifests: [configMap(name, {})] } });
    const toUndo = await startPipeline(world, {
      stages: chain({ name: 'api', rollout: { target: other, image: V2 } }, last('first')),
    });
    const toGoOn = await startPipeline(world, { name: 'second', stages: chain(config, last('second')) });
    await Promise.all([rollout, toUndo, toGoOn].map(atGate));
    // Paused from its first moment, it checks the cluster and then waits.
    const { workflowId, signaledRunId } = await world.client.workflow.signalWithStart('schedulerUpgrade', {
      workflowId: `${world.namespace}-scheduler`,
      taskQueue: world.taskQueue,
      args: [{ namespace: world.namespace, target: 'deployment/none', to: '1.23', image: schedulerImage('1.23.6') }],
      signal: 'pause',
    });
    const upgrade = new Rollout(world.client, workflowId, signaledRunId);
    await upgrade.until('it is paused', ({ waitingFor }) => waitingFor === 'resume');
    // Past 4 MiB of history the rollout continues as new, and the next run has to remember the cluster too.
    await eventually(
      'it has continued',
      async () => {
        await rollout.latest.signal('resume', { padding: 'x'.repeat(480_000) });
        return (await rollout.handle.describe()).status.name === 'CONTINUED_AS_NEW';
      },
      20_000,
    );
    await atGate(rollout);
    await first.kill();

    const proxy = await elsewhere.startProxy();
    const wrong = await world.startWorker('--kubeconfig', proxy.kubeconfig);
    await Promise.all([
      rollout.latest.signal('approve'),
      toUndo.latest.signal('abort'),
      toGoOn.latest.signal('approve'),
      upgrade.latest.signal('resume'),
    ]);
    await eventually(
      'the attempts at the lock are used up, and begin again',
      async () => (await upgrade.summaries()).filter((summary) => summary?.includes('lock')).length > 1,
      undefined,
      500,
    );
    for (const refusal of await Promise.all([rollout, toUndo, toGoOn, upgrade].map((run) => refusalIn(world, run))))
      expect(refusal.message).toContain('is pointed at another cluster');
    expect(wrong.log()).toContain('is pointed at another cluster');

    await world.startWorker();
    expect((await toGoOn.result()).outcome).toBe('succeeded');
    // The rest would get there too, but each refusal takes time.
    wrong.process.kill('SIGTERM');
    const [rolled, undone, refused] = await Promise.all([rollout.result(), toUndo.result(), upgrade.result()]);
    expect([rolled.outcome, undone.outcome, refused.outcome]).toEqual(['succeeded', 'aborted', 'refused']);
    expect(codes(refused)).toContain('InvalidInput');
    expect(outcomes(undone)).toContain('api undone');
    await world.expectPods({ [V2]: 2 });
    expect((await world.get('Deployment', 'api')).spec.template.spec.containers[0].image).toBe(V1);
    expect(await world.get('ConfigMap', 'second')).toBeDefined();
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

    // A running worker's address comes to lead elsewhere, and the lock seems to have gone.
    const guard = new ClusterGuard('w');
    await guard.run(here, {}, began, () => Promise.resolve({}));
    const findNoLock = () => Promise.reject(new LockLost('The lock has gone.'));
    await expect(guard.run(there, {}, began, findNoLock)).rejects.toThrow('another cluster');
    await expect(guard.run(here, {}, began, findNoLock)).rejects.toThrow(LockLost);

    await world.kubectl(['delete', 'namespace', namespace, '--wait=false']);
    await eventually('it has gone', async () => !(await world.api.get('Namespace', undefined, namespace)));
    expect(await judge(here)).toBeUndefined();
    await create(world);
    expect([await judge(here), await judge(there)]).toEqual([undefined, 'WrongCluster']);
  });
});
