import type { Kind } from '../../src/kubernetes/resources.js';
import { configMap } from '../support/pipelines.js';
import { BARE_KINDS, MISNAMED, manifestOf, ONE_BY_ONE, V1, V2, V3 } from '../support/workloads.js';
import type { Scenarios, Scene } from './scene.js';

/** Leaves time to step in while the pods are on their way. */
export const SLOW = 'web:v2-ready-in-6s';
export const GATED = { image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] };
const ON_THE_WAY = /^Waiting to scale/;
const sh = (script: string, more = {}) => ({ command: ['sh', '-c', script], ...more });
const setImage = (scene: Scene, image: string) =>
  scene.patch('Deployment', 'web', {
    spec: { template: { spec: manifestOf('Deployment', { image }).spec.template.spec } },
  });

/** `more` is added to the input. */
async function atGate(scene: Scene, more = {}) {
  const input = { target: await scene.workload(), ...GATED, ...more };
  const take = await scene.start(input);
  await take.waitsFor('approval');
  return { take, input, target: input.target };
}

async function onTheWay(scene: Scene, more = {}) {
  const take = await scene.start({ target: await scene.workload(), image: SLOW, ...ONE_BY_ONE, ...more });
  await take.notes(/^Scaled/);
  await take.says(ON_THE_WAY);
  return take;
}

/** A bare controller has a new name after each rollout. */
async function targetNow({ api, namespace }: Scene, kind: string) {
  const bare = BARE_KINDS.includes(kind) ? (await api.list({ kind: kind as Kind, namespace })).items[0] : undefined;
  return `${kind.toLowerCase()}/${bare?.metadata.name ?? 'web'}`;
}

/** A canary that is parked at a gate and approved, and then a rollback. */
const driver =
  (kind: string, cluster: Scene['cluster'] = 'default') =>
  async (scene: Scene) => {
    scene.cluster = cluster;
    const target = await scene.workload({ replicas: 3 }, kind);
    const take = await scene.start({ target, ...GATED });
    await take.waitsFor('approval');
    await scene.keep('at a gate');
    await take.signal('approve');
    await take.ends('succeeded');
    await scene.run('rolled-back', { target: await targetNow(scene, kind), image: MISNAMED });
  };

const blueGreen = (kind: string) => async (scene: Scene) => {
  const target = await scene.workload({}, kind);
  // This gives the pods a label that tells their versions apart.
  if (BARE_KINDS.includes(kind)) await scene.run('succeeded', { target, restart: true });
  const spec = { selector: { app: 'web' }, ports: [{ port: 80 }] };
  for (const name of ['web', 'preview'])
    await scene.create({ apiVersion: 'v1', kind: 'Service', metadata: { name }, spec });
  const start = async (image: string, keepOld: string) => {
    const services = { activeService: 'web', previewService: 'preview', keepOld };
    const take = await scene.start({
      target: await targetNow(scene, kind),
      image,
      blueGreen: services,
      steps: [{ approval: 'qa' }],
    });
    await take.waitsFor('approval');
    return take;
  };
  const first = await start(V2, '1s');
  await scene.keep('with pinned Services');
  await first.signal('approve');
  await first.ends('succeeded');
  const second = await start(V3, '1h');
  await second.signal('approve');
  await second.waitsFor('delay');
  await scene.keep('after the switch');
  await second.signal('abort');
  await second.ends('aborted');
};

