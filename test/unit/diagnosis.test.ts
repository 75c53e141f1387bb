import { expect, test } from 'vitest';
import { NO_EVIDENCE } from '../../src/planning/diagnosis/evidence.js';
import { changedImages } from '../../src/planning/diagnosis/image-ids.js';
import { diagnose, diagnoseLeaving } from '../../src/planning/diagnosis/index.js';
import { unhealthyIn } from '../../src/planning/diagnosis/unhealthy.js';
import { ONE_PER_NODE } from '../support/workloads.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();
const SECRET = 'hunter2';

function pod(container: object, { age = 60, phase = 'Running', ready = false, name = 'p', metadata = {} } = {}): any {
  const conditions = [
    { type: 'PodScheduled', status: 'True', lastTransitionTime: ago(age) },
    { type: 'Ready', status: ready ? 'True' : 'False' },
  ];
  return {
    kind: 'Pod',
    metadata: { name, uid: name, namespace: 'shop', labels: { app: 'web' }, creationTimestamp: ago(age), ...metadata },
    spec: { nodeName: 'n1', containers: [] },
    status: {
      phase,
      conditions,
      containerStatuses: [{ name: 'app', image: 'web:2', ready, restartCount: 0, ...container }],
    },
  };
}
const running = (seconds: number) => ({ state: { running: { startedAt: ago(seconds) } } });
const exit = (ran: number, more = {}) => ({
  terminated: { exitCode: 1, startedAt: ago(ran + 1), finishedAt: ago(1), message: SECRET, ...more },
});
const third = (more = {}) => pod({ restartCount: 2, state: exit(3, more) });
const waiting = (reason: string, message = '', age = 60) =>
  pod({ state: { waiting: { reason, message } } }, { age, phase: 'Pending' });
