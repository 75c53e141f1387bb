import { omit } from '../model/json.js';
import type { Request } from '../model/request.js';
import type { SchedulerRequest } from '../model/scheduler-request.js';
import type { Target } from '../model/target.js';

/** The rollout that makes an upgrade. It stands apart from the request's schema, which a workflow must not load. */
export function rolloutFor(asked: SchedulerRequest, target: Target): Request {
  const { from, to, image, weights, expect } = asked;
  const rest = omit(asked, 'selector', 'from', 'to', 'image', 'weights', 'expect');
  return { ...rest, target, scheduler: { from, to, image, weights, expect } };
}