export const rollouts: Scenarios = {
  'driver-deployment': driver('Deployment'),
  'driver-replica-set': driver('ReplicaSet'),
  'driver-replication-controller': driver('ReplicationController'),
  'driver-deployment-config': driver('DeploymentConfig'),
  'driver-deployment-config-unserved': driver('DeploymentConfig', 'plain'),
  'driver-stateful-set': driver('StatefulSet'),
  'driver-daemon-set': driver('DaemonSet'),
  'blue-green-deployment': blueGreen('Deployment'),
  'blue-green-replication-controller': blueGreen('ReplicationController'),
  'blue-green-deployment-config': blueGreen('DeploymentConfig'),

  async pause(scene) {
    const take = await onTheWay(scene);
    await take.pause();
    await scene.keep('paused');
    await take.signal('resume');
    await take.ends('succeeded');
  },

  async 'pause-at-gate'(scene) {
    const { take } = await atGate(scene);
    await take.pause();
    await scene.keep('paused');
    await take.signal('resume');
    await take.waitsFor('approval');
    await take.pause();
    await take.signal('abort');
    await take.ends('aborted');
  },

  async 'crash-while-paused'(scene) {
    const { take } = await atGate(scene, { image: 'web:v2-crash-after-15s' });
    await take.pause();
    await take.ends('rolled-back');
  },

  async 'hold-resume'(scene) {
    const [check, answer] = scene.check('health');
    answer(500);
    const steps = [{ replicas: 1 }, { check }];
    const take = await scene.start({ target: await scene.workload(), image: V2, steps, onFailure: 'hold' });
    await take.holds();
    await scene.keep('held');
    answer(200);
    await take.signal('resume');
    await take.ends('succeeded');
  },

  async 'hold-abort'(scene) {
    const take = await scene.start({ target: await scene.workload(), image: MISNAMED, onFailure: 'hold' });
    await take.holds();
    await scene.keep('held');
    await take.signal('abort');
    await take.ends('aborted');
  },

  async abort(scene) {
    const take = await onTheWay(scene);
    await scene.keep('on the way');
    await take.signal('abort', { reason: 'wrong build' });
    await take.ends('aborted');
  },

  async cancel(scene) {
    const { take } = await atGate(scene);
    await take.handle.cancel();
    await take.ends('aborted');
  },

  async attach(scene) {
    const { take, input } = await atGate(scene);
    const [follower, leaver] = [await scene.start(input), await scene.start(input)];
    for (const other of [follower, leaver]) await other.says(/^Following/);
    await scene.keep('following');
    await leaver.signal('abort');
    await leaver.ends('detached');
    await follower.signal('pause');
    await take.waitsFor('resume');
    await follower.signal('resume');
    await take.signal('approve');
    for (const both of [take, follower]) await both.ends('succeeded');
  },

  async 'wait-for-lock'(scene) {
    const { take, target } = await atGate(scene);
    await scene.run('refused', { target, image: V3 });
    const input = { target, image: V3, onConflict: 'wait' };
    const [waiter, leaver] = [await scene.start(input), await scene.start(input)];
    for (const other of [waiter, leaver]) await other.says(/^Waiting for the lock/);
    await scene.keep('waiting');
    await leaver.signal('abort');
    await leaver.ends('aborted');
    await waiter.signal('pause');
    await take.signal('approve');
    await take.ends('succeeded');
    await waiter.waitsFor('resume');
    await scene.keep('paused without the lock');
    await waiter.signal('resume');
    await waiter.ends('succeeded');
  },

  async takeover(scene) {
    const { take, input, target } = await atGate(scene);
    const follower = await scene.start(input);
    await follower.says(/^Following/);
    await take.handle.terminate();
    await follower.waitsFor('approval');
    await scene.keep('taken over');
    await follower.handle.terminate();
    await scene.run('succeeded', { target, image: V3 });
  },

  async replace(scene) {
    const { take, target } = await atGate(scene);
    await scene.run('succeeded', { target, image: V3, onConflict: 'replace' });
    await take.ends('superseded');
  },

  async 'other-writer'(scene) {
    const { take, input } = await atGate(scene);
    await setImage(scene, V1);
    await take.ends('superseded');
    const second = await scene.start(input);
    await second.waitsFor('approval');
    await setImage(scene, V3);
    await second.ends('superseded');
  },

  async 'lock-lost'(scene) {
    const { take } = await atGate(scene);
    await scene.delete('Lease', 'rollward-deployment-web');
    await take.signal('approve');
    await take.ends('superseded');
  },

  /** Short delays are not watched, and long ones are parked. */
  async 'roll-delay'(scene) {
    const input = { target: await scene.workload(), ...ONE_BY_ONE };
    await scene.run('succeeded', { ...input, image: V2, rollDelay: '1s' });
    await scene.run('succeeded', { ...input, image: V3, rollDelay: '5s' });
    const take = await scene.start({ ...input, image: V1, rollDelay: '1h' });
    await take.waitsFor('delay');
    await scene.keep('between steps');
    await take.signal('abort');
    await take.ends('aborted');
  },

  async resize(scene) {
    const take = await onTheWay(scene);
    await scene.patch('Deployment', 'web', { spec: { replicas: 3 } });
    await take.notes(/^New plan/);
    await scene.keep('planned again');
    await take.ends('succeeded');
  },

  async 'resize-at-gate'(scene) {
    const { take } = await atGate(scene, { steps: [{ percent: 50 }, { approval: 'qa' }] });
    await scene.patch('Deployment', 'web', { spec: { replicas: 4 } });
    await take.notes(/^New plan/);
    await take.waitsFor('approval');
    await scene.keep('resized');
    await take.signal('approve');
    await take.ends('succeeded');
  },

  async 'resize-while-paused'(scene) {
    const { take } = await atGate(scene, { image: SLOW, steps: [{ percent: 50 }, { approval: 'qa' }] });
    await scene.patch('Deployment', 'web', { spec: { replicas: 4 } });
    await take.notes(/^New plan/);
    await take.pause();
    await take.signal('resume');
    await take.waitsFor('approval');
    await take.signal('abort');
    await take.ends('aborted');
  },

  async gates(scene) {
    const steps = [
      { approval: 'before' },
      { replicas: 1 },
      { wait: '1s' },
      { approval: 'qa', deadline: '1h' },
      { wait: '5s' },
      { approval: 'last' },
    ];
    const { take } = await atGate(scene, { steps });
    await scene.keep('before any pod');
    await take.signal('approve', { step: 'nowhere' });
    await take.signal('approve', { step: 'before' });
    await take.says(/gate qa/);
    await scene.keep('with a deadline');
    await take.signal('approve', { step: 'qa', all: true });
    await take.ends('succeeded');
  },

  async 'gate-expired'(scene) {
    const input = {
      target: await scene.workload(),
      image: V2,
      steps: [{ replicas: 1 }, { approval: 'qa', deadline: '3s' }],
    };
    await scene.run('rolled-back', input);
    const take = await scene.start({ ...input, onFailure: 'hold' });
    await take.holds();
    await take.signal('resume');
    await take.notes(/^Resumed/);
    await take.holds();
    await take.signal('abort');
    await take.ends('aborted');
  },

  async checks(scene) {
    const target = await scene.workload();
    const [check, answer] = scene.check('health');
    const step = { name: 'smoke', count: 2, interval: '1s', job: sh('true') };
    await scene.run('succeeded', { target, image: V2, checks: [check], steps: [{ replicas: 1 }, { check: step }] });
    // With no step after the first pod, it is the end that waits for a measurement.
    await scene.run('succeeded', {
      target,
      image: V3,
      strategy: 'recreate',
      checks: [{ name: 'slow', job: sh('sleep 6') }],
    });
    await scene.run('succeeded', { target, image: V1, ...ONE_BY_ONE, checks: [{ name: 'slow', job: sh('sleep 3') }] });
    const take = await scene.start({ target, ...GATED, checks: [check] });
    await take.waitsFor('approval');
    await scene.keep('measuring');
    answer(500);
    await take.ends('rolled-back');
  },

  async 'check-in-doubt'(scene) {
    const [check, answer] = scene.check('health', { inconclusiveLimit: 1 });
    const { take } = await atGate(scene, { checks: [check] });
    answer('nothing');
    await take.holds();
    await scene.keep('held');
    answer(200);
    await take.signal('resume');
    await take.waitsFor('approval');
    await take.signal('approve');
    await take.ends('succeeded');
  },

  async 'doubt-on-the-way'(scene) {
    const [check, answer] = scene.check('health', { inconclusiveLimit: 1000 });
    const take = await onTheWay(scene, { checks: [check] });
    await take.notes(/^Check health: passed/);
    await take.pause();
    answer('nothing');
    await take.notes(/^Check health: inconclusive/);
    await take.signal('resume');
    await take.waitsFor('check');
    answer(200);
    await take.ends('succeeded');
  },

  async hooks(scene) {
    const target = await scene.workload({}, 'DeploymentConfig');
    const hooks = { pre: sh('exit 1', { onFailure: 'ignore' }), mid: sh('true'), post: sh('true') };
    await scene.run('succeeded', { target, image: V2, strategy: 'recreate', hooks });
    await scene.run('rolled-back', { target, image: V3, hooks: { post: sh('exit 1') } });
    const retried = await scene.start({ target, image: V3, hooks: { pre: sh('exit 1', { onFailure: 'retry' }) } });
    await retried.says(/pre hook/);
    await retried.until(
      'it has failed twice',
      ({ journal }) => journal.filter(({ message }) => message.includes('tried again')).length > 1,
    );
    await retried.signal('abort');
    await retried.ends('aborted');
    const slow = await scene.start({ target, image: V3, hooks: { pre: sh('sleep 600') } });
    await slow.waitsFor('hook');
    await scene.keep('in a hook');
    await slow.signal('abort');
    await slow.ends('aborted');
  },

  async rollback(scene) {
    const target = await scene.workload({ image: 'web:v1-ready-in-6s' });
    const take = await scene.start({ target, image: MISNAMED, strategy: 'recreate' });
    await take.says(/^Rolling back, and waiting/);
    await scene.keep('rolling back');
    await take.ends('rolled-back');
  },

  async 'other-writer-in-rollback'(scene) {
    const target = await scene.workload({ image: 'web:v1-ready-in-15s' });
    const take = await scene.start({ target, image: MISNAMED, strategy: 'recreate' });
    await take.says(/^Rolling back, and waiting/);
    await setImage(scene, V3);
    await take.ends('superseded');
  },

  async 'no-way-back'(scene) {
    await scene.create(configMap('settings', {}));
    const target = await scene.workload({ container: { envFrom: [{ configMapRef: { name: 'settings' } }] } });
    const manifest = manifestOf('Deployment', { replicas: 2, image: MISNAMED });
    const take = await scene.start({
      target,
      manifest,
      strategy: 'recreate',
      onFailure: 'hold',
      progressDeadline: '10s',
    });
    await take.holds();
    await scene.delete('ConfigMap', 'settings');
    await take.signal('abort');
    await take.ends('rollback-failed');
    const first = manifestOf('Deployment', { name: 'new', labels: { app: 'new' }, replicas: 1, image: MISNAMED });
    await scene.run('failed', { manifest: first });
  },

  async undo(scene) {
    const target = await scene.workload({ replicas: 1 });
    await scene.run('succeeded', { target, image: V2 });
    await scene.run('succeeded', { target, toRevision: 0 });
    await scene.run('succeeded', { target, restart: true });
  },

  async 'nothing-to-do'(scene) {
    const target = await scene.workload({ replicas: 1 });
    await scene.run('unchanged', { target, image: V1 });
    await scene.run('unchanged', { target, image: V2, dryRun: true });
    await scene.run('refused', { target: 'deployment/missing', image: V2 });
    await scene.run('refused', { target, imgae: V2 });
    await scene.run('succeeded', { target: await scene.workload({ name: 'idle', replicas: 0 }), image: V2 });
  },

  async 'continue-as-new'(scene) {
    const [check] = scene.check('health', { interval: '5s' });
    const { take } = await atGate(scene, {
      checks: [check],
      steps: [{ replicas: 1 }, { approval: 'qa', deadline: '1h' }],
    });
    await take.continueAsNew();
    await take.waitsFor('approval');
    await scene.keep('at a gate');
    await take.pause();
    await take.continueAsNew('pause');
    await take.waitsFor('resume');
    await take.signal('resume');
    await take.signal('approve');
    await take.ends('succeeded');
  },

  async 'continue-as-new-held'(scene) {
    const take = await scene.start({ target: await scene.workload(), image: MISNAMED, onFailure: 'hold' });
    await take.holds();
    await take.continueAsNew('pause');
    await take.holds();
    await scene.keep('held');
    await take.signal('abort');
    await take.ends('aborted');
  },
};
