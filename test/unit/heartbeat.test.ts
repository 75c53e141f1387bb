import { expect, test } from 'vitest';
import { heartbeatInterval, heartbeatTimeoutAmong, isResting } from '../../src/model/heartbeat.js';

test.for([
  [0, 2000, 500],
  [25, 2000, 500],
  [50, 2500, 1000],
  [150, 4500, 3000],
  [2000, 4500, 3000],
] as const)('among %i steps, the timeout is %i ms and a heartbeat comes every %i', ([steps, timeout, pulse]) => {
  expect(heartbeatTimeoutAmong(steps)).toBe(timeout);
  expect(heartbeatInterval(timeout)).toBe(pulse);
  expect(isResting(timeout)).toBe(false);
});

test('an activity that only watches heartbeats every 5 s, and is no part of the crowd', () => {
  expect([heartbeatInterval(20_000), isResting(20_000)]).toEqual([5000, true]);
});
