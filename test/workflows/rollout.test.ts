import { describe, expect } from 'vitest';
import { codesOf, finding, LockLost, problem, Superseded, test, Undone } from './support/harness.js';

const hook = { command: ['true'] };

describe('a rollout', () => {
  test('locks, runs the pre hook, steps, runs the post hook, verifies, releases and unlocks', async ({
    script,
    rollout,
  }) => {
    const run = await rollout({ hooks: { pre: hook, post: hook }, verifyFor: '1m' });

    expect(await run.result).toMatchObject({ outcome: 'succeeded', message: 'web-2 has 2 ready pods.' });
    expect(script.order('checkCluster', 'takeLock', 'runHook', 'begin', 'advance', 'release', 'unlock')).toEqual([
      'checkCluster',
      'takeLock',
      'runHook pre',
      'begin',
      'advance forward 2/1',
      'advance forward 1/2',
      'advance forward 0/2',
      'advance forward whole',
      'runHook post',
      'advance forward whole',
      'advance forward verified',
      'release finish',
      'unlock',
    ]);
  });

  test('with an invalid input is refused before it touches the cluster', async ({ script, rollout }) => {
    const result = await (await rollout({ maxSurge: 'lots' })).result;

    expect([result.outcome, codesOf(result)]).toEqual(['refused', ['InvalidInput']]);
    expect(script.calls).toEqual([]);
  });

  test('that the pre-flight refuses changes nothing', async ({ script, rollout }) => {
    script.fail('takeLock', problem('QuotaExceeded'));
    const result = await (await rollout()).result;

    expect([result.outcome, codesOf(result)]).toEqual(['refused', ['QuotaExceeded']]);
    expect(script.calls.at(-1)!.label).toBe('takeLock');
  });

  test('that is a dry run plans, and takes no lock', async ({ script, rollout }) => {
    const run = await rollout({ dryRun: true });

    expect(await run.result).toMatchObject({ outcome: 'unchanged', dryRun: true, steps: { length: 3 } });
    expect(script.order('plan', 'takeLock')).toEqual(['plan']);
  });

  test('waits its rollDelay after the new pods are ready, and before old ones go', async ({ script, rollout }) => {
    const run = await rollout({ rollDelay: '1h' });
    await run.waitsFor('delay');

    expect(script.order('advance')).toEqual(['advance forward 2/1', 'advance forward ready']);
  });

  test('follows a workload that is resized on the way', async ({ script, rollout }) => {
    const resize = ({ workflowId }) => {
      const workload = Object.assign(script.workloads.get(workflowId)!, { replicas: 3, pods: { old: 2, new: 2 } });
      return { names: { old: 'web-1', new: 'web-2' }, findings: [], replanned: workload.plan() };
    };
    script.on('advance forward 1/2', resize, 1);
    const result = await (await rollout()).result;

    expect(result).toMatchObject({ outcome: 'succeeded', message: 'web-2 has 3 ready pods.' });
    expect(codesOf(result, 'info')).toContain('OtherWriter');
    expect(script.order('advance').slice(2)).toEqual([
      'advance forward 1/3',
      'advance forward 0/3',
      'advance forward whole',
    ]);
  });
});

describe('a hook', () => {
  test('for the middle runs when the old pods are gone, and before the new ones come', async ({ script, rollout }) => {
    const steps = [
      { old: 0, new: 0 },
      { old: 0, new: 2 },
    ];
    script.on('takeLock', (_, usual) => ({ ...usual(), plan: { ...usual().plan, steps } }));
    await (await rollout({ strategy: 'recreate', hooks: { mid: hook } })).result;

    expect(script.order('advance', 'runHook').slice(0, 4)).toEqual([
      'advance forward 0/0',
      'advance forward drained',
      'runHook mid',
      'advance forward 0/2',
    ]);
  });

  test('that fails beforehand keeps the new version out', async ({ script, rollout }) => {
    script.answer('runHook pre', { failure: finding('HookFailed') });
    const result = await (await rollout({ hooks: { pre: hook, post: hook } })).result;

    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['HookFailed']]);
    expect(script.order('runHook', 'begin', 'advance forward')).toEqual(['runHook pre']);
  });

  test('that fails is tried again or ignored, as it asks', async ({ script, rollout }) => {
    for (const phase of ['pre', 'post']) script.answer(`runHook ${phase}`, { failure: finding('HookFailed') });
    const hooks = { pre: { ...hook, onFailure: 'retry' }, post: { ...hook, onFailure: 'ignore' } };
    const result = await (await rollout({ hooks })).result;

    expect([result.outcome, codesOf(result, 'warning')]).toEqual(['succeeded', ['HookFailed']]);
    expect(script.order('runHook', 'begin')).toEqual(['runHook pre', 'runHook pre', 'begin', 'runHook post']);
  });
});

