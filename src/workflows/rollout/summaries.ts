import { type Finding, warning } from '../../model/findings.js';
import type { Plan, Size, Sizes } from '../../model/plan.js';
import type { Halt, TrafficOrder } from '../../model/steps.js';
import { count } from '../../model/wording.js';
import type { Names } from '../../planning/scaling/observation.js';
import { resizedTo } from '../../planning/scaling/resized.js';

/** "web-1 from 3 to 0", or "web-1 from 10 to 9, web-2 from 1 to 2". */
export function describeStep(from: Sizes, to: Sizes, names: Names): string {
  const fallback = { old: 'the old version', new: 'the new version' };
  return (['old', 'new'] as const)
    .filter((side) => from[side] !== to[side])
    .map((side) => `${names[side] || fallback[side]} from ${from[side]} to ${to[side]}`)
    .join(', ');
}

/** A weight has no `outcome`, since the journal hears of each from the route itself. */
export function describeMove({
  move,
  weight = 0,
  header,
  target = `the ${move} Service`,
}: TrafficOrder & { target?: string }): {
  summary: string;
  outcome?: string;
} {
  if (move === 'pin') return { summary: 'keep the Services on the old version' };
  if (move === 'weight') return { summary: `send ${weight}% of the requests to the new version` };
  const subject = `requests with the header ${header?.name ?? ''}`;
  if (move === 'header')
    return { summary: `send ${subject} to the new version`, outcome: `The new version gets ${subject}.` };
  return {
    summary: `switch ${target} to the new version`,
    outcome: `${target.replace(/^the/, 'The')} now selects the new version.`,
  };
}

export function describePlan({ bounds, steps }: Plan): string {
  const { replicas, keepOld, minAvailable, maxTotal } = bounds;
  const end = `${count(replicas, 'pod')}${keepOld > 0 ? ` beside ${keepOld} of the other version` : ''}`;
  return `${count(steps.length, 'step')} to ${end}, with at least ${minAvailable} ready and at most ${maxTotal} in all`;
}

export function describeResize(before: Size, after: Size, halt: Halt | undefined): Finding {
  const whole = (size: Size): number => size.whole ?? size.replicas + (halt && !('beside' in halt) ? size.keepOld : 0);
  if (whole(before) !== whole(after)) return resizedTo(whole(after));
  const message = `The new version has grown to ${count(after.replicas, 'pod')}, past its step, and not by Rollward's doing.`;
  return warning('OtherWriter', message, 'Find out who else writes this workload.');
}
