import { halfWayThrough } from '../../lock/interruptions.js';
import { type Finding, warning } from '../../model/findings.js';
import { maskKeys } from '../../scheduler/upgrade-rules.js';
import type { Extension } from '../rollout/extension.js';
import { preflightUpgrade } from './plan.js';
import { fullStopTo } from './undo.js';

/** Turns an upgrade into an edit of the scheduler's container. Going back across one is a full stop if the upgrade was. */
export const schedulerRollout: Extension = {
  async resolve({ api, request, resolution, lock, isResumed }) {
    // The live template would not be the one to convert.
    if (request.scheduler && lock && !isResumed) throw halfWayThrough(request, 'another change', 'a scheduler upgrade');
    const findings: Finding[] = [];
    let { scheduler } = resolution;
    if (request.scheduler && !scheduler) {
      const { edit, report, file, findings: found } = await preflightUpgrade(api, request, request.scheduler);
      scheduler = { edit, report: request.dryRun ? { ...report, file: maskKeys(file) } : report };
      findings.push(...found);
    }
    const { revision } = resolution;
    const twoLeaders = revision !== undefined && !isResumed ? await fullStopTo(api, request, revision) : undefined;
    if (twoLeaders) findings.push(twoLeaders);
    const fullStop = twoLeaders
      ? true
      : (request.errand?.fullStop ?? resolution.fullStop ?? scheduler?.report.fullStop);
    return { resolution: { scheduler, fullStop }, findings };
  },

  // The upgrade writes the ConfigMap before any pod needs it.
  amendRequest: (_, { provided = [] }, { scheduler }) =>
    Promise.resolve(
      scheduler
        ? { containerEdit: scheduler.edit, provided: [...provided, `ConfigMap/${scheduler.edit.configMap}`] }
        : {},
    ),

  report: ({ scheduler }) => ({ scheduler: scheduler?.report }),

  skippedByRecover({ resolution }) {
    const remedy = 'Check its weights with rollward scheduler inspect, and that it binds pods.';
    const message = 'recover rolls the pods of a scheduler, but does not verify it.';
    return resolution.scheduler ? [warning('Unverified', message, remedy)] : [];
  },
};
