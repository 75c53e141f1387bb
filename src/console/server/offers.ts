// What can be done to a run now, what would come of it, and who may.
import { maskValue } from '../../audit/mask.js';
import { hasNoWorker } from '../../client/steer.js';
import { describeApprovers, isSamePerson, mayApprove, type WaitingGate } from '../../model/approvals.js';
import type { AuditRecord } from '../../model/audit.js';
import { digest } from '../../model/digest.js';
import { isError } from '../../model/findings.js';
import type { ChangeSummary } from '../../model/plan.js';
import type { Status } from '../../model/result.js';
import { findKind, isBare } from '../../model/target.js';
import { count, someOf } from '../../model/wording.js';
import { hasStages } from '../../model/workflow-contract.js';
import type { RunRef } from '../../temporal/runs.js';
import { type Action, EVERYWHERE, type Right, type RunView } from '../api.js';
import { may, type User } from './access.js';
import type { Guarded } from './records.js';
import { noSuchRun } from './refusals.js';

const MOST_NAMED = 5;

/** A gate that waits, with the run that has it. */
export interface Waiting extends Pick<Status, 'target' | 'cluster'> {
  gate: WaitingGate;
  ref: RunRef;
  change: ChangeSummary | null;
}

export interface RunFacts extends Guarded {
  status: Status;
  /** The run's own wait. In `status`, a stage that is held makes its parent look held too. */
  own: Pick<Status, 'waitingFor' | 'held'>;
  gates: Waiting[];
  goingBack: boolean;
  mayUndo: boolean;
}

export interface Actor extends User {
  /** The console has a key to sign for this person. */
  verified: boolean;
}

export interface Offer {
  action: Action;
  /** Those that an approval would answer. */
  gates: Waiting[];
}

interface Draft extends Omit<Action, 'seen' | 'denied'> {
  denied: string | undefined;
  /** What must still hold when the action is confirmed, beside the run and its change. */
  bound?: unknown;
  gates?: Waiting[];
}

export function checkMayView(facts: RunFacts | null, { rights }: User): asserts facts is RunFacts {
  if (!facts || !may(rights, 'view', facts.namespaces)) throw noSuchRun();
}

export function viewFor(facts: RunFacts | null, actor: Actor): RunView {
  checkMayView(facts, actor);
  const { message, findings, stages, outline, outcome, waitingFor, held, steerable, attachedTo } = facts.status;
  // These can quote a container's output, or a value that the API server has refused.
  const words = { message, findings, stages };
  const shown = may(actor.rights, 'steer', facts.namespaces) ? words : maskValue(words);
  return {
    status: { ...shown, outline, outcome, waitingFor, held, steerable, attachedTo },
    record: facts.record,
    goingBack: facts.goingBack,
    gates: facts.gates.map(({ gate, ref, change, ...place }) => ({
      ...gate,
      ...place,
      id: ref.workflowId,
      summary: change,
    })),
    actions: offersFor(facts, actor).map(({ action }) => action),
  };
}

export function offersFor(facts: RunFacts, actor: Actor): Offer[] {
  const { record, status } = facts;
  const denied = lackOf('steer', facts, actor);
  const steering = status.outcome ? undoing(facts) : [...stageDecisions(facts), ...signals(facts)];
  const drafts: Draft[] = [...gateAnswers(facts, actor), ...steering.map((draft) => ({ ...draft, denied }))];
  return drafts.map(({ bound = null, gates = [], ...draft }) => {
    const seen = digest([record.firstRunId, record.change, draft.kind, draft.gate ?? draft.stage ?? null, bound]);
    return { action: { ...draft, denied: draft.denied ?? null, seen }, gates };
  });
}

function lackOf(right: Right, { namespaces }: RunFacts, { rights }: User): string | undefined {
  if (may(rights, right, namespaces)) return undefined;
  const lacking = namespaces.filter((name) => !rights[right].includes(name));
  const isKnown = lacking.length > 0 && !lacking.includes(EVERYWHERE);
  return `Your groups may not ${right} in ${isKnown ? `namespace ${someOf(lacking, MOST_NAMED)}` : 'every namespace'}.`;
}

