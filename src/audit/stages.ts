import type { AuditEvent, AuditStage, ChildRun } from '../model/audit.js';
import { isObject, listOf } from '../model/json.js';
import { isOutcome, type Outcome } from '../model/outcomes.js';
import type { StageStatus } from '../model/pipeline.js';
import { textAt } from './payloads.js';

const keyOf = ({ name, cluster }: Pick<AuditStage, 'name' | 'cluster'>): string => `${name}/${cluster}`;

/** A pipeline's stages, as its history tells of their child workflows. */
export class StageLog {
  readonly #pipelineId: string;
  readonly #note: (event: AuditEvent) => void;
  readonly #seen = new Map<string, AuditStage>();
  #final: StageStatus[] = [];

  constructor(pipelineId: string, note: (event: AuditEvent) => void) {
    this.#pipelineId = pipelineId;
    this.#note = note;
  }

  started(id: string | undefined, at: string): void {
    if (id === undefined) return;
    const { stage, run } = this.#childOf(id, at);
    Object.assign(stage, run.undo ? { undoId: id } : { id, outcome: null, message: 'It has not been seen to end.' });
    this.#note({ at, type: 'stage-started', message: `${titleOf(stage, run)} started.` });
  }

  /** A child that was ended from outside has no result. */
  ended(id: string | undefined, result: unknown, at: string, otherwise: Outcome = 'terminated'): void {
    if (id === undefined) return;
    const { stage, run } = this.#childOf(id, at);
    if (run.endedAt !== null) return;
    const given = textAt(result, 'outcome');
    const outcome = isOutcome(given) ? given : otherwise;
    Object.assign(run, { endedAt: at, outcome });
    const wentBack = outcome === 'succeeded' || outcome === 'unchanged';
    stage.outcome = run.undo ? (wentBack ? 'undone' : 'undo-failed') : outcome;
    stage.message = textAt(result, 'message') ?? '';
    this.#note({ at, type: 'stage-ended', message: `${titleOf(stage, run)}: ${outcome}. ${stage.message}`.trim() });
  }

  /** The answer to a `retry` or a `skip`. */
  decided(decision: unknown, at: string): void {
    if (!isObject(decision)) return;
    const [message = '', actor, reason] = ['message', 'actor', 'reason'].map((field) => textAt(decision, field));
    this.#note({ at, type: 'decided', message, actor, reason });
  }

  nameOf(id: string): string {
    return this.#partsOf(id)[0] ?? '';
  }

  conclude(stages: unknown): void {
    this.#final = listOf<StageStatus>(stages);
  }

  list(): AuditStage[] {
    if (this.#final.length === 0) return [...this.#seen.values()];
    return this.#final.map((stage) => ({ ...stage, runs: this.#seen.get(keyOf(stage))?.runs ?? [] }));
  }

  #partsOf(id: string): string[] {
    return id.slice(this.#pipelineId.length + 1).split('/');
  }

  /** A child that started in a run which has since expired is first heard of when it ends. */
  #childOf(id: string, at: string): { stage: AuditStage; run: ChildRun } {
    const [name = '', cluster = '', , undo] = this.#partsOf(id);
    const stage = this.#seen.get(keyOf({ name, cluster })) ?? {
      name,
      cluster,
      id: null,
      outcome: null,
      message: '',
      runs: [],
    };
    this.#seen.set(keyOf(stage), stage);
    let run = stage.runs.find((known) => known.id === id);
    if (!run) {
      run = { id, undo: undo !== undefined, startedAt: at, endedAt: null, outcome: null };
      stage.runs.push(run);
    }
    return { stage, run };
  }
}

function titleOf({ name, cluster }: AuditStage, { undo }: ChildRun): string {
  return `${undo ? 'The undo of stage' : 'Stage'} ${name} on ${cluster}`;
}
