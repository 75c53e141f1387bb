import { expect, test } from 'vitest';
import { podAt, shutdownMs, stoppedAt } from '../../src/sandbox/pod-life.js';

const probe = { httpGet: { port: 80 }, periodSeconds: 2 };
const podOf = (container: object, spec = {}): any => ({
  metadata: { name: 'p', deletionGracePeriodSeconds: 5 },
  spec: { containers: [{ name: 'app', ...container }], ...spec },
});

/** Each state of the first container in 20 s, as "second state restarts", and the reasons of the Events. */
function story(pod: any) {
  const states: string[] = [];
  const events = new Set<string>();
  for (let now = 0; now < 20_000; ) {
    const { status, notices, until } = podAt(pod, 0, now, { configErrors: {}, heldUntil: {} });
    const { state, ready, restartCount } = (status.initContainerStatuses ?? status.containerStatuses)![0]!;
    const shown = (state!.waiting ?? state!.terminated)?.reason ?? (ready ? 'ready' : 'running');
    states.push(`${now / 1000} ${shown} ${restartCount}`);
    for (const { reason } of notices) events.add(reason);
    now = until;
  }
  return [states.join(', '), [...events].sort().join(' ')];
}

test.for([
  [{ image: 'web:v1', readinessProbe: probe }, '0 running 0, 1 ready 0', ''],
  [{ image: 'web:never-ready', readinessProbe: probe }, '0 running 0', 'Unhealthy'],
  [{ image: 'web:missing' }, '0 ErrImagePull 0, 13 ImagePullBackOff 0', 'BackOff Failed Pulling'],
  [{ image: 'web:pull-hangs' }, '0 ContainerCreating 0', 'Pulling'],
  [{ image: 'registry:5000/Web:v1' }, '0 InvalidImageName 0', 'Failed InspectFailed'],
  [{ image: 'web:V1' }, '0 ready 0', ''],
  [{ image: 'web:crash' }, '0 Error 0, 1 Error 1, 12.5 CrashLoopBackOff 1, 13 Error 2', 'BackOff'],
  [
    { image: 'web:no-command' },
    '0 RunContainerError 0, 1 RunContainerError 1, 12.5 CrashLoopBackOff 1, 13 RunContainerError 2',
    'BackOff Failed',
  ],
  [
    { image: 'web:liveness-fails', livenessProbe: probe },
    '0 ready 0, 6 ready 1, 12 ready 2, 18 CrashLoopBackOff 2',
    'BackOff Killing Unhealthy',
  ],
  [
    { image: 'web:startup-fails', startupProbe: probe },
    '0 running 0, 6 running 1, 12 running 2, 18 CrashLoopBackOff 2',
    'BackOff Killing Unhealthy',
  ],
  [
    { image: 'web:post-start-fails' },
    '0 ContainerCreating 0, 1 PostStartHookError 0, 3 PostStartHookError 1, 4 CrashLoopBackOff 1, 16 PostStartHookError 2, 17 CrashLoopBackOff 2',
    'BackOff FailedPostStartHook Killing',
  ],
] as [object, string, string][])('a simulated container with %j', ([container, ...expected]) => {
  expect(story(podOf(container))).toEqual(expected);
});

test.for([
  ['web:done-in-3s', 2000, 'Pending', 'PodInitializing'],
  ['web:done-in-3s', 3000, 'Running', undefined],
  ['web:crash', 60_000, 'Pending', 'PodInitializing'],
] as const)('behind the init container %s, at %i ms, a pod is %s', ([image, now, phase, reason]) => {
  const pod = podOf({ image: 'web:v1' }, { initContainers: [{ name: 'init', image }] });
  const { status } = podAt(pod, 0, now, { configErrors: {}, heldUntil: {} });
  expect([status.phase, status.containerStatuses![0]!.state!.waiting?.reason]).toEqual([phase, reason]);
});

test.for([
  [{ image: 'web:v1', lifecycle: { preStop: { sleep: { seconds: 3 } } } }, 3000, 'Succeeded', 0],
  [{ image: 'web:stops-in-60s' }, 5000, 'Failed', 137],
] as const)('a deleted pod with %j stops after %i ms as %s', ([container, ...expected]) => {
  const pod = podOf(container);
  pod.status = podAt(pod, 0, 0, { configErrors: {}, heldUntil: {} }).status;
  const { phase, containerStatuses } = stoppedAt(pod, 9000);
  expect([shutdownMs(pod), phase, containerStatuses![0]!.state!.terminated!.exitCode]).toEqual(expected);
});
