import { BAD, chain, configMap } from '../support/pipelines.js';
import { MISNAMED, manifestOf, V2, V3 } from '../support/workloads.js';
import { GATED } from './rollouts.js';
import type { Scenarios, Scene } from './scene.js';

const start = (scene: Scene, stages: object[], more = {}) =>
  scene.start({ name: scene.namespace, stages, ...more }, 'pipeline');
const config = (name: string, more = {}) => ({
  name,
  apply: { manifests: [configMap(name, { mode: 'new' })] },
  ...more,
});
const gate = config('end', { approval: 'go' });
const ROLLBACK = { onFailure: 'rollback' };

const job = (script: string) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'migrate' },
  spec: {
    backoffLimit: 0,
    ttlSecondsAfterFinished: 600,
    template: {
      spec: {
        restartPolicy: 'Never',
        containers: [{ name: 'job', image: 'migrate:1', command: ['sh', '-c', script] }],
      },
    },
  },
});

/** A Deployment that reads the ConfigMap `settings`. */
async function configured(scene: Scene, more = {}) {
  await scene.create(configMap('settings', { mode: 'old' }));
  return scene.workload({ replicas: 1, container: { envFrom: [{ configMapRef: { name: 'settings' } }] }, ...more });
}

/** One stage in two waves, each with a workload of its own. */
async function waves(scene: Scene, image: string, soak: string, more = {}) {
  const [target, other] = await Promise.all(['web', 'other'].map((name) => scene.workload({ name, replicas: 1 })));
  const clusters = ['default', { name: 'plain', wave: 2, with: { target: other } }];
  const take = await start(scene, [{ name: 'web', clusters, soak, rollout: { target, image } }], more);
  await take.waitsFor('delay');
  return take;
}

