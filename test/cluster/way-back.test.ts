import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { deployKind, manifestOfKind } from '../support/any-kind.js';
import { forKinds } from '../support/kinds.js';
import { readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { MISNAMED, manifestOf, rollingUpdate, V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const READS_SETTINGS = { envFrom: [{ configMapRef: { name: 'settings' } }] };

async function abortWithoutSettings(world: World, kind: string, input: object, spec = {}) {
  await world.kubectl(['create', 'configmap', 'settings']);
  await deployKind(world, kind, { replicas: 2, container: READS_SETTINGS, spec });
  const manifest = manifestOfKind(world, kind, { replicas: 2, image: V2, spec });
  const rollout = await world.start({ manifest, verifyFor: '1h', progressDeadline: '6s', ...input });
  await rollout.until('it stands', ({ gate, message }) => gate ?? message.includes('run for 1h'));
  await world.kubectl(['delete', 'configmap', 'settings']);
  await world.referee.reset();
  await rollout.handle.signal('abort');

  const result = await rollout.result();
  expect(result.outcome).toBe('rollback-failed');
  expect(codes(result)).toContain('ConfigMissing');
  // Time for the workload's own controller to do harm.
  await sleep(1000);
  expect((await world.referee.extremes()).leastReady).toBe(2);
  expect(await world.list('Lease')).toEqual([]);
  return result;
}

forKinds(['Deployment', 'DeploymentConfig', 'ReplicaSet'], 'a recreate of a %s', (kind, test) => {
  test('does not stop its pods for an earlier version that cannot start', async ({ world }) => {
    await abortWithoutSettings(world, kind, { strategy: 'recreate' });
    await world.expectPods({ [V2]: 2 });
  });
});

test('a Deployment that may stop pods first goes back without doing so, and arrives once it can', async ({ world }) => {
  const result = await abortWithoutSettings(world, 'Deployment', {}, rollingUpdate(0, 1));
  expect(result.findings.at(-1)!.remedy).toContain('"maxUnavailable":1');
  await world.kubectl(['create', 'configmap', 'settings']);
  await world.referee.until('it is back', (moment) => readyIn(moment, V1) === 2);
});

forKinds(['StatefulSet', 'DaemonSet'], 'a %s', (kind, test) => {
  test('neither stops a pod nor goes past its gate', async ({ world }) => {
    const result = await abortWithoutSettings(world, kind, { steps: [{ replicas: 1 }, { approval: 'qa' }] });
    await world.expectPods({ [V1]: 1, [V2]: 1 });
    expect(result.findings.at(-1)).toMatchObject({
      code: 'SettingOverridden',
      remedy: expect.stringContaining('RollingUpdate'),
    });
  });
});

test('an earlier image that cannot be pulled is found by a trial, which leaves nothing', async ({ world }) => {
  await world.deploy(manifestOf('Deployment', { replicas: 2, image: MISNAMED }));
  await world.referee.until('there are pods', ({ pods }) => pods.length === 2);
  const hooks = { post: { command: ['false'], onFailure: 'abort' } };
  const result = await world.roll({ target: 'deployment/web', image: V2, strategy: 'recreate', hooks });

  expect([result.outcome, codes(result).slice(-2)]).toEqual(['rollback-failed', ['HookFailed', 'ImagePull']]);
  await world.expectPods({ [V2]: 2 });
  expect(
    (await world.list('Pod')).filter(({ metadata }) => metadata.name.includes('trial') && !metadata.deletionTimestamp),
  ).toEqual([]);
});

forKinds(['Deployment', 'StatefulSet'], 'a plain undo of a %s', (kind, test) => {
  test('passes over what did not succeed', async ({ world }) => {
    const target = await deployKind(world, kind, { replicas: 2 });
    expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');
    const steps = [{ replicas: 1 }, { approval: 'qa' }];
    const replaced = await world.start({ target, image: V3, steps });
    await replaced.until('the gate waits', ({ gate }) => gate);
    expect((await world.roll({ target, image: MISNAMED, onConflict: 'replace' })).outcome).toBe('rolled-back');

    const { code, stderr, stdout } = await world.rollward('undo', target);
    expect(code).toBe(0);
    expect(stderr + stdout).toMatch(new RegExp(`Going to revision 1 \\(${V1}\\).*${V3}.*${MISNAMED}[^]*Scaled`));
    await world.expectPods({ [V1]: 2 });
    await world.expectNothingLeftBehind();

    // A later success clears a version's name.
    await world.roll({ target, image: V3 });
    await world.roll({ target, image: V2 });
    expect((await world.roll({ target, toRevision: 0, dryRun: true })).findings[0]!.message).toContain(`(${V3}).`);
  });
});
