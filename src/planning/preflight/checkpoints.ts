import type { Bounds, Plan, Sizes } from '../../model/plan.js';
import { count } from '../../model/wording.js';
import { isActive, isReady } from '../scaling/readiness.js';
import type { Situation } from './situation.js';

/** Whether this many old and new pods can exist together. */
export type Fits = (pods: Sizes) => boolean;

/** `best` assumes that everything unknown goes well. What fails even then is certain. */
export type Outlook = 'best' | 'worst';

/**
 * The states that a rollout cannot get round. To have k + 1 new pods ready, it must find room for them while the
 * floor still keeps `minAvailable - k` old ones. Whole steps need room for the whole step.
 */
export function checkpoints({ bounds, steps }: Pick<Plan, 'bounds' | 'steps'>, oldPods: number): Sizes[] {
  const { replicas, keepOld, minAvailable, wholeSteps } = bounds;
  const states = wholeSteps
    ? steps
    : Array.from({ length: replicas }, (_, ready) => ({
        old: Math.max(keepOld, minAvailable - ready),
        new: ready + 1,
      }));
  return [...states, { old: keepOld, new: replicas }].map((state) => ({
    old: Math.min(oldPods, state.old),
    new: state.new,
  }));
}

export function oldPodsThatStay({ oldPods }: Situation, outlook: Outlook): number {
  return oldPods.filter(outlook === 'best' ? isReady : isActive).length;
}

export function firstMisfit(situation: Situation, outlook: Outlook, fits: Fits): Sizes | undefined {
  return checkpoints(situation.plan, oldPodsThatStay(situation, outlook)).find((state) => !fits(state));
}

/** The gentlest bounds under which every checkpoint fits, as a sentence that ends with the other way out. */
export function remedyFor(situation: Situation, fits: Fits, otherwise: string): string {
  const { pace, plan } = situation;
  const total = plan.bounds.replicas + plan.bounds.keepOld;
  for (let unavailable = 1; unavailable <= total; unavailable++) {
    const bounds: Bounds = { ...plan.bounds, minAvailable: total - unavailable, maxTotal: total, wholeSteps: false };
    if (!checkpoints({ bounds, steps: [] }, oldPodsThatStay(situation, 'worst')).every(fits)) continue;
    const conditions = [
      pace.style === 'batches' && ' in place of updatePercent',
      pace.style === 'rolling' && pace.wholeSteps && ' without rollDelay',
      pace.minimumReplicas > bounds.minAvailable && ` with the minimum or the budget lowered to ${bounds.minAvailable}`,
      bounds.minAvailable === 0 && ', which means downtime',
    ];
    return `Pass --max-surge=0 --max-unavailable=${unavailable}${conditions.filter(Boolean).join('')}, or ${otherwise}.`;
  }
  return `Lower replicas, or ${otherwise}.`;
}

/** "25% of 3 is 0 unavailable". */
export function describeFloor({ pace, plan: { bounds } }: Situation): string {
  const total = bounds.replicas + bounds.keepOld;
  const share =
    pace.style === 'rolling' && pace.minimumReplicas < bounds.minAvailable ? pace.maxUnavailable : undefined;
  return typeof share === 'string'
    ? `${share} of ${total} is ${total - bounds.minAvailable} unavailable`
    : `${bounds.minAvailable} of ${count(total, 'pod')} must stay ready`;
}
