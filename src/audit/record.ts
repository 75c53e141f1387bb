import { ACTIVITIES, type ActivityName } from '../model/activities.js';
import { APPROVAL_KEY, DECISION_KEY, type Decision, SIGNER_KEY } from '../model/approvals.js';
import type { AuditEvent, AuditRecord } from '../model/audit.js';
import { sameValue } from '../model/digest.js';
import { error, type Finding } from '../model/findings.js';
import { isObject, type JsonObject, listOf, valueAt } from '../model/json.js';
import { isOutcome, type Outcome } from '../model/outcomes.js';
import { type Demand, describePolicy } from '../model/policy.js';
import type { Result } from '../model/result.js';
import { hasStages, MEMO_KEY, type Memo } from '../model/workflow-contract.js';
import { type Call, noteCompletion, noteFailure, noteReports, sentence } from './activities.js';
import type { HistoryEvent, RunHistory } from './history.js';
import { PayloadReader, textAt } from './payloads.js';
import { type ApproveSignal, ReleaseLog } from './release.js';
import { requestIn } from './request.js';
import { StageLog } from './stages.js';
import { type Sighting, takeoversIn } from './takeovers.js';

/** The record of one chain of runs, oldest first. An unreadable event marks it incomplete, and does not throw. */
export function recordOf(runs: RunHistory[]): AuditRecord {
  const reader = new Reader(runs);
  for (const { events } of runs) for (const event of events) reader.read(event);
  return reader.finish();
}

type Handler = (attributes: JsonObject, at: string, event: HistoryEvent) => void;

const identityIn = (attributes: JsonObject): string | undefined => textAt(attributes, 'identity');
const childIn = (attributes: JsonObject): string | undefined => textAt(attributes, 'workflowExecution', 'workflowId');

class Reader {
  readonly #record: AuditRecord;
  readonly #payloads = new PayloadReader();
  readonly #calls = new Map<string, Call>();
  readonly #sightings: Sighting[] = [];
  readonly #stages: StageLog;
  readonly #release: ReleaseLog;
  #approveSignals: ApproveSignal[] = [];
  /** The events of this run's signals, by name. */
  readonly #signals = new Map<string, AuditEvent[]>();
  /** The record's change is only one that waits at a policy's gate. */
  #isProposed = false;
  #taskTimedOut = false;

