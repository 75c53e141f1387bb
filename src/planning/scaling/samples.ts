import { sameValue } from '../../model/digest.js';
import { sum } from '../../model/json.js';
import type { Direction, Sample } from '../../model/plan.js';
import type { Observation, Side } from './observation.js';
import { isReady } from './readiness.js';

/** The limit for one activity. Samples go into the history, and a pod that flaps for a day must not fill it. */
const MOST_SAMPLES = 40;

export function sampleOf(observation: Observation, direction: Direction, now: number): Sample {
  const [shrinking, growing] = [summarise(observation.old), summarise(observation.new ? [observation.new] : [])];
  const sides = direction === 'forward' ? { old: shrinking, new: growing } : { old: growing, new: shrinking };
  return { at: new Date(now).toISOString(), ...sides };
}

function summarise(sides: Side[]): Sample['old'] {
  const present = sides.filter(({ controller, pods }) => controller.spec.replicas > 0 || pods.some(isReady));
  const images = present.flatMap(({ controller }) => controller.spec.template.spec?.containers ?? []);
  return {
    replicas: sum(present.map(({ controller }) => controller.spec.replicas)),
    ready: sum(present.map(({ pods }) => pods.filter(isReady).length)),
    images: [...new Set(images.map(({ image = '' }) => image))],
  };
}

/** Past the limit every other sample goes, but never the first, the last, or the one with the fewest ready pods. */
export function withSample(samples: Sample[], sample: Sample): Sample[] {
  const last = samples.at(-1);
  if (last && sameValue({ ...last, at: '' }, { ...sample, at: '' })) return samples;
  if (samples.length < MOST_SAMPLES) return [...samples, sample];
  const ready = samples.map((kept) => kept.old.ready + kept.new.ready);
  const lowest = ready.indexOf(Math.min(...ready));
  return [...samples.filter((_, index) => index % 2 === 0 || index === lowest), sample];
}