const subjectOf = ({ target, id }: Pick<AuditRecord, 'target' | 'id'>): string => target ?? id;

function describeImages(change: ChangeSummary | null, side: 'from' | 'to'): string {
  return someOf([...new Set(change?.images.flatMap((image) => image[side] ?? []))], MOST_NAMED);
}

/** One answer covers every gate of a name, as the workloads of a release share theirs. */
function gateAnswers(facts: RunFacts, actor: Actor): Draft[] {
  return [...new Set(facts.gates.map(({ gate }) => gate.name))].flatMap((name): Draft[] => {
    const named = facts.gates.filter(({ gate }) => gate.name === name);
    const bars = named.map(({ gate }) => barAt(gate, actor));
    const gates = named.filter((_, index) => bars[index] === undefined);
    const lack = lackOf('approve', facts, actor);
    const isApprover = named.some(
      ({ gate }) => !gate.approvers || (actor.person && mayApprove(actor.person, gate.approvers)),
    );
    const bound = named.map(({ ref, gate, change }) => [
      ref.workflowId,
      gate.change ?? null,
      gate.since ?? null,
      change,
    ]);
    return [
      {
        kind: 'approve',
        gate: name,
        label: `Approve gate ${name}`,
        effect: approvalEffect(name, gates.length > 0 ? gates : named),
        denied: lack ?? (gates.length > 0 ? undefined : bars[0]),
        bound,
        gates,
      },
      {
        kind: 'reject',
        gate: name,
        label: `Reject at gate ${name}`,
        effect: `Gate ${name} stays closed, and the run is aborted. ${abortEffect(facts)}`,
        // A rejection is an abort, so whoever may steer may reject.
        denied: lackOf('steer', facts, actor) && (lack ?? (isApprover ? undefined : bars[0])),
        bound,
      },
    ];
  });
}

/** Why the worker would not count this person's approval. */
function barAt({ approvers, approvedBy = [] }: WaitingGate, { person, verified }: Actor): string | undefined {
  if (!approvers) return undefined;
  const needs = `This gate needs ${describeApprovers(approvers)}`;
  if (!person) return `${needs}. A printed link verifies nobody: use a console that has OIDC.`;
  if (!mayApprove(person, approvers)) return `${needs}, and you are not among them.`;
  if (!verified) return `${needs}, and this console cannot sign: its configuration has no signingKeyFile.`;
  return approvedBy.some((other) => isSamePerson(other, person)) ? 'You have approved this already.' : undefined;
}

function approvalEffect(name: string, gates: Waiting[]): string {
  const missing = Math.max(
    ...gates.map(({ gate }) => (gate.approvers?.count ?? 1) - (gate.approvedBy?.length ?? 0) - 1),
  );
  const changes = gates.map(({ target, ref, change }) => {
    const images = describeImages(change, 'to');
    return `${subjectOf({ target, id: ref.workflowId })}${images && ` with ${images}`}`;
  });
  const what = someOf([...new Set(changes)], MOST_NAMED);
  return missing > 0
    ? `Your approval is counted for ${what}. Gate ${name} then waits for ${count(missing, 'more approval')}.`
    : `Gate ${name} opens, and the run goes on for ${what}.`;
}

function abortEffect(facts: RunFacts): string {
  const { parentId } = facts.record;
  if (!parentId) return ownAbortEffect(facts);
  return `${ownAbortEffect(facts)} It is one stage of ${parentId}, which then holds. To take back every stage, abort that instead.`;
}

