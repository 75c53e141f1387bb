import { type Finding, info } from '../../model/findings.js';

/** A wait and a step may both notice one resize. In the same words, it is reported once. */
export function resizedTo(size: number): Finding {
  return info('OtherWriter', `The workload's size was changed to ${size} from outside, and the rollout follows.`);
}
