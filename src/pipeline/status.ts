// What a pipeline says of itself, while it runs and when it ends.
import { error, type Finding, warning } from '../model/findings.js';
import type { Outcome, WaitingFor } from '../model/outcomes.js';
import type { StageStatus } from '../model/pipeline.js';
import { count } from '../model/wording.js';
import { isFinished } from './ordering.js';
import { INHERITED, type Instance } from './stored.js';
import type { PipelineView } from './view.js';

const MOST_NAMES = 10;

export interface Ending {
  outcome: Outcome;
  message: string;
  findings: Finding[];
}

/** Puts the stage's name before each message. */
export function about(view: PipelineView, instance: Instance, findings: Finding[]): Finding[] {
  return findings.map((finding) => ({ ...finding, message: `${view.nameOf(instance)}: ${finding.message}` }));
}

function namesOf(view: PipelineView, instances: Instance[]): string[] {
  return [...new Set(instances.map((instance) => view.specOf(instance).name))];
}

export function describeWait(view: PipelineView, paused: boolean): [WaitingFor, string] {
  const names = (...states: Instance['state'][]): string =>
    namesOf(view, view.instances(...states))
      .slice(0, MOST_NAMES)
      .join(', ');
  if (view.phase === 'undo') return ['pods', `Undoing: ${names('undoing', 'running')}.`];
  if (view.phase === 'hand-over') return ['pods', `Stopping ${names('undoing', 'running')}, to hand over.`];
  if (view.phase === 'review-config' && !names('running'))
    return ['pods', `Going back with the configuration${names('undoing') && `: ${names('undoing')}`}.`];
  if (view.isHeld) return ['resume', `Held after ${names('failed')} failed, for retry, skip or abort.`];
  if (paused) return ['resume', 'Paused.'];
  const gated = view.stored.stages.find((stage) => stage.waitingFor && !isFinished(stage));
  if (names('running') || !gated?.waitingFor) return ['pods', `Running: ${names('running')}.`];
  const what = gated.waitingFor === 'delay' ? 'soak' : gated.waitingFor;
  return [gated.waitingFor, `Stage ${gated.spec.name} waits for its ${what}.`];
}

/** An inherited stage is shown only once it is being undone. A pipeline that is not `steerable` starts no more stages. */
export function stageStatuses(view: PipelineView, steerable: boolean): StageStatus[] {
  const isShown = (instance: Instance): boolean =>
    !view.isInherited(instance) || view.phase === 'undo' || instance.undoChild !== undefined;
  return view
    .instances()
    .filter(isShown)
    .map((instance) => {
      const { spec, waitingFor, opening, inherited } = view.stageOf(instance);
      const { cluster, wave, outcome, message, state, child, undoChild } = instance;
      const waits: Partial<Record<Instance['state'], StageStatus['waitingFor']>> = {
        running: 'pods',
        undoing: 'pods',
        ...(steerable && { pending: waitingFor ?? 'stage', failed: 'resume' }),
      };
      return {
        name: spec.name,
        cluster,
        type: spec.type,
        needs: inherited ? [] : spec.needs.filter((need) => !need.includes(INHERITED)),
        wave,
        id: child?.workflowId ?? null,
        outcome,
        waitingFor: waits[state] ?? null,
        message,
        gate: waits[state] === 'approval' || view.stored.dryRun ? spec.approval : undefined,
        undoId: undoChild?.workflowId,
        opensAt: opening && state === 'pending' ? new Date(opening.opensAt).toISOString() : undefined,
      };
    });
}

export function afterSuccess(view: PipelineView): Ending {
  const own = (...states: Instance['state'][]): Instance[] =>
    view.instances(...states).filter((instance) => !view.isInherited(instance));
  const skipped = own('skipped');
  const changed = skipped.length > 0 || own().some(({ outcome }) => outcome !== 'unchanged');
  return {
    outcome: changed ? 'succeeded' : 'unchanged',
    message: `${count(own('done').length, 'stage')} finished${skipped.length > 0 ? `, and ${skipped.length} skipped` : ''}.`,
    findings: skipped.flatMap((each) => about(view, each, [warning('StageFailed', `It was skipped. ${each.message}`)])),
  };
}

/** Says of each stage that stays why it does. */
export function afterUndo(view: PipelineView): Ending {
  const left = view.instances().filter(({ changed, state }) => changed || state === 'left');
  if (left.length === 0) {
    const outcome = view.stored.undoing === 'abort' ? 'aborted' : 'rolled-back';
    return { outcome, message: 'Every stage that had changed something was undone.', findings: [] };
  }
  const names = namesOf(view, left);
  return {
    outcome: left.some(({ state }) => state === 'left') ? 'rollback-failed' : 'failed',
    message: `NOT undone: ${names.slice(0, 20).join(', ')}${names.length > 20 ? ', and more' : ''}.`,
    findings: left.map((instance) => whyItStays(view, instance)),
  };
}

function whyItStays(view: PipelineView, instance: Instance): Finding {
  const { state, changed, outcome, message, stranded = '', memories } = instance;
  if (state !== 'left') {
    const why = view.specOf(instance).irreversible ? 'it is irreversible' : 'a stage that stays needs it';
    return error('NotUndone', `${view.nameOf(instance)} stays in effect, because ${why}.`);
  }
  const { namespace = '', key = '' } = memories.at(-1) ?? {};
  return error(
    'NotUndone',
    `${view.nameOf(instance)} is left as ${changed ? `${outcome ?? ''}: ${message}` : stranded}`,
    `What it replaced is kept, as gzipped JSON, in the Secrets rollward-undo-${key}-* of namespace ${namespace}. Delete them when you are done.`,
  );
}