  constructor(runs: RunHistory[]) {
    this.#record = {
      schemaVersion: 1,
      id: runs[0]?.workflowId ?? '',
      runId: runs.at(-1)?.runId ?? '',
      firstRunId: runs[0]?.runId ?? '',
      type: 'rollout',
      outcome: null,
      cluster: null,
      namespace: null,
      target: null,
      targets: [],
      message: 'It is still open.',
      parentId: null,
      actor: null,
      identity: null,
      reason: null,
      labels: {},
      startedAt: runs[0]?.events[0]?.eventTime ?? '',
      endedAt: null,
      change: null,
      findings: [],
      approvals: [],
      measurements: [],
      events: [],
      bounds: [],
      samples: [],
    };
    this.#stages = new StageLog(this.#record.id, (event) => this.#add(event));
    this.#release = new ReleaseLog(this.#record, (event) => this.#add(event));
  }

  read(event: HistoryEvent): void {
    const key = Object.keys(event).find((name) => name.endsWith('EventAttributes') && isObject(event[name])) ?? '';
    const handle = this.#handlers[key.replace('EventAttributes', '')];
    try {
      handle?.(event[key] as JsonObject, new Date(event.eventTime).toISOString(), event);
    } catch {
      this.#record.incomplete ??= `Event ${event.eventId} is not in a form that Rollward writes.`;
    }
  }

  finish(): AuditRecord {
    const record = this.#record;
    const { failure } = this.#payloads;
    if (failure) record.incomplete = `A payload with the encoding ${failure} cannot be decoded.`;
    const counts = (index: number): unknown => [record.samples[index]?.old, record.samples[index]?.new];
    return {
      ...record,
      ...(hasStages(record.type) && { stages: this.#stages.list() }),
      findings: record.findings.filter(
        ({ message }, index, all) => all.findIndex((other) => other.message === message) === index,
      ),
      events: [...record.events, ...takeoversIn(this.#sightings)].sort((a, b) => a.at.localeCompare(b.at)),
      samples: record.samples.filter((_, index) => !sameValue(counts(index), counts(index - 1))),
    };
  }

  /** By the name of an event's attributes, which every JSON form of a history spells alike. */
  readonly #handlers: Record<string, Handler | undefined> = {
    workflowExecutionStarted: (attributes, at) => this.#start(attributes, at),
    workflowPropertiesModified: ({ upsertedMemo }, at) => {
      this.#noteMemo(upsertedMemo);
      this.#noteDecision(this.#payloads.one(valueAt(upsertedMemo, ['fields', APPROVAL_KEY])), at);
      this.#noteSigner(this.#payloads.one(valueAt(upsertedMemo, ['fields', SIGNER_KEY])));
      this.#stages.decided(this.#payloads.one(valueAt(upsertedMemo, ['fields', DECISION_KEY])), at);
    },
    workflowExecutionSignaled: (attributes, at) => {
      // A stage sends this signal to its pipeline. The record lists only people's signals.
      if (attributes.signalName === 'verifying') return;
      const identity = identityIn(attributes);
      const [sender] = this.#payloads.all(attributes.input);
      if (attributes.signalName === 'approve') this.#approveSignals.push({ at, identity, payload: sender });
      const reason = typeof sender === 'string' ? sender : textAt(sender, 'reason');
      const name = textAt(attributes, 'signalName') ?? '';
      const message = `The signal ${name} arrived.`;
      this.#add({ at, type: 'signal', message, actor: textAt(sender, 'actor'), identity, reason });
      if (!this.#signals.has(name)) this.#signals.set(name, []);
      this.#signals.get(name)?.push(...this.#record.events.slice(-1));
    },
    signalExternalWorkflowExecutionInitiated: (attributes, at) => {
      if (this.#record.type !== 'release' || attributes.signalName !== 'approve') return;
      const [payload] = this.#payloads.all(attributes.input);
      this.#release.passedOn(this.#approveSignals, payload, this.#stages.nameOf(childIn(attributes) ?? ''), at);
    },
    workflowExecutionCancelRequested: (attributes, at) =>
      this.#add({
        at,
        type: 'cancel',
        message: 'Cancelled, which is an abort.',
        identity: identityIn(attributes),
        reason: textAt(attributes, 'cause'),
      }),
    timerStarted: (_, at, event) => {
      const summary = this.#summaryOf(event);
      if (summary) this.#add({ at, type: 'delay', message: sentence(summary) });
    },

    workflowTaskStarted: (attributes, at) => {
      this.#sightings.push({ at, worker: identityIn(attributes) ?? '', afterTimeout: this.#taskTimedOut });
      this.#taskTimedOut = false;
    },
    // A task that was never started has only waited for the worker that had the run cached.
    workflowTaskTimedOut: ({ startedEventId }) => (this.#taskTimedOut = Number(startedEventId) > 0),
    activityTaskScheduled: (attributes, scheduledAt, event) => {
      const name = textAt(attributes, 'activityType', 'name') ?? '';
      const task = this.#payloads.object(attributes.input);
      this.#calls.set(event.eventId, { name, summary: this.#summaryOf(event) ?? name, task, scheduledAt });
      // From here on, a release's stage may have changed something.
      if (name === 'applyStep' && this.#record.type === 'apply') this.#record.change ??= { images: [], fields: [] };
    },
    activityTaskStarted: (attributes, at) => {
      const afterTimeout = isObject(valueAt(attributes, ['lastFailure', 'timeoutFailureInfo']));
      this.#sightings.push({ at, worker: identityIn(attributes) ?? '', afterTimeout });
    },
    activityTaskCompleted: ({ scheduledEventId, result }, at) => {
      const call = this.#calls.get(String(scheduledEventId));
      const answer = this.#payloads.object(result);
      const demand = answer.approvalNeeded ?? answer.demand;
      if (isObject(demand)) this.#noteDemand(demand as unknown as Demand, call, at);
      else if (call?.name === 'awaitChild') this.#stages.ended(textAt(call.task, 'workflowId'), answer.result, at);
      else if (call && this.#record.type === 'release') this.#release.completed(call, answer, at);
      // A pipeline's other activities bring the findings and plans of its stages, which are not its own.
      else if (call && this.#record.type !== 'pipeline') noteCompletion(this.#record, call, answer, at);
    },
    activityTaskFailed: ({ scheduledEventId, failure }, at) => {
      const call = this.#calls.get(String(scheduledEventId));
      if (call) noteFailure(this.#record, call, textAt(failure, 'message') ?? '', this.#detailsOf(failure), at);
    },

    childWorkflowExecutionStarted: (attributes, at) => this.#stages.started(childIn(attributes), at),
    childWorkflowExecutionCompleted: (attributes, at) =>
      this.#stages.ended(childIn(attributes), this.#payloads.object(attributes.result), at, 'succeeded'),
    childWorkflowExecutionFailed: (attributes, at) =>
      this.#stages.ended(childIn(attributes), this.#detailsOf(attributes.failure)[0], at, 'failed'),
    childWorkflowExecutionTerminated: (attributes, at) => this.#stages.ended(childIn(attributes), null, at),
    childWorkflowExecutionCanceled: (attributes, at) => this.#stages.ended(childIn(attributes), null, at),
    childWorkflowExecutionTimedOut: (attributes, at) => this.#stages.ended(childIn(attributes), null, at, 'timed-out'),

    workflowExecutionContinuedAsNew: (_, at) =>
      this.#add({ at, type: 'continued', message: 'Continued as a new run, to keep its history short.' }),
    workflowExecutionCompleted: ({ result }, at) => this.#conclude(this.#payloads.object(result), 'succeeded', at),
    workflowExecutionFailed: ({ failure }, at) => {
      const type = textAt(failure, 'applicationFailureInfo', 'type');
      const [details] = this.#detailsOf(failure);
      const result = isObject(details) ? details : { message: textAt(failure, 'message') };
      this.#conclude(result, isOutcome(type) ? type : 'failed', at);
    },
    workflowExecutionTerminated: (attributes, at) =>
      this.#endFromOutside('terminated', at, {
        identity: identityIn(attributes),
        reason: textAt(attributes, 'reason'),
      }),
    workflowExecutionCanceled: (_, at) => this.#endFromOutside('terminated', at),
    workflowExecutionTimedOut: (_, at) => this.#endFromOutside('timed-out', at),
  };

  #add(event: AuditEvent): void {
    // Without the absent fields, so that a record equals itself after a trip through JSON.
    this.#record.events.push(JSON.parse(JSON.stringify(event)) as AuditEvent);
  }

  #summaryOf(event: HistoryEvent): string | undefined {
    const summary = this.#payloads.one(valueAt(event, ['userMetadata', 'summary']));
    return typeof summary === 'string' ? summary : undefined;
  }

  #detailsOf(failure: unknown): unknown[] {
    return this.#payloads.all(valueAt(failure, ['applicationFailureInfo', 'details']));
  }

  #start(attributes: JsonObject, at: string): void {
    const record = this.#record;
    this.#calls.clear();
    this.#approveSignals = [];
    this.#signals.clear();
    if (record.events.length > 0) return;
    if (textAt(attributes, 'continuedExecutionRunId'))
      record.incomplete = 'It continues an earlier run, which Temporal no longer has.';

    const input = this.#payloads.object(attributes.input);
    const request = requestIn(attributes, input);
    const firstRunId = textAt(attributes, 'firstExecutionRunId') ?? record.firstRunId;
    Object.assign(record, request, { firstRunId, startedAt: at });
    if (record.type === 'release' && record.incomplete) this.#release.resumed(input.brief);
    this.#noteMemo(attributes.memo);
    const [actor, identity, reason] = [request.actor, request.identity, request.reason].map(
      (text) => text ?? undefined,
    );
    this.#add({ at, type: 'started', message: 'Started.', actor, identity, reason });
  }

  #noteMemo(holder: unknown): void {
    const memo = this.#payloads.one(valueAt(holder, ['fields', MEMO_KEY]));
    if (!isObject(memo) || memo.version !== 1) return;
    const { cluster, namespace, target, targets } = memo as unknown as Memo;
    Object.assign(this.#record, { cluster, namespace, target, targets });
  }

  #noteDemand({ policies, change }: Demand, call: Call | undefined, at: string): void {
    const record = this.#record;
    this.#add({ at, type: 'delay', message: policies.map(describePolicy).join(' ') });
    // A pipeline's change is in the records of its stages. A new plan replaces the last, but not what has been done.
    const isPlan = call && ACTIVITIES[call.name as ActivityName].policy === 'preparing';
    if (record.type === 'pipeline' || (record.change !== null && !isPlan)) return;
    record.change = change;
    this.#isProposed = true;
  }

  /** What was signed stands in place of what the signal claimed. */
  #noteSigner(decision: unknown, name = textAt(decision, 'step')): void {
    const { signal = -1, verified, actor, reason } = (isObject(decision) ? decision : {}) as Partial<Decision>;
    const event = verified && this.#signals.get(name ?? '')?.[signal];
    if (!event) return;
    delete event.reason;
    Object.assign(event, { actor, verified }, reason !== undefined && { reason });
  }

  #noteDecision(decision: unknown, decidedAt: string): void {
    if (!isObject(decision)) return;
    const { accepted, step, message, actor, reason, signal, verified, missing } = decision as unknown as Decision;
    const { approvals } = this.#record;
    // A release's refusal does not number its signal.
    const answered =
      signal === undefined && !accepted
        ? this.#approveSignals.findLast(({ payload }) => textAt(payload, 'actor') === actor)
        : this.#approveSignals[signal ?? -1];
    // A gate that an earlier approval of all gates opened has that one's sender.
    const { at = decidedAt, identity = approvals.at(-1)?.identity ?? undefined } = answered ?? {};
    const type = !accepted ? 'approval-refused' : missing ? 'approval-counted' : 'approved';
    this.#add({ at: decidedAt, type, message, actor, verified, identity, reason });
    this.#noteSigner(decision, 'approve');
    if (type === 'approved') this.#isProposed = false;
    if (accepted)
      approvals.push({
        step: step ?? '',
        actor: actor ?? null,
        ...(verified && { verified }),
        ...(missing && { missing }),
        identity: identity ?? null,
        reason: reason ?? null,
        at,
      });
  }

  #conclude(result: Partial<Result>, otherwise: Outcome, at: string): void {
    const record = this.#record;
    record.outcome = isOutcome(result.outcome) ? result.outcome : otherwise;
    record.message = textAt(result, 'message') ?? 'Its result cannot be read.';
    record.endedAt = at;
    if (result.findings) record.findings = listOf<Finding>(result.findings);
    noteReports(record, result);
    this.#stages.conclude(result.stages);
    if (result.dryRun) Object.assign(record, { dryRun: true, change: result.change ?? null });
    this.#add({ at, type: 'ended', message: `${record.outcome}: ${record.message}` });
  }

  #endFromOutside(outcome: Outcome, at: string, sender: Pick<AuditEvent, 'identity' | 'reason'> = {}): void {
    const record = this.#record;
    const began =
      (record.type === 'apply' && record.change !== null && !this.#isProposed) ||
      record.events.some(({ type }) => type === 'planned' || type === 'stage-started');
    const message = began
      ? `The ${hasStages(record.type) ? record.type : 'workload'} may be left half way.`
      : 'It had changed nothing.';
    Object.assign(record, { outcome, message, endedAt: at });
    const why = sender.reason ? ` (${sender.reason})` : '';
    record.findings.unshift(error('Terminated', `The workflow ended as ${outcome}${why}, with no chance to tidy up.`));
    this.#add({ at, type: 'ended', message: `${outcome}: ${message}`, ...sender });
  }
}
