import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { BARE_KINDS, IN_PLACE_KINDS, KINDS, MISNAMED, NEVER_READY, ONE_BY_ONE, V1, V3 } from '../support/workloads.js';

/** How often each is drawn. Those that hit a process are rare, because they hit every run that is open. */
const FAULT_WEIGHTS = {
  'worker-kill': 4,
  'worker-stop': 4,
  'temporal-restart': 1,
  'api-restart': 1,
  'http-429': 6,
  'http-500': 6,
  'lost-reply': 8,
  'late-write': 10,
  'watch-broken': 5,
  'watch-expired': 5,
  'pod-deleted': 8,
  autoscaler: 9,
  'second-rollout': 8,
  pause: 4,
  abort: 7,
};
type CommonFault = keyof typeof FAULT_WEIGHTS;
export const FAULT_TYPES = Object.keys(FAULT_WEIGHTS) as CommonFault[];
/** Only routed seeds draw these. */
export const ROUTED_FAULT_TYPES = ['route-reapplied', 'recover'] as const;
export type FaultType = CommonFault | (typeof ROUTED_FAULT_TYPES)[number];

export interface Fault {
  type: FaultType;
  /** It strikes at this write of Rollward's, counted from 1, or at the first after it that suits it. 0 is the start. */
  write: number;
  /** Only a write that begins like this suits it, such as `PUT services`. */
  aim?: string;
  /** For a fault that is not done to the write itself. */
  delayMs?: number;
  lastsMs?: number;
  /** Of requests, workers or pods. For the autoscaler, the change of size. */
  count?: number;
  /** Which pod, as a share of the way through their names. */
  pick?: number;
  /** An abort is sent while the write is held back, which is what the fence is for. */
  abort?: boolean;
  image?: string;
  onConflict?: string;
  /** `recover` goes forward, and not back. */
  finish?: boolean;
}

type Amount = number | string;
export interface Limits {
  maxSurge?: Amount;
  maxUnavailable?: Amount;
  minimumReplicas?: number;
  updatePercent?: number;
  strategy?: 'recreate';
}

export interface Draw {
  seed: number;
  kind: string;
  size: number;
  limits: Limits;
  image: string;
  steps: object[];
  /** Of the workload's own spec. */
  spec: object;
  faults: Fault[];
  features: Features;
  /** The kind, size, limits and image above are then those of its workload `web`, which is behind the Service. */
  release?: Release;
  routing?: Routing;
}

/** The workload is behind a Service, and is drained or weighted. */
export interface Routing {
  /** Of the HTTPRoute. Without them there is no route, and only a drain. */
  rules?: number;
  propagationMs?: number;
  /** Behind a route it defaults to the propagation. */
  drainMs?: number;
  /** Good pods take 2 s to turn ready, as real ones may. */
  slow?: boolean;
}

/** A workload of a release. `image` is that of the new revision. */
export type Member = Pick<Draw, 'kind' | 'size' | 'limits' | 'image'>;

export interface Release {
  /** The faults strike the first install, and not an upgrade. */
  firstInstall: boolean;
  /** It reads the ConfigMap that changes. */
  reader: Member;
  /** A workload that only the new revision has, or only the old. */
  third?: 'added' | 'dropped';
  movesSelector: boolean;
  /** The new revision has a Job with this exit code. */
  jobExit?: number;
}

/** What the rollout uses beside its bounds and steps. */
export interface Features {
  verifySeconds?: number;
  /** A pre hook and a post hook, and the exit code of the second. */
  hooksExit?: number;
  /** A job that is run as a background check, and its exit code. */
  checkExit?: number;
  blueGreen?: boolean;
  /** The rollout is the second stage of a pipeline. The last is a Job with this exit code. */
  pipelineExit?: number;
  /** While the gate waits, the size changes by each of these in turn. */
  resizesAtGate?: number[];
}

/** It is ready for a while, so a quick rollout may rightly succeed. */
export const FAILS_LATE = 'web:bad-ready-in-100ms-crash-after-2s';
export const isGood = (image: string) => !image.includes(':bad');

