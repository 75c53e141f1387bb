import type { Plan, Sizes } from '../model/plan.js';
import { count } from '../model/wording.js';
import type { Names } from '../planning/observation.js';

/** "web-1 from 3 to 0", or "web-1 from 10 to 9, web-2 from 1 to 2". */
export function describeStep(from: Sizes, to: Sizes, names: Names): string {
  const fallback = { old: 'the old version', new: 'the new version' };
  return (['old', 'new'] as const)
    .filter((side) => from[side] !== to[side])
    .map((side) => `${names[side] || fallback[side]} from ${from[side]} to ${to[side]}`)
    .join(', ');
}

export function describePlan({ bounds, steps }: Plan): string {
  const { replicas, keepOld, minAvailable, maxTotal } = bounds;
  const end = `${count(replicas, 'pod')}${keepOld > 0 ? ` beside ${keepOld} of the other version` : ''}`;
  return `${count(steps.length, 'step')} to ${end}, with at least ${minAvailable} ready and at most ${maxTotal} in all`;
}
