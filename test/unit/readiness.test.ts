import { expect, test } from 'vitest';
import { readyPods } from '../../src/planning/scaling/readiness.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

function pod(container: object, { ready = true, readyFor = 60, metadata = {} } = {}): any {
  const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: ago(readyFor) }];
  return {
    metadata: { name: 'p', ...metadata },
    status: {
      phase: 'Running',
      conditions,
      containerStatuses: [{ name: 'app', ready, restartCount: 0, ...container }],
    },
  };
}
const running = (seconds: number, restartCount = 0) => ({
  restartCount,
  state: { running: { startedAt: ago(seconds) } },
});

test.for([
  ['a Ready pod', [pod(running(0))], {}, 1],
  ['a terminating pod', [pod(running(60), { metadata: { deletionTimestamp: ago(-30) } })], {}, 0],
  ['before minReadySeconds', [pod(running(60), { readyFor: 4 })], { minReadySeconds: 5 }, 0],
  ['after minReadySeconds', [pod(running(60), { readyFor: 5 })], { minReadySeconds: 5 }, 1],
  ['before any pod has settled', [pod(running(10)), pod(running(2))], { settleMs: 10_000 }, 0],
  ['once the first pod has settled', [pod(running(11)), pod(running(2))], { settleMs: 10_000 }, 2],
  ['just after a restart', [pod(running(3, 1))], {}, 0],
  ['long after a restart', [pod(running(11, 7))], {}, 1],
] as [string, any[], object, number][])('ready pods: %s', ([, pods, rule, expected]) => {
  expect(readyPods(pods, { minReadySeconds: 0, settleMs: 0, ...rule }, NOW)).toHaveLength(expected);
});
