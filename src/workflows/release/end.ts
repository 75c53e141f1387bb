import type { Pruned } from '../../activities/release/prune.js';
import { error } from '../../model/findings.js';
import type { Outcome } from '../../model/outcomes.js';
import { MOST_REPORTED } from '../../model/release.js';
import { formatTarget } from '../../model/target.js';
import { count, someOf } from '../../model/wording.js';
import type { Ending } from '../../pipeline/status.js';
import type { Ending as RevisionEnding } from '../../release/closing.js';
import { applyPart } from '../apply/part.js';
import { tidy } from '../apply/stage.js';
import type { PipelineRun } from '../pipeline/context.js';
import { REFUSED } from '../shared/run.js';
import { asWarnings, stopOrRethrow } from '../shared/stops.js';
import { briefOf } from './brief.js';

/** A hook that fails does not stop the rollback, which would leave the release half way. It does fail the run. */
export async function rollbackHooks(run: PipelineRun, when: 'pre' | 'post'): Promise<void> {
  const { state, journal, call } = run;
  const brief = briefOf(run);
  const { fallback: source, progressDeadline } = brief;
  if (!source) return;
  const failed = (thrown: unknown): Promise<typeof REFUSED> => {
    journal.find(...stopOrRethrow(thrown).findings);
    brief.hookFailed = true;
    return Promise.resolve(REFUSED);
  };
  const part = await call('findRollbackHooks', 'look for rollback hooks', { source }).then(
    (parts) => parts[when],
    failed,
  );
  if ('outcome' in part || !part.steps?.length) return;
  const base = { request: { namespace: source.namespace, progressDeadline }, key: `${state.token}-${when}` };
  await applyPart({ ...run, base }, part, undefined, async (thrown) => {
    // This stops a Job that has not ended.
    await tidy(run, call('undoApply', 'stop the hook', { ...base, allOrNothing: false }));
    return failed(thrown);
  });
  await tidy(run, call('forgetApply', 'forget the hooks', base));
}

/** The revision is serving by now, so a failure here is a warning, and the next deploy prunes again. */
export async function prune(run: PipelineRun): Promise<Pruned | undefined> {
  const { state, journal, call } = run;
  const { source, prunes, progressDeadline } = briefOf(run);
  if (!prunes) return undefined;
  journal.doing('pods', 'Pruning what the release no longer has.');
  try {
    const task = { request: { namespace: source.namespace, progressDeadline }, source, workflow: state.workflow };
    const pruned = await call('prune', 'prune', task);
    journal.find(...pruned.findings);
    if (pruned.pruned.length > 0) journal.record('pruned', `Pruned ${someOf(pruned.pruned.map(formatTarget), 10)}.`);
    return pruned;
  } catch (thrown) {
    journal.find(...asWarnings(thrown));
    return undefined;
  }
}

const STATUSES: Readonly<Partial<Record<Outcome, RevisionEnding['status']>>> = {
  succeeded: 'succeeded',
  unchanged: 'succeeded',
  'rolled-back': 'rolled-back',
  aborted: 'rolled-back',
  superseded: 'superseded',
};

/** Settles the records, and says in a release's words how the stages have ended. */
export async function closeRevision(run: PipelineRun, ofStages: Ending, pruned: Pruned | undefined): Promise<Ending> {
  const { state, journal, call } = run;
  const { source, report, stageKey, hookFailed } = briefOf(run);
  const { revision, previous } = report;
  const labels = (pruned?.pruned ?? []).map(formatTarget);
  journal.showReports({ release: { ...report, pruned: labels.slice(0, MOST_REPORTED) } });
  journal.doing('lock', 'Recording the revision.');

  const status = (hookFailed ? undefined : STATUSES[ofStages.outcome]) ?? 'failed';
  const failure = state.instances().find(({ outcome }) => outcome === 'rolled-back' || outcome === 'refused');
  const task = {
    release: { name: source.name, namespace: source.namespace },
    workflow: state.workflow,
    status,
    cause:
      state.stored.undoing === 'abort'
        ? 'it was aborted'
        : (failure?.message ?? `see workflow ${state.workflow.workflowId}`),
    deferred: pruned?.deferred,
    unrolled: state
      .instances()
      .flatMap(({ child, namespace = '', target }) => (target && !child ? `${namespace}/${target}` : [])),
    heir: state.stored.successor?.firstRunId,
    staged: stageKey === undefined ? undefined : { key: stageKey, number: revision ?? 0, previous },
  };
  try {
    journal.find(...(await call('closeRevision', `close revision ${revision ?? ''}`, task)).findings);
  } catch (thrown) {
    const findings = [...ofStages.findings, ...stopOrRethrow(thrown).findings];
    const message = `Its stages ended as ${ofStages.outcome}, but the revision could not be recorded.`;
    return { outcome: 'failed', message, findings: [...findings, error('Unexpected', message, 'Deploy it again.')] };
  }

  if (hookFailed)
    return { ...ofStages, outcome: 'rollback-failed', message: `${ofStages.message} A rollback hook failed.` };
  if (status === 'rolled-back') {
    const back =
      previous === null ? 'All that it had changed was taken back.' : `Release ${source.name} is back as it was.`;
    return { ...ofStages, message: `Revision ${revision ?? ''} did not succeed. ${back}` };
  }
  if (status !== 'succeeded') return ofStages;
  const changed = state.instances().filter((instance) => instance.changed).length;
  const done = [
    changed > 0 && `${count(changed, 'stage')} succeeded`,
    labels.length > 0 && `${count(labels.length, 'object')} pruned`,
  ].filter(Boolean);
  return {
    ...ofStages,
    outcome: labels.length > 0 ? 'succeeded' : ofStages.outcome,
    message: `Release ${source.name} is at revision ${revision ?? ''}: ${done.join(', ') || 'no object had to change'}.`,
  };
}
