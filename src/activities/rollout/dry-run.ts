import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { liveSource } from '../../kubernetes/source.js';
import { BusyWithPod } from '../../lock/interruptions.js';
import { describeOwner, findLock } from '../../lock/lease.js';
import { error, type Finding, findingsOf, overrule, warning } from '../../model/findings.js';
import { NO_PLAN, type PlanReport } from '../../model/plan.js';
import { formatTarget } from '../../model/target.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { reportsOf } from '../extensions.js';
import { runPreflight } from './preflight.js';
import { untested } from './success-remarks.js';
import { mostDraining } from '../../planning/routing/settings.js';

/**
 * What a rollout would do. It needs no Temporal, and so cannot tell whether a lock's owner is still running. The
 * `proposal` has live objects, and must reach no history.
 */
export async function reportPlan(
  api: KubeApi,
  request: TimedRequest,
): Promise<{ report: PlanReport; findings: Finding[]; proposal?: Proposal<unknown> }> {
  const { namespace, target } = request;
  const lock = (await unless([403], findLock(liveSource(api, namespace), target)))?.record;
  const busy =
    lock &&
    warning(
      'Busy',
      `${formatTarget(target)} is locked by ${describeOwner(lock.owner)}. This is the plan for taking over from it.`,
      'If it is still running, set onConflict.',
    );
  const inherited = lock && driverFor(lock.targets[0]) === driverFor(target) ? lock : undefined;
  try {
    const { proposal, admission, stepPlan, resolution, change, findings } = await runPreflight(
      api,
      { ...request, dryRun: true },
      inherited,
    );
    const { bounds, start } = admission.plan;
    const report = {
      unchanged: proposal.unchanged && !lock,
      change,
      replicas: bounds.replicas,
      minAvailable: bounds.minAvailable,
      maxTotal: bounds.maxTotal,
      start,
      steps: stepPlan.steps.map((step) => ({ old: step.old, new: step.new })),
      course: stepPlan.report,
      hooks: Object.keys(admission.hooks),
      verifyForMs: admission.timing.verifyForMs,
      drain: resolution.drain && {
        milliseconds: resolution.drain.milliseconds,
        extraPods: mostDraining(proposal.facts),
      },
      ...reportsOf(resolution),
    };
    findings.push(...untested(change, bounds.replicas));
    return {
      report,
      proposal,
      findings: [...(request.force ? overrule(findings) : findings), ...(busy ? [busy] : [])],
    };
  } catch (thrown) {
    if (thrown instanceof BusyWithPod)
      return { report: NO_PLAN, findings: [error('Busy', thrown.message, 'Try again later.')] };
    return { report: NO_PLAN, findings: findingsOf(thrown) };
  }
}