const pull = (said: string, age = 60) => waiting('ErrImagePull', `failed to pull "web:2": ${said}`, age);
const creating = waiting('ContainerCreating');
const unscheduled = (message: string) => ({
  ...pod({}),
  spec: {},
  status: { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', message }] },
});
const event = (reason: string, message: string, { age = 1, count = 1, uid = 'p' } = {}) => ({
  involvedObject: { uid, fieldPath: 'spec.containers{app}' },
  lastTimestamp: ago(age),
  reason,
  message,
  count,
});
const kill = (age: number) => event('Killing', 'Container app failed liveness probe, will be restarted', { age });
const good = (name: string, imageID = 'a', metadata = {}) =>
  pod({ ...running(99), imageID }, { ready: true, name, metadata });
const app = (container: object) => ({ containers: [{ name: 'app', ...container }] });

interface Case {
  pods?: any[];
  spec?: object;
  old?: any[];
  oldSpec?: object;
  refusal?: string;
  [clue: string]: unknown;
}

function sides({ pods = [], spec = app({}), old = [good('old')], oldSpec = spec, refusal }: Case): any {
  const conditions = refusal
    ? [{ type: 'ReplicaFailure', status: 'True', message: refusal, lastTransitionTime: ago(9) }]
    : [];
  const controller = (spec: object) => ({
    metadata: { name: 'web', uid: 'web' },
    spec: { replicas: 1, template: { spec } },
    status: { conditions },
  });
  return { new: { controller: controller(spec), pods }, old: [{ controller: controller(oldSpec), pods: old }] };
}

const REPELLED = unscheduled("1 node(s) didn't match pod anti-affinity rules");
const NO_PORT = unscheduled("1 node(s) didn't have free ports for the requested pod ports");
const ANTI = { ...app({}), affinity: ONE_PER_NODE };
const PORT = app({ ports: [{ containerPort: 80, hostPort: 80 }] });
const CLAIM = { ...app({}), volumes: [{ persistentVolumeClaim: { claimName: 'data' } }] };
const attach = (user: string) => [event('FailedAttachVolume', `Multi-Attach error: already used by pod(s) ${user}`)];
const DENIAL = 'admission webhook "policy" denied the request';
const NO_COMMAND = 'exec: "nope": executable file not found in $PATH';

/** As a kubelet before 1.32 has it. */
const BACKING_OFF = waiting('ImagePullBackOff', 'Back-off pulling image "web:2"');
const failedPull = (said: string) => [
  event('Failed', 'Error: ImagePullBackOff'),
  event('Failed', `Failed to pull image "web:2": ${said}`, { age: 9 }),
];
function gated(...more: object[]) {
  const { status, ...rest } = pod({ ...running(9), ready: true });
  const message = 'corresponding condition of pod readiness gate "lb.test/in" does not exist.';
  const conditions = [{ type: 'Ready', status: 'False', reason: 'ReadinessGatesNotReady', message }, ...more];
  return { ...rest, status: { ...status, conditions } };
}

const CASES: [string, Case, code: string, final: boolean, says?: string][] = [
  [
    'a first exit',
    { pods: [pod({ state: exit(3) })] },
    'CrashLoop',
    false,
    '{"namespace":"shop","pod":"p","name":"app"}',
  ],
  [
    'a second exit',
    { pods: [pod({ restartCount: 1, state: { waiting: {} }, lastState: exit(3) })] },
    'CrashLoop',
    false,
  ],
  ['a third exit', { pods: [third()] }, 'CrashLoop', true, '3 times'],
  [
    'a new try after three',
    { pods: [pod({ restartCount: 3, ...running(1), lastState: exit(3) })] },
    'CrashLoop',
    false,
    '3 times',
  ],
  [
    'a long run after three',
    { pods: [pod({ restartCount: 3, ...running(60), lastState: exit(3) })] },
    'NotReady',
    false,
  ],
  ['an exit after days', { pods: [pod({ restartCount: 9, state: exit(200_000) })] }, 'CrashLoop', false],
  [
    'a missing command',
    { pods: [third({ reason: 'StartError', message: `${SECRET} ${NO_COMMAND}` })] },
    'CrashLoop',
    true,
    'not found in $PATH',
  ],
  [
    'a postStart hook',
    { pods: [pod({ state: { waiting: { reason: 'PostStartHookError', message: SECRET } }, lastState: exit(1) })] },
    'CrashLoop',
    false,
    'postStart',
  ],
  [
    'an OOM kill',
    { pods: [third({ reason: 'OOMKilled' })], spec: app({ resources: { limits: { memory: '64Mi' } } }) },
    'OutOfMemory',
    true,
    '64Mi',
  ],
  ['a liveness kill', { pods: [third({ exitCode: 0 })], events: [kill(1)] }, 'LivenessKill', true],
  ['a crash after an earlier kill', { pods: [third()], events: [kill(4)] }, 'CrashLoop', true],
  ['a slow start', { pods: [pod(running(100))] }, 'NotReady', false, 'slow'],
  [
    'an exec probe',
    {
      pods: [pod(running(9))],
      spec: app({ readinessProbe: { exec: {} } }),
      events: [event('Unhealthy', `Readiness probe failed: ${SECRET}`)],
    },
    'NotReady',
    false,
    'Readiness probe failed',
  ],
  [
    'a Lease of an old pod',
    { pods: [pod(running(9))], leases: [{ name: 'leader', holder: 'old_1f' }] },
    'NotReady',
    false,
    'holds Lease leader',
  ],
  [
    'a Lease of another pod',
    { pods: [pod(running(9))], leases: [{ name: 'leader', holder: 'older_1f' }] },
    'NotReady',
    false,
    '"See why',
  ],
  ['a first failed pull', { pods: [pull('not found', 19)] }, 'ImagePull', false],
  ['a lasting failed pull', { pods: [pull('not found', 20)] }, 'ImagePull', true],
  [
    'a pull that is under way again',
    { pods: [pull('not found')], events: [event('Pulling', '', { count: 2 }), event('Failed', 'Failed to pull')] },
    'ImagePull',
    false,
  ],
  ['a throttled pull', { pods: [pull('429 Too Many Requests')] }, 'ImagePull', false, 'may recover'],
  [
    'a resolver that is down',
    { pods: [pull('dial tcp: lookup r.test on 10.0.0.2:53: server misbehaving')] },
    'ImagePull',
    false,
  ],
  ['a back-off with no cause', { pods: [BACKING_OFF] }, 'ImagePull', false],
  [
    'a back-off after a 429',
    { pods: [BACKING_OFF], events: failedPull('429 Too Many Requests') },
    'ImagePull',
    false,
    '429',
  ],
  ['a back-off after a 404', { pods: [BACKING_OFF], events: failedPull('not found') }, 'ImagePull', true, 'not found'],
  ['a gate that nothing sets', { pods: [gated()] }, 'NotReady', false, 'waits for readiness gate lb.test/in.'],
  [
    'a gate that is closed',
    { pods: [gated({ type: 'lb.test/in', status: 'False', reason: 'Unhealthy' })] },
    'NotReady',
    false,
    'condition lb.test/in is False: Unhealthy',
  ],
  ['no such registry', { pods: [pull('connection refused')] }, 'ImagePull', true],
  ['a registry that has served a peer', { pods: [pull('connection refused'), good('q')] }, 'ImagePull', false],
  ['a bad image name', { pods: [waiting('InvalidImageName', '', 0)] }, 'ImagePull', true],
  [
    'an image that runs as root',
    { pods: [waiting('CreateContainerConfigError', 'has runAsNonRoot')] },
    'ConfigMissing',
    true,
  ],
  [
    'a missing volume',
    { pods: [creating], events: [event('FailedMount', 'secret "s" not found')] },
    'ConfigMissing',
    false,
  ],
  [
    'a volume that has come',
    { pods: [creating], events: [event('FailedMount', 'secret "s" not found', { age: 9 }), event('Pulled', '')] },
    'NotReady',
    false,
  ],
  ['anti-affinity to old pods', { pods: [REPELLED], spec: ANTI }, 'AntiAffinityDeadlock', false],
  ['anti-affinity of old pods', { pods: [REPELLED], oldSpec: ANTI }, 'AntiAffinityDeadlock', false],
  [
    'anti-affinity to others',
    { pods: [REPELLED], spec: ANTI, oldSpec: {}, old: [good('old', 'a', { labels: {} })] },
    'Unschedulable',
    false,
  ],
  [
    'an old pod that is going',
    { pods: [REPELLED], spec: ANTI, old: [good('old', 'a', { deletionTimestamp: ago(-9) })] },
    'Unschedulable',
    false,
  ],
  [
    'a queue behind a slow new pod',
    { pods: [REPELLED, pod(running(9), { name: 'q' })], spec: ANTI },
    'NotReady',
    false,
  ],
  [
    'a node on its way',
    { pods: [REPELLED], spec: ANTI, events: [event('TriggeredScaleUp', '')] },
    'Unschedulable',
    false,
    'adding a node',
  ],
  ['a port of an old pod', { pods: [NO_PORT], spec: PORT }, 'HostPortDeadlock', false, '80/TCP'],
  ['a port of another pod', { pods: [NO_PORT], spec: PORT, oldSpec: app({}) }, 'Unschedulable', false],
  ['a claim of an old pod', { pods: [creating], spec: CLAIM, events: attach('old') }, 'VolumeDeadlock', false],
  ['a claim of another pod', { pods: [creating], spec: CLAIM, events: attach('backup') }, 'NotReady', false, 'backup'],
  [
    'a ReadWriteOncePod claim',
    { pods: [unscheduled('ReadWriteOncePod access mode')], spec: CLAIM },
    'VolumeDeadlock',
    false,
  ],
  ['its node being down', { pods: [third()], downNodes: { n1: '' } }, 'NodeDown', false],
  ['another node being down', { pods: [creating], downNodes: { n2: '' } }, 'NotReady', false],
  ['a full quota', { refusal: 'is forbidden: exceeded quota', retried: true }, 'QuotaExceeded', false],
  [
    'a quota that wants limits',
    { refusal: 'is forbidden: failed quota: must specify', retried: true },
    'AdmissionDenied',
    true,
  ],
  ['a denial that may be stale', { refusal: DENIAL }, 'AdmissionDenied', false],
  ['a denial that stands', { refusal: DENIAL, retried: true }, 'AdmissionDenied', true],
  [
    'a webhook that is down',
    { refusal: 'failed calling webhook "access-denied"', retried: true },
    'AdmissionDenied',
    false,
  ],
  [
    'a denial, and then a quota',
    { refusal: DENIAL, retried: true, events: [event('FailedCreate', 'exceeded quota', { uid: 'web' })] },
    'QuotaExceeded',
    false,
  ],
];

test.for(CASES)('the diagnosis of %s', ([, given, code, final, says = code]) => {
  const diagnosis = diagnose(sides(given), { ...NO_EVIDENCE, ...given }, NOW);
  expect(diagnosis).toMatchObject({ finding: { code }, final });
  expect(JSON.stringify(diagnosis)).toContain(says);
  expect(JSON.stringify(diagnosis)).not.toContain(SECRET);
});

test.for([
  ['within its grace period', -9, {}, undefined],
  ['past it', 9, {}, 'SlowTermination'],
  ['on a node that is down', -9, { n1: '' }, 'NodeDown'],
] as const)('an old pod that is shutting down %s', ([, late, downNodes, code]) => {
  const old = [good('old', 'a', { deletionTimestamp: ago(late) })];
  expect(diagnoseLeaving(sides({ old }), { ...NO_EVIDENCE, downNodes }, NOW)?.finding.code).toBe(code);
});

test.for([
  ['young pods', 1, 0],
  ['slow pods', 9, 3],
] as const)('of fifty %s, only a few have their Events read', ([, age, read]) => {
  const pods = Array.from({ length: 50 }, (_, index) => pod(running(age), { age, name: `p${index}` }));
  expect(unhealthyIn(sides({ pods }), NO_EVIDENCE, NOW, false).objects).toHaveLength(read);
});

test.for([
  ['two ids', [good('p', 'web@sha256:a'), good('q', 'web@sha256:b')], 1],
  ['one id from two mirrors', [good('p', 'web@sha256:a'), good('q', 'mirror/web@sha256:a')], 0],
  ['another id in a pod that is not ready', [good('p'), pod({ imageID: 'b' })], 0],
  ['two tags', [good('p'), pod({ image: 'web:3', imageID: 'b' }, { ready: true })], 0],
] as [string, any[], number][])('changed images: %s', ([, pods, warnings]) => {
  expect(changedImages(pods)).toHaveLength(warnings);
});
