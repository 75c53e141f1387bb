import { workflowInfo } from '@temporalio/workflow';
import type { ReleasePlan } from '../../activities/release/plan.js';
import type { ReleaseRequest } from '../../manifests/release-request.js';
import { error, isError } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import type { ParentContext } from '../../model/pipeline.js';
import { count } from '../../model/wording.js';
import { clusterOf } from '../../model/workflow-contract.js';
import type { PipelineRun } from '../pipeline/context.js';
import { planAndLock, unlock } from '../pipeline/lock.js';
import { checkChildIds, type Preflight } from '../pipeline/preflight.js';
import { abortedEarly, type Conclusion, REFUSED } from '../shared/run.js';
import { asWarnings, stopOrRethrow } from '../shared/stops.js';
import type { Brief } from './brief.js';

/** Returns a conclusion if the run ends before its revision is open. It has then changed nothing, and tidied up. */
export async function begin(
  run: PipelineRun,
  request: ReleaseRequest,
  input: JsonObject,
  parent?: ParentContext,
): Promise<Conclusion | undefined> {
  const { journal, steering, call } = run;
  const early = await lockAndOpen(run, request, input, parent).catch((thrown: unknown) => {
    const { kind, findings } = stopOrRethrow(thrown);
    if (kind !== 'Aborted') journal.find(...findings);
    return kind === 'Aborted' ? abortedEarly(run) : REFUSED;
  });
  if (!early) return undefined;
  steering.close('the release is ending');
  const { name, namespace, stored: content } = request;
  const discarding =
    content && call('discardContent', 'delete the stored objects', { source: { name, namespace, content } });
  await Promise.all([unlock(run), discarding?.catch((thrown: unknown) => journal.find(...asWarnings(thrown)))]);
  return early;
}

async function lockAndOpen(
  run: PipelineRun,
  request: ReleaseRequest,
  input: JsonObject,
  parent?: ParentContext,
): Promise<Conclusion | undefined> {
  const { state, journal, call } = run;
  const cluster = clusterOf(workflowInfo().taskQueue);
  const { name, namespace, force, onConflict, progressDeadline } = request;
  let plan!: ReleasePlan;

  async function makePlan(): Promise<Preflight | Conclusion> {
    journal.doing('lock', 'Planning the release.');
    const undoes = parent?.undo ? parent.key : undefined;
    plan = await call('planRelease', `plan release ${name}`, { release: request, cluster, undoes });
    const { findings, report, change, revision, fallback } = plan;
    if (!revision && !findings.some(isError)) {
      journal.find(...findings);
      journal.showReports({ release: report });
      return {
        outcome: 'unchanged',
        message: `Release ${name} is already as requested, at revision ${report.revision ?? ''}.`,
      };
    }
    const source = revision?.source ?? { name, namespace };
    const brief: Brief = {
      version: 1,
      source,
      fallback,
      report,
      change,
      prunes: request.prune,
      progressDeadline,
      stageKey: parent?.key,
    };
    const { actor, reason, labels } = input;
    state.replanned(plan.stages, { namespace, actor, reason, labels, force, onConflict, stages: plan.inputs, brief });
    for (const instance of state.instances()) {
      const { target, namespace: own } = state.inputOf(instance) as { target?: string; namespace: string };
      state.planned(instance, { message: '', namespace: own, target });
    }
    const found: Preflight['found'] = findings.map((finding) => [undefined, finding]);
    return {
      found: [...found, ...checkChildIds(run)],
      scopes: new Map([[plan.cluster, plan.scopes]]),
      homes: [namespace],
    };
  }

  for (;;) {
    const early = await planAndLock(run, makePlan);
    if (early || !plan.revision) return early;
    const task = { revision: plan.revision, workflow: state.workflow };
    if ((await call('openRevision', `open revision ${plan.revision.number}`, task)).opened) break;
    // Another run has ended between the plan and the lock. What was inherited from one must not be lost to a new plan.
    if (state.stored.stages.some(({ inherited }) => inherited)) {
      journal.find(error('Busy', 'Helm has changed the release meanwhile.', 'Deploy it again.'));
      return REFUSED;
    }
    await unlock(run);
  }
  journal.remember({ owner: true, reserves: true });
  const { revision, restores } = plan.report;
  const what = restores === undefined ? '' : `, which restores revision ${restores}`;
  journal.record(
    'planned',
    `Revision ${revision ?? ''}${what}: ${count(plan.objects.length, 'change')} in ${count(plan.stages.length, 'stage')}.`,
  );
  return undefined;
}
