import type { Approval, AuditEvent, AuditRecord } from '../model/audit.js';
import { sameValue } from '../model/digest.js';
import type { Finding } from '../model/findings.js';
import { isObject, type JsonObject, listOf } from '../model/json.js';
import type { ChangeSummary } from '../model/plan.js';
import type { ReleaseReport } from '../model/release.js';
import { formatTarget } from '../model/target.js';
import { count, someOf } from '../model/wording.js';
import { type Call, noteCompletion } from './activities.js';
import { refsIn } from './objects.js';
import { textAt } from './payloads.js';

export interface ApproveSignal {
  at: string;
  identity?: string;
  payload?: unknown;
}

const MOST_NAMED = 10;

/** What a release does itself, beside its stages. */
export class ReleaseLog {
  readonly #record: AuditRecord;
  readonly #note: (event: AuditEvent) => void;
  readonly #passedOn = new Map<ApproveSignal, Approval>();
  #plan: JsonObject = {};

  constructor(record: AuditRecord, note: (event: AuditEvent) => void) {
    this.#record = record;
    this.#note = note;
  }

  /** If the run that made the plan has expired, a later run's input still has the gist of it. */
  resumed(brief: unknown): void {
    if (!isObject(brief)) return;
    if (isObject(brief.change)) this.#record.change = brief.change as unknown as ChangeSummary;
    if (isObject(brief.report)) this.#record.release = brief.report as unknown as ReleaseReport;
  }

  completed(call: Call, result: JsonObject, at: string): void {
    if (call.name === 'planRelease') this.#planned(result);
    else if (call.name === 'openRevision' && result.opened === true) this.#opened(at);
    else if (call.name === 'prune') this.#pruned(result, at);
    // A rollback hook.
    else if (call.name === 'applyStep') noteCompletion(this.#record, call, result, at);
  }

  /** Only the stage knows whether its gate was waiting. One signal may go to several stages. */
  passedOn(signals: ApproveSignal[], payload: unknown, stage: string, at: string): void {
    const signal = signals.findLast((each) => sameValue(each.payload, payload)) ?? { at };
    const approval = this.#passedOn.get(signal) ?? {
      step: textAt(payload, 'step') ?? '',
      actor: textAt(payload, 'actor') ?? null,
      identity: signal.identity ?? null,
      reason: textAt(payload, 'reason') ?? null,
      at: signal.at,
    };
    if (!this.#passedOn.has(signal)) this.#record.approvals.push(approval);
    this.#passedOn.set(signal, approval);
    approval.passedTo = [...new Set([...(approval.passedTo ?? []), stage])];
    const gate = approval.step && ` of gate ${approval.step}`;
    this.#note({ at, type: 'decided', message: `The approval${gate} was passed on to stage ${stage}.` });
  }

  /** A release that waits for its lock plans again, and only the last plan counts. */
  #planned(plan: JsonObject): void {
    this.#plan = plan;
    this.#record.findings = listOf<Finding>(plan.findings);
    if (isObject(plan.change)) this.#record.change = plan.change as unknown as ChangeSummary;
  }

  /** Until now the revision's number was only planned, and another run might have taken it. */
  #opened(at: string): void {
    const { report, objects, stages } = this.#plan;
    if (!isObject(report)) return;
    const { revision, restores } = (this.#record.release = report as unknown as ReleaseReport);
    const what = restores === undefined ? '' : `, which restores revision ${restores}`;
    const size = `${count(listOf(objects).length, 'change')} in ${count(listOf(stages).length, 'stage')}`;
    this.#note({ at, type: 'planned', message: `Opened revision ${revision ?? ''}${what}: ${size}.` });
  }

  #pruned(result: JsonObject, at: string): void {
    const pruned = refsIn(result.pruned);
    if (pruned.length === 0) return;
    this.#record.pruned = pruned;
    this.#note({ at, type: 'pruned', message: `Pruned ${someOf(pruned.map(formatTarget), MOST_NAMED)}.` });
  }
}
