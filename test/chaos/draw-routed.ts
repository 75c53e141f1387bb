import fc from 'fast-check';
import { BARE_KINDS, KINDS } from '../support/workloads.js';
import {
  atTimes,
  between,
  type Draw,
  FAILS_LATE,
  type Fault,
  faultFor,
  type Features,
  hashOf,
  IMAGES,
  isGood,
  type Limits,
  oneOf,
  reconcile,
  record,
  type Routing,
  sample,
  slowed,
  weighted,
} from './draw.js';

/** A range of their own, so that no other seed's draw depends on them. */
export const isRoutedSeed = (seed: number) => Math.floor(seed / 1000) === 100;

const ROUTING = weighted<Routing>(
  [4, record({ propagationMs: oneOf(300), drainMs: oneOf(undefined, undefined, 1000, 0), rules: between(1, 2) })],
  [1, record({ drainMs: oneOf(500, 1000) })],
);

/** A route and a drain both need a surge. */
const LIMITS = weighted<Limits>(
  [5, record({ maxSurge: oneOf<number | string>(1, 2, '50%'), maxUnavailable: oneOf(0, 0, 1) })],
  [1, record({ updatePercent: oneOf(25, 50) })],
);

function stepsFor({ rules }: Routing, size: number) {
  const stop = oneOf<object>({ wait: '1s' }, { approval: 'qa' }, { approval: 'qa' });
  if (!rules) return fc.oneof(fc.constant<object[]>([]), fc.tuple(record({ replicas: between(1, size - 1) }), stop));
  const header = oneOf<object[]>([], [], [{ header: { name: 'x-canary', value: 'yes' } }]);
  const weights = oneOf([5], [25], [50], [75], [100], [10, 50]).map((all) => all.map((weight) => ({ weight })));
  const canary = fc.tuple(header, weights, stop).map((steps) => steps.flat());
  return weighted<object[]>([1, fc.constant([])], [6, canary]);
}

/** Stands for the size, to spread the faults over the writes, most of which are of the Lease. */
const WRITES = 35;
const DRAIN_AIMS = ['PUT pods', 'DELETE pods'];
const ROUTE_AIMS = ['PUT httproutes', 'PUT httproutes', 'POST services', 'DELETE services'];

function faultsFor({ rules }: Routing, kind: string, image: string) {
  const timing = { write: between(4, WRITES), delayMs: between(0, 600) };
  const any = weighted<Fault>(
    [10, faultFor(kind, WRITES, image)],
    [rules ? 2 : 0, record({ type: oneOf('route-reapplied' as const), ...timing })],
    [1, record({ type: oneOf('recover' as const), finish: oneOf(false, isGood(image)), ...timing })],
  );
  const aim = record({ aim: oneOf(...DRAIN_AIMS, ...(rules ? ROUTE_AIMS : [])), write: oneOf(1, 15, 25) });
  const fault = fc.oneof(
    any,
    fc.tuple(any, aim).map(([drawn, aimed]): Fault => ({ ...drawn, ...aimed })),
  );
  return fc.uniqueArray(fault, { minLength: 3, maxLength: 5, selector: ({ type }) => type });
}

const DRAWS = fc
  .tuple(oneOf('Deployment', 'Deployment', ...KINDS), between(2, 5), IMAGES, ROUTING)
  .chain(([kind, size, image, routing]) =>
    record({ limits: LIMITS, steps: stepsFor(routing, size), faults: faultsFor(routing, kind, image) }).map((rest) => ({
      ...{ kind, size, image, routing, spec: {} },
      ...rest,
    })),
  );

function featuresFor({ kind, steps, image, faults }: Omit<Draw, 'seed' | 'features'>) {
  const canResize = steps.some((step) => 'approval' in step) && !BARE_KINDS.includes(kind);
  const canPipe = image !== FAILS_LATE && !faults.some(({ type }) => type === 'recover');
  return record<Features>({
    verifySeconds: atTimes(25, oneOf(4)),
    pipelineExit: atTimes(canPipe ? 15 : 0, oneOf(0, 1)),
    resizesAtGate: atTimes(canResize ? 50 : 0, oneOf([3], [-1, 3], [3, -2], [-9, 3])),
  });
}

function withSlowPods({ image, routing, faults, ...rest }: Draw): Draw {
  return {
    ...rest,
    image: slowed(image),
    routing: { ...routing, slow: true },
    faults: faults.map((fault) => (fault.image ? { ...fault, image: slowed(fault.image) } : fault)),
  };
}

export function drawRouted(seed: number): Draw {
  const hashed = hashOf(seed);
  const rollout = sample(DRAWS, hashed);
  // `recover` takes whichever lock it finds, and the story has to say whose that was.
  const hasRival = rollout.faults.some(({ type }) => type === 'second-rollout');
  const faults = rollout.faults.filter(({ type }) => type !== 'recover' || !hasRival);
  // A route refuses it, and overrules the workload's own.
  const limits = { ...rollout.limits, ...(rollout.routing.rules && { maxUnavailable: undefined }) };
  const drawn = reconcile({ seed, ...rollout, limits, faults, features: sample(featuresFor(rollout), ~hashed) });
  return sample(between(1, 5), hashed ^ 1) === 1 ? drawn : withSlowPods(drawn);
}
