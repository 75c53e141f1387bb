// A route's split, a drain and a comparison, with all that they store.
import { eventually } from '../support/eventually.js';
import { gatewayFor, routeOf, serviceOf, startLoad } from '../support/traffic.js';
import { V2 } from '../support/workloads.js';
import type { Scenarios } from './scene.js';
import { standIns } from './stand-ins.js';

const count = (more = '') => `sum(http_requests_total{pod=~"{{pods}}"${more}})`;

export const traffic: Scenarios = {
  ...standIns,
  async weighted(scene) {
    const { sandbox, metrics } = scene.studio;
    const [gateway, target] = await Promise.all([gatewayFor(sandbox, scene.namespace, 0), scene.workload()]);
    metrics.push(() => gateway.metrics());
    await scene.create(serviceOf());
    await scene.create(routeOf());
    const compare = { server: 'main', events: count(', code="500"'), total: count(), minRequests: 100 };
    const header = { name: 'x-canary', value: 'yes' };
    const steps = [
      { header },
      { weight: 25 },
      { check: { name: 'errors', interval: '1s', compare } },
      { approval: 'qa' },
    ];
    const input = { target, traffic: { httpRoute: 'web', propagation: '500ms' }, steps };

    const take = await scene.start({ ...input, image: V2, drain: '10s' });
    await take.notes(/Check errors: collecting/);
    await take.continueAsNew();
    const stopLoad = startLoad(gateway.url, 100);
    await take.waitsFor('approval');
    await scene.keep('at a weight');
    await take.signal('approve');
    const labelSelector = 'rollward/draining';
    await eventually(
      'a pod drains',
      async () => (await scene.api.list({ kind: 'Pod', namespace: scene.namespace, labelSelector })).items[0],
    );
    await scene.keep('with a draining pod');
    await take.ends('succeeded');

    await scene.run('rolled-back', { ...input, image: 'web:v3-errors-50' });
    await stopLoad();
    await gateway.stop();
  },
};
