import { describe, expect } from 'vitest';
import { codesOf, problem, test } from './support/harness.js';

const hook = { command: ['true'] };

describe('a pause', () => {
  test('interrupts the step and parks, and a resume takes that step up again', async ({ script, rollout }) => {
    const step = script.hold('advance forward 1/2');
    const run = await rollout();
    await step.reached();

    await run.signal('pause', { actor: 'ann', reason: 'lunch' });
    const paused = await run.waitsFor('resume');
    expect(paused).toMatchObject({ held: false, steerable: true });
    expect(paused.journal.at(-1)!.message).toBe('Pause requested by ann (lunch).');
    await script.reached('keepWatch');
    await run.signal('resume');

    expect((await run.result).outcome).toBe('succeeded');
    expect(script.order(/^advance .*\d/, 'park', 'keepWatch', 'unpark')).toEqual([
      'advance forward 2/1',
      'advance forward 1/2',
      'park',
      'keepWatch',
      'unpark',
      'advance forward 1/2',
      'advance forward 0/2',
    ]);
    // Each call under the lock shuts out the attempts of those before it.
    const tokens = script.calls.filter(({ task }) => task.lock).map(({ task }) => task.step);
    expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
  });

  test('before the lock keeps the rollout from taking it', async ({ script, rollout }) => {
    const checking = script.hold('checkCluster');
    const run = await rollout();
    await run.signal('pause');
    checking.release();

    await run.waitsFor('resume');
    expect(script.order('takeLock')).toEqual([]);
    await run.signal('resume');
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('lets a hook finish, and stops before the new version comes in', async ({ script, rollout }) => {
    const migration = script.hold('runHook pre');
    const run = await rollout({ hooks: { pre: hook } });
    await migration.reached();
    await run.signal('pause');
    expect((await run.status()).waitingFor).toBe('hook');
    migration.release();

    await run.waitsFor('resume');
    expect(script.order('begin')).toEqual([]);
    await run.signal('resume');
    await run.result;
    expect(script.order('runHook', 'begin')).toEqual(['runHook pre', 'begin']);
  });

  test('does not keep a crash from rolling back', async ({ script, rollout }) => {
    const step = script.hold('advance');
    script.fail('keepWatch', problem('CrashLoop'));
    const run = await rollout();
    await step.reached();
    await run.signal('pause');

    const result = await run.result;
    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['CrashLoop']]);
  });
});

describe('an abort', () => {
  test('before the lock ends the rollout with nothing to undo', async ({ script, rollout }) => {
    const checking = script.hold('checkCluster');
    const run = await rollout();
    await checking.reached();
    await run.signal('abort', { actor: 'ann' });

    expect(await run.result).toMatchObject({
      outcome: 'aborted',
      message: 'Aborted by ann before anything was changed.',
    });
    expect(script.order(/./)).toEqual(['checkCluster']);
  });

  test('while the lock is being taken gives it back, and brings nothing in', async ({ script, rollout }) => {
    const locking = script.hold('takeLock');
    const run = await rollout();
    await locking.reached();
    await run.signal('abort');
    locking.release();

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order('begin', 'advance forward', 'release', 'unlock')).toEqual(['release revert', 'unlock']);
  });

  test.for(['runHook pre', 'begin', 'planLeg', 'advance forward 1/2', 'advance forward verified'])(
    'interrupts %s, and goes back only once that has stopped',
    async (label, { script, rollout }) => {
      const move = script.hold(label, { slowToStop: true });
      const run = await rollout({ hooks: { pre: hook }, steps: [{ replicas: 1 }], verifyFor: '1m' });
      const call = await move.reached();

      await run.signal('abort', { actor: 'ann', reason: 'wrong build' });
      await move.cancelled();
      expect((await run.status()).steerable).toBe(true);
      move.fail(call.cancellation.reason);

      const { outcome, findings } = await run.result;
      expect([outcome, findings.at(-1)!.message]).toEqual(['aborted', 'Aborted by ann (wrong build).']);
      expect(script.calls[script.calls.indexOf(call) + 1]!.label).toBe('setCourse back');
      expect(script.order('release', 'unlock')).toEqual(['release revert', 'unlock']);
    },
  );

  test("is also what Temporal's cancel means", async ({ script, rollout }) => {
    const step = script.hold('advance forward 1/2');
    const run = await rollout();
    await step.reached();
    await run.handle.cancel();

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order('setCourse', 'release', 'unlock')).toEqual(['setCourse back', 'release revert', 'unlock']);
  });

  test.for([
    ['release', 'succeeded', 'the rollout is ending'],
    ['advance back', 'rolled-back', 'the rollout is rolling back'],
  ] as const)('during %s comes too late, as does a pause', async ([label, outcome, why], { script, rollout }) => {
    if (outcome === 'rolled-back') script.fail('advance forward', problem());
    const ending = script.hold(label);
    const run = await rollout();
    await ending.reached();

    await run.signal('pause');
    await run.signal('abort');
    const { steerable, journal } = await run.status();
    ending.release();

    expect([steerable, ...journal.slice(-2).map(({ message }) => message)]).toEqual([
      false,
      `The pause came too late: ${why}.`,
      `The abort came too late: ${why}.`,
    ]);
    expect((await run.result).outcome).toBe(outcome);
    expect(script.order('park')).toEqual([]);
  });
});