function ownAbortEffect({ record, status }: RunFacts): string {
  if (status.attachedTo) return `This run stops following workflow ${status.attachedTo}, which goes on.`;
  if (hasStages(record.type))
    return 'The stages that are running go back, and those that have finished are undone, unless they are irreversible.';
  if (record.type === 'apply') return 'It stops, and puts back what it has written.';
  const before = describeImages(record.change, 'from');
  const back = `If ${subjectOf(record)} has begun to change, it goes back to ${before || 'how it was'}.`;
  const mayBeNew = !before && record.change?.images.length !== 0;
  return mayBeNew ? `${back} A first version has nothing to go back to, and its pods stay.` : back;
}

type Steering = Omit<Draft, 'denied'>[];

function signals(facts: RunFacts): Steering {
  const { record, status, own } = facts;
  const subject = subjectOf(record);
  const causes = status.findings.filter(isError);
  const isHeldByBug = own.held && causes.some(({ code }) => code === 'Unexpected');
  // A failed stage waits for a retry or a skip, and a resume would not move it.
  const isStill = own.waitingFor === 'resume' && (isHeldByBug || failedStages(status).length === 0);
  // With no worker it is not known whether the run is paused, and Temporal keeps either signal until one starts.
  const mayResume = isStill || hasNoWorker(status);
  const pause = `${subject} takes no more steps until someone resumes it. What has changed stays as it is.`;
  const resume = own.held
    ? `${subject} goes forward again from where it was held. If the cause is still there, it fails again.`
    : `${subject} goes on from where it was paused.`;
  const offers: [boolean, Steering[number]][] = [
    [status.steerable && own.waitingFor !== 'resume', { kind: 'pause', label: 'Pause', effect: pause }],
    [mayResume, { kind: 'resume', label: 'Resume', effect: resume, bound: [own.held, causes] }],
    [status.steerable, { kind: 'abort', label: 'Abort', effect: abortEffect(facts) }],
  ];
  return offers.flatMap(([isPossible, offer]) => (isPossible ? [offer] : []));
}

const failedStages = ({ stages = [] }: Status): NonNullable<Status['stages']> =>
  stages.filter(({ waitingFor }) => waitingFor === 'resume');

function stageDecisions({ status }: RunFacts): Steering {
  const failed = failedStages(status);
  return [...new Set(failed.map(({ name }) => name))].flatMap((stage): Steering => {
    const tries = failed.filter(({ name }) => name === stage);
    const clusters = tries.map(({ cluster }) => cluster);
    const where = `Stage ${stage} on ${someOf(clusters, MOST_NAMED)}`;
    const common = { stage, bound: tries.map(({ id }) => id) };
    const skip = `${where} is left as it is, and the stages that need it start without it.`;
    return [
      { ...common, kind: 'retry', label: `Retry stage ${stage}`, effect: `${where} runs again, with the same input.` },
      { ...common, kind: 'skip', label: `Skip stage ${stage}`, effect: skip },
    ];
  });
}

/** It has left an earlier revision to go back to. A workload that is a stage is not undone alone. */
export function isUndoable({ type, outcome, dryRun, target, change, release, parentId }: AuditRecord): boolean {
  if (outcome !== 'succeeded' || dryRun) return false;
  if (type === 'release') return typeof release?.previous === 'number';
  const kind = findKind(target?.split('/')[0] ?? '');
  if (type !== 'rollout' || parentId !== null || !kind || isBare({ kind }) || !change) return false;
  // A first version has no earlier one. Nor does a change of size make a revision, so its undo would go too far back.
  return (
    change.images.some(({ from }) => from !== null) || change.fields.some((field) => field.startsWith('spec.template'))
  );
}

function undoing({ record, mayUndo }: RunFacts): Steering {
  if (!mayUndo) return [];
  const images = describeImages(record.change, 'from');
  const goal =
    record.type === 'release'
      ? `revision ${record.release?.previous ?? ''}`
      : `its previous revision${images && `. That is ${images}, unless another tool has changed it since`}`;
  const how = 'It has the default settings, and waits for any approval that a policy asks for.';
  return [
    { kind: 'undo', label: 'Undo', effect: `A new ${record.type} takes ${subjectOf(record)} back to ${goal}. ${how}` },
  ];
}
