import { describe, expect } from 'vitest';
import { codesOf, problem, test } from './support/harness.js';

const UPGRADE = { target: 'deployment/scheduler', to: '1.23', image: 'kube-scheduler:v1.23.6' };
const WHOLE = /^advance \w+ whole/;

describe('a scheduler upgrade', () => {
  test('writes the configuration under the lock and before the pods, and verifies after them', async ({
    script,
    start,
  }) => {
    const run = await start('schedulerUpgrade', { ...UPGRADE, target: undefined, selector: 'app=scheduler' });

    expect(await run.result).toMatchObject({
      outcome: 'succeeded',
      target: 'deployment/scheduler',
      message: expect.stringContaining('a canary pod was placed going forward'),
      scheduler: { configMap: 'scheduler-2' },
    });
    expect(script.order('takeLock', /^(locate|write|verify)Scheduler/, 'begin', WHOLE, 'release')).toEqual([
      'locateScheduler',
      'takeLock',
      'writeSchedulerConfig',
      'begin',
      'advance forward whole',
      'verifyScheduler forward',
      'release finish',
    ]);
  });

  test('that fails its verification goes back, and verifies the restored scheduler', async ({ script, start }) => {
    script.fail('verifyScheduler forward', problem('WeightMismatch'));
    const result = await (await start('schedulerUpgrade', UPGRADE)).result;

    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['WeightMismatch']]);
    expect(result.message).toContain('a canary pod was placed going back');
    expect(script.order('verifyScheduler', 'advance back whole', 'release')).toEqual([
      'verifyScheduler forward',
      'advance back whole',
      'verifyScheduler back',
      'release revert',
    ]);
  });

  test('whose restored scheduler binds nothing is a failed rollback', async ({ script, start }) => {
    script.fail('advance forward', problem());
    script.fail('verifyScheduler back', problem('BindsNothing'));

    expect((await (await start('schedulerUpgrade', UPGRADE)).result).outcome).toBe('rollback-failed');
  });

  test('that is aborted while it verifies goes back', async ({ script, start }) => {
    const verifying = script.hold('verifyScheduler forward');
    const run = await start('schedulerUpgrade', UPGRADE);
    await verifying.reached();
    await run.signal('abort');

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order('verifyScheduler back', 'release')).toEqual(['verifyScheduler back', 'release revert']);
  });

  test('with `expect` alone waits for the weights, and takes no lock', async ({ script, start }) => {
    const run = await start('schedulerUpgrade', { selector: 'app=scheduler', expect: { TaintToleration: 3 } });

    expect((await run.result).outcome).toBe('succeeded');
    expect(script.order('noteSchedulers', 'awaitWeights', 'takeLock')).toEqual(['noteSchedulers', 'awaitWeights']);
  });
});
