import type { Check } from '../../../model/steps-schema.js';
import type { TimedRequest } from '../../../workloads/driver.js';
import type { FencingToken } from '../session.js';

export interface MeasureTask extends FencingToken {
  check: Check;
  /** Rises with each measurement of this check in this rollout. */
  number: number;
  request: TimedRequest;
  /** First wait until the new version has a ready pod. */
  needsPods: boolean;
}
