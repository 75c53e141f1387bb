import { readFileSync } from 'node:fs';
import getPort from 'get-port';
import { describe, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { only } from '../support/kinds.js';
import { run } from '../support/programs.js';
import { answer } from '../support/proxy.js';
import { codes } from '../support/rollout.js';
import { manifestOf, V2 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

const target = 'deployment/web';
const twin = manifestOf('ReplicationController', { name: 'twin', image: V2, labels: { app: 'rc' } });

test('bad input exits 2, names the field and the fix, and changes nothing', async ({ world }) => {
  const cases = [
    { input: { target, image: V2, maxSurg: 1 }, says: /"maxSurg".*Did you mean maxSurge\?/s },
    { input: { target, image: V2, rollDelay: 'soon' }, says: /rollDelay: "soon".*30s/s },
    { input: { target, image: V2, updatePercent: 0 }, says: /updatePercent: 0.*from 1 to 100/s },
    { input: { target, image: V2, steps: [{}] }, says: /steps\[0\] has nothing to do/ },
    { input: { target: 'deploy/wbe', image: V2 }, says: /target: there is no deployment\/wbe.*Check the name/s },
    { input: { target, images: { ap: V2 } }, says: /images: .* no container "ap".*Did you mean app\?/s },
    { input: { target: 'rc/rc', manifest: twin }, says: /spec.selector of .*twin is the same.*Add a label/s },
    { input: { manifest: manifestOf('Deployment', { container: { ports: 'eighty' } }) }, says: /ports/ },
  ];
  await world.workload('Deployment', { replicas: 1 });
  await world.apply(manifestOf('ReplicationController', { name: 'rc', replicas: 0, labels: { app: 'rc' } }));

  for (const { input, says } of cases) {
    const ours = await world.expectNoChange(() =>
      world.rollward('start', '--spec', world.file('spec.yaml', stringify(input)), '-o', 'json'),
    );
    expect([ours.code, ours.json.outcome]).toEqual([2, 'refused']);
    expect(ours.stderr).toMatch(says);

    const json = JSON.stringify({ ...input, namespace: world.namespace });
    const theirs = await world.expectNoChange(() =>
      world.temporal('execute', '--type', 'rollout', '--task-queue', 'rollward', '--input', json),
    );
    expect(theirs.code).toBe(1);
    expect(theirs.stdout).toMatch(says);
  }
});

test('no input leaves a workflow stuck', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  await world.apply(manifestOf('ReplicaSet', { name: 'bare', replicas: 0, labels: { app: 'bare' } }));
  const { namespace } = world;
  const broken = [
    {},
    { template: null },
    { template: 7 },
    { template: { spec: { containers: 'x' } } },
    { replicas: 'many' },
    { selector: null },
    { strategy: [] },
  ];
  const manifests = [
    ['Deployment', 'web'],
    ['Deployment', 'new'],
    ['ReplicaSet', 'bare'],
    ['ReplicaSet', 'new'],
  ].flatMap(([kind, name]) =>
    broken.map((spec) => ({ namespace, manifest: { apiVersion: 'apps/v1', kind, metadata: { name }, spec } })),
  );
  const inputs = [
    [],
    [null],
    [7],
    ['deploy/web'],
    [[]],
    [{}],
    [{ target: {} }],
    [{ target, namespace: 'nowhere', image: V2 }],
    [{ namespace: 'nowhere', manifest: manifestOf('Deployment') }],
    [{ target, namespace, replicas: 1e6, image: V2, maxSurge: 1, maxUnavailable: 0 }],
  ];

  for (const args of [...inputs, ...manifests.map((input) => [input])]) {
    const result = world.client.workflow.execute('rollout', {
      workflowId: `${namespace}-stuck`,
      taskQueue: 'rollward',
      args,
    });
    const { cause } = await result.then(
      () => ({ cause: undefined }),
      (error: unknown) => error as any,
    );
    expect([cause?.type, cause?.details[0].findings[0].code], JSON.stringify(args)).toEqual([
      'refused',
      expect.stringMatching(/^(InvalidInput|FieldDropped)$/),
    ]);
  }
  await world.expectNothingLeftBehind();
});

test('a paused Deployment, and a ReplicaSet that it owns, are refused', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  const [{ metadata }] = await world.list('ReplicaSet');
  expect((await world.roll({ target: `rs/${metadata.name}`, image: V2 })).findings).toMatchObject([
    { remedy: 'Roll deployment/web instead.' },
  ]);
  await world.kubectl(['rollout', 'pause', target]);
  expect(codes(await world.roll({ target, image: V2 }))).toEqual(['Paused']);
});

