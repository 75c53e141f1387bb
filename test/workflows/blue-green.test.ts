import { describe, expect } from 'vitest';
import { measured, test } from './support/harness.js';

const blueGreen = { activeService: 'web', previewService: 'preview', keepOld: '100ms' };
const SCALING = /^advance forward \d/;

describe('blue-green', () => {
  test('pins, brings the new version up, previews, and switches after the gate and before the old goes', async ({
    script,
    rollout,
  }) => {
    const run = await rollout({ blueGreen, steps: [{ approval: 'qa' }] });
    await run.atGate('qa');
    expect(script.order('moveTraffic')).toEqual(['moveTraffic pin', 'moveTraffic preview']);
    await run.signal('approve');

    expect((await run.result).outcome).toBe('succeeded');
    expect(script.order('moveTraffic', 'begin', SCALING)).toEqual([
      'moveTraffic pin',
      'begin',
      'advance forward 2/2',
      'moveTraffic preview',
      'moveTraffic active',
      'advance forward 0/2',
    ]);
  });

  test('keeps the old pods for keepOld after the switch, and an abort then goes back', async ({ script, rollout }) => {
    const run = await rollout({ blueGreen: { activeService: 'web', keepOld: '1h' } });
    await run.waitsFor('delay');
    await run.signal('abort');

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order('moveTraffic', SCALING, 'setCourse')).toEqual([
      'moveTraffic pin',
      'advance forward 2/2',
      'moveTraffic active',
      'setCourse back',
    ]);
  });

  test('sees the new pods ready again when a switch finds that they are not', async ({ script, rollout }) => {
    script.answer('moveTraffic active', { moved: false });

    expect((await (await rollout({ blueGreen })).result).outcome).toBe('succeeded');
    const order = script.order('moveTraffic active', 'advance');
    expect(order.slice(order.indexOf('moveTraffic active')).slice(0, 3)).toEqual([
      'moveTraffic active',
      'advance forward whole',
      'moveTraffic active',
    ]);
  });

  test('does not switch before a background check has passed', async ({ script, rollout }) => {
    const first = script.hold('measure');
    const run = await rollout({ blueGreen, checks: [{ name: 'up', http: { url: 'http://127.0.0.1/' } }] });
    await run.waitsFor('check');
    first.release(measured('failed'));

    expect((await run.result).outcome).toBe('rolled-back');
    expect(script.order('moveTraffic')).toEqual(['moveTraffic pin', 'moveTraffic preview']);
  });
});
