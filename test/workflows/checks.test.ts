import { describe, expect } from 'vitest';
import { codesOf, measured, problem, test } from './support/harness.js';

/** Nothing fetches the URL: the script gives each measurement. */
const check = (settings: object = {}) => ({ name: 'up', http: { url: 'http://127.0.0.1/' }, ...settings });
const asStep = (settings?: object) => ({
  steps: [{ replicas: 1 }, { check: check({ interval: '100ms', ...settings }) }],
});
const inBackground = (settings?: object) => ({ checks: [check({ interval: '1h', ...settings })] });

describe('a check as a step', () => {
  test('that cannot run refuses the rollout before the lock', async ({ script, rollout }) => {
    script.fail('vetChecks', problem('InvalidInput'));

    expect((await (await rollout(asStep())).result).outcome).toBe('refused');
    expect(script.order('takeLock')).toEqual([]);
  });

  test('measures the canary `count` times, not counting the inconclusive, before more pods move', async ({
    script,
    rollout,
  }) => {
    script.answer('measure', measured('failed'), measured('inconclusive'));

    expect((await (await rollout(asStep({ count: 2, failureLimit: 1 }))).result).outcome).toBe('succeeded');
    expect(script.order('advance forward 1/1', 'measure', 'advance forward 1/2')).toEqual([
      'advance forward 1/1',
      'measure up',
      'measure up',
      'measure up',
      'advance forward 1/2',
    ]);
  });

  test('that fails more often than its limit rolls back', async ({ script, rollout }) => {
    script.answer('measure', measured('failed'), measured('passed'), measured('failed'));
    const result = await (await rollout(asStep({ count: 5, failureLimit: 1 }))).result;

    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['CheckFailed']]);
    expect(script.order('measure', 'advance forward 1/2')).toEqual(Array(3).fill('measure up'));
  });

  test('that stays inconclusive holds, though a failure would roll back, and a resume measures again', async ({
    script,
    rollout,
  }) => {
    script.answer('measure', measured('inconclusive'), measured('inconclusive'));
    const run = await rollout({ ...asStep({ inconclusiveLimit: 1 }), onFailure: 'rollback' });
    expect(codesOf(await run.held())).toEqual(['CheckInconclusive']);

    await run.signal('resume');

    expect((await run.result).outcome).toBe('succeeded');
    expect(script.order('measure', 'setCourse')).toEqual(Array(3).fill('measure up'));
  });
});

describe('a check in the background', () => {
  test('keeps every old pod until its first measurement', async ({ script, rollout }) => {
    const first = script.hold('measure');
    const run = await rollout(inBackground());

    await run.waitsFor('check');
    expect([...script.workloads.values()]).toMatchObject([{ pods: { old: 2, new: 1 } }]);
    first.release();
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('that fails interrupts the step under way, and rolls back', async ({ script, rollout }) => {
    const [step, first] = [script.hold('advance forward'), script.hold('measure')];
    const run = await rollout(inBackground());
    await step.reached();
    first.release(measured('failed'));

    const result = await run.result;
    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['CheckFailed']]);
  });

  test('is measured once more when every pod is new, and can still fail the rollout', async ({ script, rollout }) => {
    script.answer('measure', measured('passed'), measured('failed'));
    const result = await (await rollout(inBackground())).result;

    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['CheckFailed']]);
    expect(script.order('measure', 'advance forward 0/2', 'setCourse')).toEqual([
      'measure up',
      'advance forward 0/2',
      'measure up',
      'setCourse back',
    ]);
  });

  test('that has had its count, and is in doubt at the end, measures again after a resume', async ({
    script,
    rollout,
  }) => {
    script.answer('measure', measured('passed'), measured('inconclusive'));
    const run = await rollout(inBackground({ count: 1, inconclusiveLimit: 0 }));
    await run.held();
    await run.signal('resume');

    expect((await run.result).outcome).toBe('succeeded');
  });

  test('has the pods confirmed again after its last measurement', async ({ script, rollout }) => {
    await (await rollout(inBackground())).result;

    expect(script.order('measure', 'advance', 'release').slice(-3)).toEqual([
      'measure up',
      'advance forward whole',
      'release finish',
    ]);
  });
});