test('a cluster older than 1.20 is refused before any dry run', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  const proxy = await world.startProxy();
  await world.startWorker('--kubeconfig', proxy.kubeconfig);
  proxy.rule(({ url }, response) => url === '/version' && answer(response, 200, { gitVersion: 'v1.19.16-eks-1' }));

  const { code, json } = await world.rollward('start', target, '--image', V2, '-o', 'json');
  expect([code, codes(json)]).toEqual([2, ['UnsupportedCluster']]);
  expect(proxy.requests.filter(({ url }) => !/^\/(version|api\/v1\/namespaces\/[^/]+)$/.test(url))).toEqual([]);
});

test('a missing permission is named before anything changes, and the documented role is enough', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  const role = { ...parse(readFileSync('deploy/worker/role.yaml', 'utf8')), kind: 'Role' };
  const rules = role.rules.map((rule) =>
    rule.resources.includes('leases') ? { ...rule, verbs: rule.verbs.filter((verb) => verb !== 'delete') } : rule,
  );
  await world.apply({ ...role, rules });
  await world.kubectl(['create', 'rolebinding', 'rollward', `--role=${role.metadata.name}`, '--user=limited']);
  const config = parse(readFileSync(servers.kubeconfig, 'utf8'));
  config.users[0].user.as = 'limited';
  await world.startWorker('--kubeconfig', world.file('limited', stringify(config)));

  const { code, stderr } = await world.expectNoChange(() => world.rollward('start', target, '--image', V2));
  expect([code, stderr]).toEqual([
    2,
    expect.stringContaining(`may not delete leases.coordination.k8s.io in namespace ${world.namespace}`),
  ]);

  await world.apply(role);
  await world.apply(manifestOf('ReplicationController', { name: 'rc', replicas: 1, labels: { app: 'rc' } }));
  for (const workload of [target, 'rc/rc'])
    expect((await world.rollward('start', workload, '--image', V2)).code).toBe(0);
});

test('a worker acts only in its --namespaces', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  await world.startWorker('--namespaces', 'shop,blog');
  const { findings } = await world.expectNoChange(() => world.roll({ target, image: V2 }));
  expect(findings).toMatchObject([{ code: 'Forbidden', message: expect.stringContaining('only in shop, blog') }]);
});

describe('a command exits 1, and says what is missing and how to start it', () => {
  test('with no Temporal', async ({ world }) => {
    world.address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
    const worker = run(process.execPath, [ROLLWARD, 'worker'], world.env);
    for (const command of [world.rollward('start', target, '--image', V2), world.rollward('status', target), worker]) {
      expect(await command).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/Cannot reach Temporal at 127.*rollward dev/s),
      });
    }
  });

  test.for(only([0], ['never started', 'was killed']))(
    'with a worker that %s, and starts nothing',
    async (fate, { world }) => {
      await world.workload('Deployment', { replicas: 1 });
      if (fate === 'was killed') {
        const worker = await world.startWorker();
        await world.roll({ target, replicas: 1 });
        await worker.kill();
      }
      world.cluster = world.namespace;
      const { code, stderr } = await world.rollward('start', target, '--image', V2);
      expect([code, stderr]).toEqual([1, expect.stringContaining(`rollward worker --cluster ${world.cluster}`)]);

      await world.startWorker();
      expect((await world.roll({ target, replicas: 1 })).outcome).toBe('unchanged');
    },
  );

  test('with no cluster', async ({ world }) => {
    const proxy = await world.startProxy();
    await world.startWorker('--kubeconfig', proxy.kubeconfig);
    proxy.close();
    const worker = run(process.execPath, [ROLLWARD, 'worker', '--kubeconfig', proxy.kubeconfig], world.env);
    const recover = world.rollward('recover', target, '--revert', '--kubeconfig', proxy.kubeconfig);
    for (const command of [world.rollward('start', target, '--image', V2), worker, recover]) {
      expect(await command).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/Cannot reach the Kubernetes API server.*--sandbox/s),
      });
    }
  });
});
