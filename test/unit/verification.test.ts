import { expect, test } from 'vitest';
import { NO_EVIDENCE } from '../../src/planning/diagnosis/evidence.js';
import { defaultVerifyFor, diagnoseRelapse, timeToVerify } from '../../src/planning/scaling/verification.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

test.for([
  [[undefined], 15],
  [[{}], 40],
  [[{ periodSeconds: 1 }], 15],
  [[{ initialDelaySeconds: 20, failureThreshold: 2, periodSeconds: 5 }], 35],
  [[{ periodSeconds: 5 }, { initialDelaySeconds: 60 }], 100],
  [[{ initialDelaySeconds: 600 }], 300],
] as [object[], number][])('the default of verifyFor with liveness probes %j is %i s', ([probes, seconds]) => {
  const containers = probes.map((livenessProbe) => ({ name: 'app', livenessProbe }));
  expect(defaultVerifyFor({ spec: { containers } })).toBe(seconds * 1000);
});

function pod(age: number, container: object, readiness = { status: 'True', lastTransitionTime: ago(age) }): any {
  const status = { name: 'app', ready: readiness.status === 'True', restartCount: 0, ...container };
  return {
    metadata: { name: `p${age}`, creationTimestamp: ago(age) },
    status: { phase: 'Running', conditions: [{ type: 'Ready', ...readiness }], containerStatuses: [status] },
  };
}
const running = (age: number, since = age) => pod(age, { state: { running: { startedAt: ago(since) } } });

test.for([
  ['no pods', [], 0],
  ['a young pod', [running(5)], 11],
  ['an old pod beside a young one', [running(1), running(16)], 0],
  ['an old pod that has restarted', [running(60, 3), running(30)], 13],
] as [string, any[], number][])('time left to verify: %s', ([, pods, seconds]) => {
  expect(timeToVerify(pods, 15_000, NOW)).toBe(seconds * 1000);
});

/** It started 9 s ago, and has just exited. */
const exited = (unreadyFor: number) =>
  pod(
    10,
    { state: { terminated: { exitCode: 1, startedAt: ago(9), finishedAt: ago(0) } } },
    { status: 'False', lastTransitionTime: ago(unreadyFor) },
  );

test.for([
  { what: 'had been ready', down: exited(0), old: 0, settleMs: 0, fails: true },
  { what: 'had been ready, while old pods keep the floor', down: exited(0), old: 1, settleMs: 0, fails: false },
  { what: 'never was ready', down: exited(10), old: 0, settleMs: 0, fails: false },
  { what: 'had not settled', down: exited(0), old: 0, settleMs: 10_000, fails: false },
])('one exit of a pod that $what fails the rollout: $fails', ({ down, old, settleMs, fails }) => {
  const side = (replicas: number, pods: object[]) => ({
    controller: { metadata: { name: 'web' }, spec: { replicas, template: {} } },
    pods,
  });
  const observation: any = { new: side(2, [running(5), down]), old: [side(old, [])], minReadySeconds: 0 };
  expect(diagnoseRelapse(observation, { floor: 2, settleMs }, NO_EVIDENCE, NOW)?.code).toBe(
    fails ? 'CrashLoop' : undefined,
  );
});