describe('after a failure, a rollout', () => {
  test('goes back, confirms the earlier version, and only then gives the workload back', async ({
    script,
    rollout,
  }) => {
    script.fail('advance forward 1/2', problem('CrashLoop'));
    const run = await rollout({ hooks: { post: hook } });
    const result = await run.result;

    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['CrashLoop']]);
    expect(result.message).toContain('web-1 has 2 ready pods');
    expect(script.order('setCourse', 'advance back', 'runHook', 'release', 'unlock')).toEqual([
      'setCourse back',
      'advance back 0/2',
      'advance back whole',
      'release revert',
      'unlock',
    ]);
    expect((await run.handle.describe()).status.name).toBe('FAILED');
  });

  test('goes back even from its verification', async ({ script, rollout }) => {
    script.fail('advance forward verified', problem());

    expect((await (await rollout({ verifyFor: '1m' })).result).outcome).toBe('rolled-back');
    expect([...script.workloads.values()]).toMatchObject([{ pods: { old: 2, new: 0 } }]);
  });

  test('that holds goes on from the same step when resumed, and repeats no hook', async ({ script, rollout }) => {
    script.fail('advance forward 1/2', problem('CrashLoop'));
    const run = await rollout({ onFailure: 'hold', hooks: { pre: hook } });
    const held = await run.held();
    expect([held.waitingFor, codesOf(held)]).toEqual(['resume', ['CrashLoop']]);

    await run.signal('resume');
    const result = await run.result;

    expect([result.outcome, codesOf(result), codesOf(result, 'warning')]).toEqual(['succeeded', [], ['CrashLoop']]);
    expect(script.order('runHook', 'begin', /^advance .*\d/, 'park', 'unpark', 'setCourse')).toEqual([
      'runHook pre',
      'begin',
      'advance forward 2/1',
      'advance forward 1/2',
      'park',
      'unpark',
      'advance forward 1/2',
      'advance forward 0/2',
    ]);
  });

  test('that holds does so again at the next failure, and goes back when aborted', async ({ script, rollout }) => {
    script.fail('advance forward 1/2', problem('CrashLoop'), 2);
    const run = await rollout({ onFailure: 'hold' });
    await run.held();
    await run.signal('resume');
    await script.reached('park', 2);
    expect(codesOf(await run.held())).toEqual(['CrashLoop']);

    await run.signal('abort');

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order('setCourse', 'release')).toEqual(['setCourse back', 'release revert']);
  });

  test('that holds stays held when its watch fails too', async ({ script, rollout }) => {
    script.fail('advance forward 1/2', problem('CrashLoop'));
    script.fail('keepWatch', problem('ImagePull'));
    const run = await rollout({ onFailure: 'hold' });

    expect((await run.until((status) => codesOf(status).includes('ImagePull'))).held).toBe(true);
    await run.signal('resume');
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('with no earlier version leaves the pods, and says so', async ({ script, rollout }) => {
    script.answer('takeLock', { canRollBack: false });
    script.fail('advance', problem());

    expect(await (await rollout()).result).toMatchObject({
      outcome: 'failed',
      message: expect.stringContaining('no earlier version'),
    });
    expect(script.order('setCourse', 'release', 'unlock')).toEqual(['release leave', 'unlock']);
  });

  test('whose rollback fails too reports both causes, and still unlocks', async ({ script, rollout }) => {
    script.fail('advance forward 1/2', problem('CrashLoop'));
    script.fail('advance back', problem('ImagePull'));
    const result = await (await rollout()).result;

    expect([result.outcome, codesOf(result)]).toEqual(['rollback-failed', ['CrashLoop', 'ImagePull']]);
    expect(script.order('release', 'unlock')).toEqual(['release leave', 'unlock']);
  });

  test('to give the workload back keeps its lock, and names the remedy', async ({ script, rollout }) => {
    script.fail('release', problem('AdmissionDenied'));
    const { outcome, findings } = await (await rollout()).result;

    expect(outcome).toBe('failed');
    expect(findings.at(-1)!.remedy).toContain('rollward recover deployment/web -n default --finish');
    expect(script.order('setCourse', 'unlock')).toEqual([]);
  });
});

describe('a rollout that is overtaken', () => {
  test.for(['forward', 'back'])('writes nothing once its lock is lost, going %s', async (way, { script, rollout }) => {
    if (way === 'back') script.fail('advance forward', problem());
    script.fail(`advance ${way}`, new LockLost('Another rollout has the lock.'));

    expect((await (await rollout()).result).outcome).toBe('superseded');
    expect(script.calls.at(-1)!.label).toContain(`advance ${way}`);
  });

  test("lets someone else's change stand, even if it would hold after a failure", async ({ script, rollout }) => {
    script.fail('advance', new Superseded('Someone has changed the template.'));

    expect((await (await rollout({ onFailure: 'hold' })).result).outcome).toBe('superseded');
    expect(script.order('setCourse', 'park', 'release', 'unlock')).toEqual(['release leave', 'unlock']);
  });

  test('by an undo from outside brings the earlier pods back', async ({ script, rollout }) => {
    script.fail('advance forward 1/2', new Undone('Someone has put the earlier template back.'));

    expect((await (await rollout()).result).outcome).toBe('superseded');
    expect(script.order('setCourse', 'release')).toEqual(['setCourse back', 'release revert']);
  });

  test('in its rollback lets the change stand too', async ({ script, rollout }) => {
    script.fail('advance forward', problem());
    script.fail('advance back', new Superseded('Someone has changed the template.'));

    expect((await (await rollout()).result).outcome).toBe('superseded');
    expect(script.order('release', 'unlock')).toEqual(['release leave', 'unlock']);
  });
});