export const slowed = (image: string) => (isGood(image) ? image.replace(/ready-in-\w+/, 'ready-in-2s') : image);
export const oldImageOf = ({ routing }: Draw) => (routing?.slow ? slowed(V1) : V1);

export const between = (min: number, max: number) => fc.integer({ min, max });
export const oneOf = fc.constantFrom;
export const weighted = <T>(...choices: [number, fc.Arbitrary<T>][]) =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
export const record = <T>(model: { [K in keyof T]: fc.Arbitrary<T[K]> }) =>
  fc.record<T>(model, { noNullPrototype: true });
export const atTimes = <T>(share: number, value: fc.Arbitrary<T>) =>
  weighted<T | undefined>([share, value], [100 - share, oneOf(undefined)]);

export const IMAGES = weighted<string>(
  [7, oneOf('web:v2-ready-in-100ms', 'web:v2-ready-in-600ms', 'web:v2-ready-in-300ms-stops-in-500ms')],
  [3, oneOf(MISNAMED, NEVER_READY, 'web:bad-never-ready-crash', FAILS_LATE)],
);

function limitsFor(kind: string, size: number) {
  const minimumReplicas = between(1, size - 1);
  if (IN_PLACE_KINDS.includes(kind)) {
    return weighted<Limits>(
      [4, record({ maxUnavailable: oneOf<Amount>(1, 1, 2, '50%') })],
      [1, record({ maxUnavailable: between(1, 3), minimumReplicas })],
    );
  }
  return weighted<Limits>(
    [5, record({ maxSurge: oneOf<Amount>(1, 2, '25%', '50%'), maxUnavailable: oneOf<Amount>(0, 0, 1, '25%') })],
    [2, record({ maxSurge: oneOf(0), maxUnavailable: oneOf<Amount>(1, 2, '50%') })],
    [1, record({ maxSurge: between(0, 1), maxUnavailable: between(1, 3), minimumReplicas })],
    [2, record({ updatePercent: oneOf(25, 50, -25, -50) })],
    [1, record({ strategy: oneOf('recreate' as const) })],
  );
}

function stepsFor(size: number, { strategy }: Limits) {
  if (strategy) return fc.constant<object[]>([]);
  const halt = fc.oneof(record({ replicas: between(1, size - 1) }), record({ percent: oneOf(20, 50) }));
  return weighted<object[]>(
    [3, fc.constant([])],
    [2, fc.tuple(halt, oneOf({ wait: '1s' }, { approval: 'qa' }, { approval: 'qa' }))],
  );
}

function specFor(kind: string) {
  if (kind !== 'StatefulSet') return weighted<object>([5, oneOf({})], [1, oneOf({ minReadySeconds: 1 })]);
  return record({ serviceName: oneOf('web'), podManagementPolicy: oneOf('OrderedReady', 'Parallel') });
}

export function faultFor(kind: string, size: number, image: string) {
  const delayMs = between(0, 600);
  const details: Record<CommonFault, object> = {
    'worker-kill': { delayMs: oneOf(0, 0, 50, 300), count: oneOf(1, 1, 2) },
    'worker-stop': { lastsMs: between(3000, 6000), abort: fc.boolean() },
    'temporal-restart': { delayMs },
    'api-restart': { delayMs },
    'http-429': { count: between(1, 10) },
    'http-500': { count: between(1, 10) },
    'lost-reply': { count: between(1, 3) },
    'late-write': { lastsMs: oneOf(500, 1500, 3000, 60_000), abort: oneOf(false, false, true) },
    'watch-broken': { delayMs },
    'watch-expired': { delayMs },
    'pod-deleted': { delayMs, count: between(1, 2), pick: between(0, 99) },
    // A DaemonSet grows as nodes join.
    autoscaler: { delayMs, count: kind === 'DaemonSet' ? oneOf(1, 2) : oneOf(-2, -1, 1, 3) },
    'second-rollout': {
      delayMs,
      image: oneOf(V3, V3, 'Web:bad-too', image),
      onConflict: oneOf('refuse', 'wait', 'replace', 'replace'),
    },
    pause: { delayMs, lastsMs: between(200, 2000) },
    abort: { delayMs },
  };
  // A bare controller under an autoscaler is refused, and no promise covers a return to a version that crashes.
  const suits = (type: FaultType) =>
    !(type === 'autoscaler' && BARE_KINDS.includes(kind)) && !(type === 'second-rollout' && image === FAILS_LATE);
  const write = between(0, size + 5);
  return weighted(
    ...FAULT_TYPES.filter(suits).map((type): [number, fc.Arbitrary<Fault>] => [
      FAULT_WEIGHTS[type],
      record<Fault>({ type: oneOf(type), write, ...details[type] }),
    ]),
  );
}

