import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { arrivals, deploySet, expectSetToEnd, setManifest } from '../support/in-place.js';
import { forKinds, thorough } from '../support/kinds.js';
import { isWorkloadWrite } from '../support/proxy.js';
import { podsIn, readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { IN_PLACE_KINDS, MISNAMED, NEVER_READY, SHORT_DEADLINE, SLOW, V1, V2, V3 } from '../support/workloads.js';
import type { World } from '../support/world.js';

const env = (...names: string[]) => ({ env: names.map((name) => ({ name, value: 'hunter2' })) });

/** A rollout of 4 pods to V2, waiting at a gate with 2 of them. */
async function halfWay(world: World, kind: string) {
  const target = await deploySet(world, kind, { replicas: 4 });
  const first = await world.start({ target, image: V2, steps: [{ percent: 50 }, { approval: 'qa' }] });
  await first.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  return { target, first };
}

forKinds(IN_PLACE_KINDS, 'a %s', (kind, test) => {
  test('rolls one pod at a time between its hooks, is then unchanged, and can be undone', async ({ world }) => {
    const target = await deploySet(world, kind);
    const hooks = { pre: { command: ['true'] }, post: { command: ['true'] } };
    expect(await world.roll({ target, image: V2, hooks, reason: 'ticket 7' })).toMatchObject({
      outcome: 'succeeded',
      findings: [],
    });
    await expectSetToEnd(world, kind, { [V2]: 3 }, 2);
    const nodes = [0, 1, 2].map((index) => `${world.namespace}-${index}`);
    expect(await arrivals(world, V2)).toEqual(kind === 'DaemonSet' ? nodes : ['web-2', 'web-1', 'web-0']);
    const [pre, post] = await world.referee.hookRuns();
    expect([podsIn(pre!.ended!, V2), readyIn(post!.created, V2)]).toEqual([0, 3]);
    expect(await world.kubectl(['rollout', 'history', target])).toMatch(/^2 .*ticket 7/m);

    expect((await world.expectNoChange(() => world.roll({ target, image: V2 }))).outcome).toBe('unchanged');
    expect((await world.roll({ target, toRevision: 0 })).outcome).toBe('succeeded');
    await expectSetToEnd(world, kind, { [V1]: 3 }, 2);
  });

  test('moves in whole batches with a negative updatePercent, cut to minimumReplicas', async ({ world }) => {
    const target = await deploySet(world, kind, { replicas: 5 });
    const result = await world.roll({ target, image: SLOW, updatePercent: -60, minimumReplicas: 3 });
    expect([result.outcome, codes(result)]).toEqual(['succeeded', ['SettingOverridden']]);
    expect((await world.referee.extremes()).leastReady).toBe(3);
    await expectSetToEnd(world, kind, { [SLOW]: 5 }, 3);
  });

  test('R19: a bad manifest is undone whole, and its stuck pod removed', async ({ world }) => {
    await deploySet(world, kind, { container: env('OLD') });
    await world.patch(kind, 'web', { metadata: { annotations: { 'kubernetes.io/change-cause': 'the first' } } });
    const before = await world.get(kind);
    const spec = { minReadySeconds: 2, revisionHistoryLimit: 3 };
    const manifest = setManifest(world, kind, { image: NEVER_READY, container: env('NEW'), spec });

    const result = await world.roll({ manifest, ...SHORT_DEADLINE });
    expect([result.outcome, codes(result)]).toEqual(['rolled-back', ['NotReady']]);
    await expectSetToEnd(world, kind, { [V1]: 3 }, 2);
    const after = await world.get(kind);
    for (const { metadata } of [before, after]) delete metadata.annotations['deprecated.daemonset.template.generation'];
    expect([after.spec, after.metadata.annotations]).toEqual([before.spec, before.metadata.annotations]);
  });

  test('that kubectl has left stuck is rolled on, its broken pod first', async ({ world }) => {
    const target = await deploySet(world, kind, { container: env('PASSWORD') });
    await world.kubectl(['set', 'image', target, `app=${NEVER_READY}`]);
    await world.referee.until('it is stuck', (moment) => podsIn(moment, NEVER_READY) === 1);

    const rollout = await world.start({ target, image: V3 });
    expect((await rollout.result()).outcome).toBe('succeeded');
    await expectSetToEnd(world, kind, { [V3]: 3 }, 2);
    expect(await rollout.payloads()).not.toContain('hunter2');
  });

  test('is created by a manifest, and restarted', async ({ world }) => {
    if (kind === 'DaemonSet') await world.addNodes({}, {}, {});
    expect(await world.roll({ manifest: setManifest(world, kind) })).toMatchObject({
      outcome: 'succeeded',
      findings: [],
    });
    const uids = async () => (await world.list('Pod')).map(({ metadata }) => metadata.uid);
    const first = await uids();
    await world.referee.reset();

    expect((await world.roll({ target: `${kind}/web`, restart: true })).outcome).toBe('succeeded');
    expect(new Set([...first, ...(await uids())]).size).toBe(6);
    await expectSetToEnd(world, kind, { [V1]: 3 }, 2);
  });

  test('refuses by name what it cannot honour', async ({ world }) => {
    const target = await deploySet(world, kind, { replicas: 2 });
    const refusals: [object, string][] = [
      [{ strategy: 'recreate' }, 'strategy recreate'],
      [{ blueGreen: { activeService: 'web' } }, 'blue-green'],
      [{ hooks: { mid: { command: ['true'] } } }, 'hooks.mid'],
      [{ minimumReplicas: 2 }, 'minimumReplicas is 2'],
      [{ image: undefined, manifest: setManifest(world, kind, { labels: { tier: 'a' } }) }, 'spec.selector of'],
    ];
    if (kind === 'DaemonSet') refusals.push([{ replicas: 2 }, 'replicas has no meaning']);
    else refusals.push([{ maxSurge: 1 }, 'maxSurge 1'], [{ updatePercent: 50 }, 'updatePercent 50']);
    for (const [settings, words] of refusals) {
      expect(await world.expectNoChange(() => world.roll({ target, image: V2, ...settings }))).toMatchObject({
        outcome: 'refused',
        findings: [{ message: expect.stringContaining(words) }],
      });
    }
  });

  test('keeps a canary of exactly 2, with a truthful status, until it is approved', async ({ world }) => {
    const { first } = await halfWay(world, kind);
    await sleep(1500);
    await world.expectPods({ [V1]: 2, [V2]: 2 });
    const { status } = await world.get(kind);
    expect([
      status.updatedReplicas ?? status.updatedNumberScheduled,
      status.availableReplicas ?? status.numberAvailable,
    ]).toEqual([2, 4]);

    await first.handle.signal('approve');
    expect((await first.result()).outcome).toBe('succeeded');
    await expectSetToEnd(world, kind, { [V2]: 4 }, 3);
  });

  thorough(test)(
    'goes back to the last good version when a hotfix that replaced its rollout fails',
    async ({ world }) => {
      const { target, first } = await halfWay(world, kind);
      expect(codes(await world.roll({ target, image: V3 }))).toEqual(['Busy']);
      const second = await world.roll({ target, image: MISNAMED, onConflict: 'replace' });

      expect([(await first.result()).outcome, second.outcome]).toEqual(['superseded', 'rolled-back']);
      await expectSetToEnd(world, kind, { [V1]: 4 }, 3);
    },
  );

  test.for([
    { command: ['rollout', 'undo'], end: V1 },
    { command: ['set', 'image'], end: V3 },
  ])('yields to kubectl $command', async ({ command, end }, { world }) => {
    const { target, first } = await halfWay(world, kind);
    await world.kubectl([...command, target, ...(end === V3 ? [`app=${V3}`] : [])]);

    expect((await first.result()).outcome).toBe('superseded');
    await world.referee.until('their version is whole', (moment) => readyIn(moment, end) === 4);
    await expectSetToEnd(world, kind, { [end]: 4 }, 3);
  });

  test('stays parked when its rollout is terminated, until recover ends it', async ({ world }) => {
    const { target, first } = await halfWay(world, kind);
    await first.handle.terminate();
    await world.expectPods({ [V1]: 2, [V2]: 2 });

    const [flag, code, end] = kind === 'DaemonSet' ? ['--finish', 0, V2] : ['--revert', 3, V1];
    expect(await world.rollward('recover', target, flag)).toMatchObject({ code });
    await expectSetToEnd(world, kind, { [end]: 4 }, 3);
  });

  test('survives SIGKILL as it deletes a pod, and replaces each pod once', async ({ world }) => {
    const target = await deploySet(world, kind);
    const proxy = await world.startProxy();
    const worker = await world.ownWorker(proxy);
    const held = proxy.hold((seen) => isWorkloadWrite(seen) && seen.method === 'DELETE');
    const rollout = await world.start({ target, image: SLOW });
    const letThrough = await held;
    await worker.kill();
    await world.ownWorker();

    expect((await rollout.result()).outcome).toBe('succeeded');
    // The dead worker's request arrives when the name, if any pod has it, is another pod's.
    expect(await letThrough()).toBe(kind === 'DaemonSet' ? 404 : 409);
    await expectSetToEnd(world, kind, { [SLOW]: 3 }, 2);
  });
});
