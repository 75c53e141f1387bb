import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { KubeApi } from '../../src/kubernetes/api.js';
import { hasStatus } from '../../src/kubernetes/api-error.js';
import { loadKubeconfig } from '../../src/kubernetes/kubeconfig.js';
import { eventually } from '../support/eventually.js';
import { only } from '../support/kinds.js';
import { Desk, kubeconfigOf } from '../support/kubeconfigs.js';
import { ONE_BY_ONE, V2 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

test.for(only([1], ['tokenFile', 'exec']))(
  'through a proxy, a rollout and its watches outlive a token from %s that is revoked',
  async (source, { world }) => {
    const desk = new Desk();
    world.atEnd(() => desk.close());
    const target = await world.workload('Deployment', { replicas: 2 });
    const accounts = `/api/v1/namespaces/${world.namespace}/serviceaccounts`;
    const rotateTo = async (name: string) => {
      await world.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } });
      const { status } = await world.api.call<any>({
        method: 'POST',
        path: `${accounts}/${name}/token`,
        body: { spec: {} },
      });
      renameSync(desk.write('next', status.token), join(desk.folder, 'token'));
      desk.issue({ token: status.token });
    };
    await world.kubectl([
      'create',
      'rolebinding',
      'all',
      '--clusterrole=cluster-admin',
      `--group=system:serviceaccounts:${world.namespace}`,
    ]);
    await rotateTo('first');
    const { server, caFile } = loadKubeconfig(servers).cluster;
    const cluster = { server, 'certificate-authority': caFile };
    const proxy = await desk.tunnelTo(Number(new URL(server).port));
    const user = source === 'exec' ? { exec: desk.plugin() } : { tokenFile: 'token' };
    const route = {
      server: 'https://api.cluster.invalid',
      'tls-server-name': 'kubernetes.default',
      'proxy-url': proxy.url,
    };
    const kubeconfig = desk.write('config', kubeconfigOf({ ...cluster, ...route }, user));
    const stale = KubeApi.connect({
      kubeconfig: desk.write('stale', kubeconfigOf(cluster, { token: desk.read('token') })),
    });
    await world.startWorker('--kubeconfig', kubeconfig);
    const rollout = await world.start({
      target,
      image: V2,
      ...ONE_BY_ONE,
      steps: [{ replicas: 1 }, { approval: 'qa' }],
    });
    await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');

    await rotateTo('second');
    await world.api.call({ method: 'DELETE', path: `${accounts}/first` });
    // The API server remembers a good token for some seconds.
    await eventually(
      'the first token is rejected',
      () =>
        stale.call({ method: 'GET', path: '/version' }).then(
          () => false,
          (thrown: unknown) => hasStatus(thrown, 401),
        ),
      undefined,
      500,
    );
    proxy.cut();
    await rollout.handle.signal('approve');

    expect((await rollout.result()).outcome).toBe('succeeded');
    await world.expectPods({ [V2]: 2 });
    if (source === 'exec') expect(desk.runs).toHaveLength(2);
  },
);