const DRAWS = fc.tuple(oneOf(...KINDS, ...IN_PLACE_KINDS), between(2, 7), IMAGES).chain(([kind, size, image]) =>
  limitsFor(kind, size).chain((limits) =>
    record({
      steps: stepsFor(size, limits),
      spec: specFor(kind),
      faults: fc.uniqueArray(faultFor(kind, size, image), { minLength: 2, maxLength: 5, selector: ({ type }) => type }),
    }).map((rest) => ({ kind, size, limits, image, ...rest })),
  ),
);

function featuresFor({ kind, steps, image }: Omit<Draw, 'seed' | 'features'>) {
  const exit = oneOf(0, 0, 0, 1);
  const hasCanaryGate = steps.some((step) => 'approval' in step);
  const changes = kind === 'DaemonSet' ? oneOf([1], [1, 1]) : oneOf([3], [-1, 4], [5, -3], [-9, 5]);
  return record<Features>({
    verifySeconds: atTimes(50, oneOf(4)),
    hooksExit: atTimes(25, exit),
    checkExit: atTimes(25, exit),
    blueGreen: atTimes(kind.startsWith('Deployment') && !hasCanaryGate ? 40 : 0, oneOf(true)),
    pipelineExit: atTimes(image === FAILS_LATE ? 0 : 20, oneOf(0, 1)),
    resizesAtGate: atTimes(hasCanaryGate && !BARE_KINDS.includes(kind) ? 80 : 0, changes),
  });
}

/** Takes out what a feature rules out. */
export function reconcile(drawn: Draw): Draw {
  const { features, faults, steps } = drawn;
  const without = (...types: FaultType[]) => faults.filter(({ type }) => !types.includes(type));
  if (features.blueGreen) {
    const gate = steps.length > 0 ? [] : [{ approval: 'qa' }];
    const alone = { ...features, pipelineExit: undefined };
    return { ...drawn, limits: {}, steps: gate, features: alone, faults: without('second-rollout') };
  }
  // The referee tells a resize by its size, so only one hand may change that.
  const clashes: FaultType[] = features.resizesAtGate ? ['autoscaler'] : [];
  return {
    ...drawn,
    faults: without(...clashes, ...(features.pipelineExit === undefined ? [] : (['second-rollout'] as const))),
  };
}

/** The generator starts alike for neighbouring seeds. */
export const hashOf = (seed: number) => createHash('sha256').update(String(seed)).digest().readInt32BE();
export const sample = <T>(from: fc.Arbitrary<T>, seed: number) => fc.sample(fc.noBias(from), { seed, numRuns: 1 })[0]!;

/** Depends on nothing but the seed. */
export function draw(seed: number): Draw {
  const hashed = hashOf(seed);
  const rollout = sample(DRAWS, hashed);
  return reconcile({ seed, ...rollout, features: sample(featuresFor(rollout), ~hashed) });
}

/** A version that is never ready fails only by its deadline. For the others, reaching it would be a fault. */
export const hasShortDeadline = (image: string) => image === NEVER_READY;

/** A release's workloads, by their names, which are also their pods' label `app`. */
export function membersOf({ kind, size, limits, image, release }: Draw): Record<string, Member> {
  const third = { kind: 'Deployment', size: 1, limits: ONE_BY_ONE, image: V3 };
  return { web: { kind, size, limits, image }, reader: release!.reader, ...(release!.third && { third }) };
}
