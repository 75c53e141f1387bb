// A drain that has stopped between a stand-in and the scale-down, with all that it has borrowed.
import { serviceOf } from '../support/traffic.js';
import type { Scenarios } from './scene.js';

export const standIns: Scenarios = {
  async 'stand-in'(scene) {
    scene.cluster = 'plain';
    const target = await scene.workload({ spec: { revisionHistoryLimit: 0 } });
    await scene.create(serviceOf());
    const restoring = scene.studio.plain.hold(
      ({ method, url, body }) =>
        method === 'PUT' && url.includes(`/${scene.namespace}/replicasets/`) && !body.includes('"nodeSelector"'),
    );
    const take = await scene.start({ target, replicas: 1, drain: '1s' });
    const goOn = await restoring;
    await scene.keep('with a stand-in');
    await goOn();
    await take.ends('succeeded');
  },
};
