import type { Check } from '../../../model/steps-schema.js';
import type { TimedRequest } from '../../../workloads/driver.js';
import type { FencingToken } from '../session.js';
import type { Finding } from '../../../model/findings.js';
import type { Comparison } from '../../../planning/checks/compare.js';
import type { Reading } from '../../../planning/checks/reading.js';

export interface MeasureTask extends FencingToken {
  check: Check;
  /** Rises with each measurement of this check in this rollout. */
  number: number;
  request: TimedRequest;
  /** First wait until the new version has a ready pod. */
  needsPods: boolean;
  /** What the check's latest measurement returned. */
  comparison?: Comparison;
}

export interface Taken {
  reading: Reading;
  comparison?: Comparison;
  /** The rollout is to hold now, whatever the check's `inconclusiveLimit`. */
  isOverdue?: boolean;
  findings?: Finding[];
}
