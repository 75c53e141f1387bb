import type { TimedRequest } from '../../workloads/driver.js';
import { withResolution } from '../rollout/resolve-request.js';
import { type FencingToken, fenced } from '../rollout/session.js';
import { takeSnapshot } from './take-snapshot.js';

export const rememberWorkload = fenced(
  async (session, task: FencingToken & { request: TimedRequest }, { api }): Promise<object> => {
    await takeSnapshot(session, await withResolution(api, task.request, session.record.resolution));
    return {};
  },
);
