// Scenarios that together write each format, and take each path, that release 0.1.0 did not have.
import { chain, configMap } from '../support/pipelines.js';
import { V2 } from '../support/workloads.js';
import { GATED } from './rollouts.js';
import type { Scenarios } from './scene.js';

export const formats: Scenarios = {
  /** A held run's reservation and log, a run that is refused, and a successor that inherits and undoes. */
  async 'pipeline-superseded'(scene) {
    await scene.create(configMap('settings', { mode: 'old' }));
    const target = await scene.workload({
      replicas: 1,
      container: { envFrom: [{ configMapRef: { name: 'settings' } }] },
    });
    const config = (name: string) => ({ name, apply: { manifests: [configMap(name, { mode: 'new' })] } });
    const input = (image: string, ...last: object[]) => ({
      name: scene.namespace,
      stages: chain(
        config('settings'),
        config('other'),
        { name: 'web', rollout: { target, image, verifyFor: '2s' } },
        ...last,
      ),
    });
    const first = await scene.start(input('web:v2-crash'), 'pipeline');
    await first.holds();
    await scene.keep('held');
    await scene.run('refused', { name: 'another', stages: [config('other')] }, 'pipeline');
    const second = await scene.start(input(V2, { ...config('last'), approval: 'go' }), 'pipeline');
    await first.ends('superseded');
    await second.waitsFor('approval');
    await second.continueAsNew();
    await scene.keep('with inherited stages');
    await second.signal('abort');
    await second.ends('aborted');
  },

  /** A gate's stand, a pinned Service's mark, a last measurement and `verifyFor`. */
  async verified(scene) {
    const target = await scene.workload();
    const spec = { selector: { app: 'web' }, ports: [{ port: 80 }] };
    await scene.create({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec });
    const [check] = scene.check('health', { interval: '1h' });
    const blueGreen = { activeService: 'web', keepOld: '1s' };
    const take = await scene.start({ target, image: V2, blueGreen, steps: [{ approval: 'qa' }], checks: [check] });
    await take.waitsFor('approval');
    await scene.keep('at a gate');
    await take.signal('approve');
    await take.ends('succeeded');
  },

  /** A canary that is pushed past its step and put back, and the mark on a revision that did not succeed. */
  async pushed(scene) {
    const target = await scene.workload({ replicas: 3 });
    const take = await scene.start({ target, ...GATED });
    await take.waitsFor('approval');
    await scene.patch('Deployment', 'web', { spec: { paused: null } });
    await take.until('it reports the push', ({ findings }) => findings.some(({ code }) => code === 'OtherWriter'));
    await take.signal('abort');
    await take.ends('aborted');
    const next = await scene.start({ target, restart: true, steps: [{ approval: 'qa' }] });
    await next.waitsFor('approval');
    await scene.keep('after an abort');
    await next.signal('abort');
    await next.ends('aborted');
  },
};
