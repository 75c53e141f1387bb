import fc from 'fast-check';
import { MISNAMED, NEVER_READY, ONE_BY_ONE } from '../support/workloads.js';
import {
  between,
  type Draw,
  type Fault,
  faultFor,
  hashOf,
  type Limits,
  type Member,
  oneOf,
  record,
  type Release,
  sample,
  weighted,
} from './draw.js';

/** Releases have ranges of their own, so that no other seed's draw depends on them. */
export const isReleaseSeed = (seed: number) => Math.floor(seed / 1000) % 2 === 1;

/** Slow to stop, so that pruning has something to wait for. */
export const OLD_IMAGE = 'web:v1-ready-in-100ms-stops-in-1s';
const GOOD = oneOf('web:v2-ready-in-100ms', 'web:v2-ready-in-600ms');
const BAD = oneOf(MISNAMED, MISNAMED, NEVER_READY, 'web:bad-never-ready-crash');

/** Most of a release's writes are its rollouts', so half of the faults wait for one that is its own. */
const AIMS = [
  'PUT secrets/rollward-release',
  'POST secrets',
  'DELETE secrets',
  'PUT configmaps',
  'POST configmaps',
  'DELETE configmaps',
  'PUT services',
];
/** Stands for the size, to spread the faults over a release's writes. */
const WRITES = 25;

/** Every floor is at least 1, or a Service without a pod would be what was asked for. */
function memberOf(kinds: string[], image: fc.Arbitrary<string>) {
  return oneOf(...kinds).chain((kind) => {
    const surging = kind === 'Deployment' ? [ONE_BY_ONE, ONE_BY_ONE, { maxSurge: 1, maxUnavailable: 1 }] : [];
    const limits = oneOf<Limits>(...surging, { maxSurge: 0, maxUnavailable: 1 });
    return record<Member>({ kind: oneOf(kind), size: between(2, 3), limits, image });
  });
}

const WEB = memberOf(['Deployment', 'Deployment', 'StatefulSet', 'DaemonSet'], weighted([6, GOOD], [1, BAD]));

const RELEASE = record<Release>({
  firstInstall: oneOf(true, false, false, false, false),
  // With the old image, only its configuration makes it roll.
  reader: memberOf(['Deployment', 'StatefulSet'], weighted([4, oneOf(OLD_IMAGE)], [2, GOOD], [1, BAD])),
  third: oneOf(undefined, 'added' as const, 'dropped' as const),
  movesSelector: fc.boolean(),
  jobExit: oneOf(undefined, undefined, undefined, undefined, 0, 0, 0, 1),
});

const FAULT = faultFor('Deployment', WRITES, OLD_IMAGE)
  .filter(({ type }) => type !== 'autoscaler' && type !== 'second-rollout')
  .chain((fault) =>
    fc.oneof(
      fc.constant(fault),
      record({ aim: oneOf(...AIMS), write: oneOf(1, 1, 10) }).map((aimed): Fault => ({ ...fault, ...aimed })),
    ),
  );

export function drawRelease(seed: number): Draw {
  const faults = fc.uniqueArray(FAULT, { minLength: 3, maxLength: 6, selector: ({ type }) => type });
  const { web, ...rest } = sample(record({ web: WEB, release: RELEASE, faults }), hashOf(seed));
  return { seed, ...web, steps: [], spec: {}, features: {}, ...rest };
}