export const pipelines: Scenarios = {
  async 'pipeline-window'(scene) {
    const time = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString().slice(11, 16);
    const window = { from: time(80), to: time(3600), timeZone: 'UTC' };
    await (await start(scene, [config('settings', { window })], { dryRun: true })).ends('unchanged');
    const take = await start(scene, [config('settings', { window })]);
    await take.waitsFor('window');
    await scene.keep('before the window');
    await take.ends('succeeded');
  },

  async 'pipeline-soak'(scene) {
    const take = await waves(scene, V2, '25s');
    await scene.keep('soaking');
    await take.continueAsNew();
    await take.ends('succeeded');
  },

  async 'pipeline-soak-fails'(scene) {
    await (await waves(scene, 'web:v2-crash-after-12s', '1h', ROLLBACK)).ends('rolled-back');
  },

  /** Both tries of the first wave are in effect, and each is undone. */
  async 'pipeline-soak-retried'(scene) {
    const take = await waves(scene, 'web:v2-crash-after-12s', '1h');
    await take.holds();
    await take.signal('retry', { stage: 'web', with: { image: V3 } });
    await take.waitsFor('delay');
    await scene.keep('soaking again');
    await take.signal('abort');
    await take.ends('aborted');
  },

  async 'pipeline-soak-cancelled'(scene) {
    const take = await waves(scene, V2, '1h');
    await take.handle.cancel();
    await take.ends('aborted');
  },

  async 'pipeline-approval'(scene) {
    const target = await configured(scene);
    const take = await start(
      scene,
      chain(config('settings'), { name: 'web', approval: 'go', rollout: { target, ...GATED } }),
    );
    await take.waitsFor('approval');
    await scene.keep('at a gate');
    await take.signal('approve');
    const child = await take.child('web');
    await child.waitsFor('approval');
    await take.signal('pause');
    await child.waitsFor('resume');
    await scene.keep('paused');
    await take.signal('resume');
    await child.waitsFor('approval');
    await child.signal('approve');
    await take.ends('succeeded');
  },

  async 'pipeline-concurrency'(scene) {
    const stage = async (name: string) => ({
      name,
      rollout: { target: await scene.workload({ name, replicas: 1 }), image: 'web:v2-ready-in-4s' },
    });
    const take = await start(scene, await Promise.all(['a', 'b', 'c'].map(stage)), { concurrency: 2 });
    await take.child('b');
    await scene.keep('at the limit');
    await take.ends('succeeded');
  },

  async 'pipeline-retry-skip'(scene) {
    const target = await configured(scene);
    const stages = chain(
      config('settings'),
      { name: 'migrate', apply: { manifests: [job('exit 1')] } },
      { name: 'retried', rollout: { target, image: MISNAMED } },
      { name: 'skipped', rollout: { target, image: MISNAMED } },
      config('last'),
    );
    const take = await start(scene, stages);
    const heldAt = (stage: string) => take.says(new RegExp(`^Held after ${stage}`));
    await heldAt('migrate');
    await take.signal('skip', { stage: 'retried' });
    await take.signal('retry', { stage: 'migrate', with: { manifets: [] } });
    await take.until('both are refused', ({ decisions }) => decisions!.length === 2);
    await take.signal('retry', { stage: 'migrate', with: { manifests: [job('true')] } });
    await heldAt('retried');
    await scene.keep('held');
    await take.signal('retry', { stage: 'retried' });
    await take.until('it is tried again', ({ stages, held }) => held && stages![2]!.id!.endsWith('-2'));
    await take.signal('retry', { stage: 'retried', with: { image: V2 } });
    await heldAt('skipped');
    await take.signal('skip', { stage: 'skipped' });
    await take.ends('succeeded');
  },

  async 'pipeline-hold-abort'(scene) {
    const target = await configured(scene);
    const take = await start(scene, chain(config('settings'), { name: 'web', rollout: { target, image: MISNAMED } }));
    await take.holds();
    await scene.keep('held');
    await take.signal('abort');
    await take.ends('aborted');
  },

  /** Its stages keep each kind of memory: an object that was changed or made, edits, a controller, and a new workload. */
  async 'pipeline-undo'(scene) {
    const [target, bare] = await Promise.all([
      configured(scene),
      scene.workload({ name: 'bare', replicas: 1 }, 'ReplicationController'),
    ]);
    const manifest = manifestOf('Deployment', { name: 'new', labels: { app: 'new' }, replicas: 1 });
    const stages = chain(
      { name: 'config', apply: { manifests: [configMap('settings', { mode: 'new' }), configMap('made', {})] } },
      { name: 'web', rollout: { target, image: V2 } },
      { name: 'bare', rollout: { target: bare, image: V2 } },
      { name: 'new', rollout: { manifest } },
      gate,
    );
    const take = await start(scene, stages);
    await take.waitsFor('approval');
    await scene.keep('with undo Secrets');
    await take.signal('abort');
    await take.ends('aborted');
  },

  async 'pipeline-abort-child'(scene) {
    const target = await configured(scene);
    const take = await start(scene, chain(config('settings'), { name: 'web', rollout: { target, ...GATED } }));
    await (await take.child('web')).waitsFor('approval');
    await take.signal('abort');
    await take.ends('aborted');
  },

  async 'pipeline-rollback'(scene) {
    const [target, other] = await Promise.all([configured(scene), scene.workload({ name: 'other', replicas: 1 })]);
    const stages = chain(
      config('settings'),
      { name: 'other', rollout: { target: other, image: V2 } },
      { name: 'web', rollout: { target, ...BAD, progressDeadline: '10s' } },
    );
    await (await start(scene, stages, ROLLBACK)).ends('rolled-back');
  },

  async 'pipeline-not-undone'(scene) {
    const target = await scene.workload({ replicas: 1 });
    const take = await start(
      scene,
      chain(config('settings', { irreversible: true }), { name: 'web', rollout: { target, image: V2 } }, gate),
    );
    await take.waitsFor('approval');
    await scene.run('succeeded', { target, image: V3 });
    await take.signal('abort');
    await take.ends('rollback-failed');
  },

  async 'pipeline-config-changed'(scene) {
    const take = await start(scene, chain(config('settings'), gate));
    await take.waitsFor('approval');
    await scene.patch('ConfigMap', 'settings', { data: { mode: 'by hand' } });
    await take.signal('abort');
    await take.ends('rollback-failed');
  },

  async 'pipeline-child-terminated'(scene) {
    const take = await start(scene, [{ name: 'web', rollout: { target: await scene.workload(), ...GATED } }], ROLLBACK);
    const child = await take.child('web');
    await child.waitsFor('approval');
    await child.handle.terminate();
    await take.holds();
    await take.signal('abort');
    await take.ends('rollback-failed');
  },

  async 'pipeline-refused'(scene) {
    await (await start(scene, [{ name: 'web' }])).ends('refused');
    await (await start(scene, [{ name: 'web', rollout: { target: 'deployment/missing', image: V2 } }])).ends('refused');
    await (await start(scene, [config('settings', { clusters: ['nowhere'] })])).ends('refused');
  },

  async 'pipeline-continue-as-new'(scene) {
    const target = await scene.workload({ replicas: 1, image: 'web:v1-ready-in-25s' });
    const take = await start(scene, chain({ name: 'web', rollout: { target, ...GATED } }, gate));
    const child = await take.child('web');
    await child.waitsFor('approval');
    await take.continueAsNew();
    await take.says(/^Running/);
    await scene.keep('with a child');
    await child.signal('approve');
    await take.waitsFor('approval');
    await take.signal('abort');
    await take.child('web', 'undoId');
    await take.continueAsNew();
    await scene.keep('undoing');
    await take.ends('aborted');
  },

  async apply(scene) {
    const manifests = [configMap('settings', { mode: 'new' })];
    await scene.create(configMap('settings', { mode: 'old' }));
    await scene.run('rolled-back', { manifests: [...manifests, job('exit 1')] }, 'apply');
    await scene.run('succeeded', { manifests: [...manifests, job('true')] }, 'apply');
    await scene.run('unchanged', { manifests }, 'apply');
    await scene.run('refused', { manifets: [] }, 'apply');
    await scene.run('refused', { manifests: [configMap('bad', { 'not a key': '' })] }, 'apply');
  },

  async 'apply-job-aborted'(scene) {
    const take = await scene.start({ manifests: [configMap('settings', {}), job('sleep 600')] }, 'apply');
    await take.waitsFor('pods');
    await scene.keep('in a Job');
    await take.signal('abort');
    await take.ends('aborted');
  },

  /** The proxy holds each write back, so that a signal arrives during it. */
  async 'apply-interrupted'(scene) {
    scene.cluster = 'plain';
    const hold = (name: string) =>
      scene.studio.plain.hold(
        ({ method, url, body }) =>
          method !== 'GET' &&
          url.includes(`/${scene.namespace}/configmaps`) &&
          !url.includes('dryRun') &&
          body.includes(name),
      );
    const first = hold('first');
    const take = await scene.start({ manifests: [configMap('first', {}), configMap('second', {})] }, 'apply');
    const letFirstThrough = await first;
    await take.signal('pause');
    await letFirstThrough();
    await take.waitsFor('resume');
    await scene.keep('paused');
    const second = hold('second');
    await take.signal('resume');
    await second;
    await take.signal('abort');
    await take.ends('aborted');
  },

  async encrypted(scene) {
    scene.cluster = 'encrypted';
    const target = await scene.workload();
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { password: 'made-up' } };
    const stages = chain(
      { name: 'db', apply: { manifests: [secret] } },
      { name: 'web', approval: 'go', rollout: { target, image: MISNAMED } },
    );
    const take = await start(scene, stages, ROLLBACK);
    await take.waitsFor('approval');
    await scene.keep('at a gate');
    await take.signal('approve');
    await take.ends('rolled-back');
  },
};
