import { Superseded } from '../../lock/interruptions.js';
import { templateDigest } from '../../manifests/change.js';
import { editContainer } from '../../manifests/container-edit.js';
import { sameValue } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import type { ConfigMap, Deployment } from '../../model/kubernetes.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { make } from '../rollout/made.js';
import { type FencingToken, fenced } from '../rollout/session.js';
import { readUpgrade } from './plan.js';

/** The file may hold keys, so it is converted again here, and travels in neither the history nor the lock. */
export const writeSchedulerConfig = fenced(
  async ({ fence, record }, task: FencingToken & { request: TimedRequest }, context): Promise<object> => {
    const { edit } = record.resolution.scheduler ?? {};
    const template = (await fence.live.get<Deployment>('Deployment', task.lock.target.name))?.spec.template ?? {};
    // After a takeover, the change may have been made already.
    if (!edit || templateDigest(editContainer(template, edit)) === templateDigest(template)) return {};
    const existing = await fence.live.get<ConfigMap>('ConfigMap', edit.configMap);

    const { configMap, edit: now } = await readUpgrade(context.api, task.request, task.request.scheduler ?? {});
    if (!sameValue(now, edit))
      throw new Superseded("Someone changed the scheduler's flags or file after the plan was made.");
    if (!configMap) return {};
    if (!existing) await make(fence, configMap);
    else if (!sameValue(existing.data, configMap.data))
      throw problem(
        'OtherWriter',
        `ConfigMap ${edit.configMap} exists, and has been edited.`,
        'Delete it, and start again.',
      );
    return {};
  },
);
