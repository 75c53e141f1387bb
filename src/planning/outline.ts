import type { Outline } from '../model/result.js';
import type { RolloutStep } from '../model/steps.js';
import { describeStep } from './rollout-steps.js';

/** A rollout's steps in the words of `plan`. The pods that a weight needs count as part of that weight's step. */
export function outlineOf(steps: RolloutStep[], done: number): Outline {
  const isShown = (step: RolloutStep, index: number): boolean =>
    !(step.kind === 'pods' && 'weight' in step.halt && steps[index + 1]?.kind === 'traffic');
  const shown = steps.flatMap((step, index) => (isShown(step, index) ? { step, index } : []));
  return { steps: shown.map(({ step }) => describeStep(step)), done: shown.filter(({ index }) => index < done).length };
}
