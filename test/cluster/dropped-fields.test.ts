import { expect } from 'vitest';
import { forKinds } from '../support/kinds.js';
import { codes } from '../support/rollout.js';
import { manifestOf, ONE_PER_NODE, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

forKinds(['Deployment', 'ReplicationController'], 'a field of a %s that the server would drop', (kind, test) => {
  test.for(['names unknown fields', 'is too old to name them'])(
    'refuses the rollout, where the server %s',
    async (server, { world }) => {
      await world.workload(kind, { replicas: 1 });
      if (server !== 'names unknown fields') {
        const proxy = await world.startProxy();
        proxy.rule((seen) => {
          seen.url = seen.url.replace('fieldValidation=Strict', 'fieldValidation=Ignore');
          return false;
        });
        await world.ownWorker(proxy);
      }
      for (const [options, path] of [
        [{ podSpec: { afinity: ONE_PER_NODE } }, 'spec.template.spec.afinity'],
        [{ spec: { affinity: ONE_PER_NODE } }, 'spec.affinity'],
        [{ container: { affinity: ONE_PER_NODE } }, 'spec.template.spec.containers[0].affinity'],
        // Known to the server, but behind a feature gate that is off.
        [{ podSpec: { hostnameOverride: 'web' } }, 'spec.template.spec.hostnameOverride'],
      ] as const) {
        for (const name of ['web', 'new']) {
          const result = await world.expectNoChange(() =>
            world.roll({ manifest: manifestOf(kind, { name, image: V2, labels: { app: name }, ...options }) }),
          );
          expect(result).toMatchObject({
            outcome: 'refused',
            findings: [{ code: 'FieldDropped', message: expect.stringContaining(`${path}:`) }],
          });
        }
      }
    },
  );

  test('is not made up from defaults, empty values or normalised quantities', async ({ world }) => {
    await world.workload(kind, { replicas: 1 });
    await world.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'app' } });
    const container = {
      resources: { limits: { cpu: 0.5, memory: '1024Mi' }, requests: { cpu: '0.001', memory: 1 } },
      env: [{ name: 'EMPTY', value: '' }],
      args: [],
      tty: false,
    };
    const podSpec = {
      hostNetwork: false,
      nodeSelector: {},
      volumes: [{ name: 'implied' }],
      serviceAccount: 'app',
      tolerations: null,
    };
    const result = await world.roll({
      manifest: manifestOf(kind, { image: V2, replicas: 1, container, podSpec, spec: { minReadySeconds: 0 } }),
    });
    expect([result.outcome, result.findings]).toEqual(['succeeded', []]);
  });
});

test('a live annotation that no longer does anything gets a warning', async ({ world }) => {
  const manifest = manifestOf('Deployment', { replicas: 1 });
  manifest.spec.template.metadata.annotations = {
    'scheduler.alpha.kubernetes.io/affinity': JSON.stringify(ONE_PER_NODE),
  };
  await world.apply(manifest);
  for (const outcome of ['succeeded', 'unchanged']) {
    const result = await world.roll({ target: 'deploy/web', image: V2 });
    expect([result.outcome, codes(result)]).toEqual([outcome, expect.arrayContaining(['DeadAnnotation'])]);
  }
});
