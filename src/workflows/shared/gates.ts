import { defineSignal, setHandler } from '@temporalio/workflow';
import { APPROVAL_KEY, type GateState, refusalOf } from '../../model/approvals.js';
import { isObject } from '../../model/json.js';
import type { Status } from '../../model/result.js';
import type { Calls } from './calls.js';
import type { Journal } from './journal.js';
import { asksWhenApprovalCame } from './patches.js';
import { describeSender, readSender } from './sender.js';
import type { Steering } from './steering.js';

interface Services extends Pick<Calls, 'call'> {
  journal: Journal;
  steering: Steering;
}

/** Owns the gates. It answers each `approve` signal by the time at which Temporal received it, and records the answer. */
export class Gates {
  readonly #state: GateState;
  readonly #run: Services;
  #signals = 0;
  /** Answers and deadlines that wait their turn behind an approval whose time is being looked up. */
  readonly #queue: (() => void)[] = [];
  #lookingUp = false;

  constructor(run: Services, state: GateState = { names: [], waiting: [], opened: [] }) {
    this.#state = state;
    this.#run = run;
  }

  /** Signals that are already waiting are answered in here. */
  answerApprovals(): void {
    setHandler(defineSignal<[unknown]>('approve'), (payload) => {
      const index = this.#signals++;
      this.inTurn(() => this.#receive(payload, index));
    });
  }

  save(): GateState {
    return this.#state;
  }

  status(): Pick<Status, 'gates' | 'gate' | 'waitingGates'> {
    return { gates: this.#state.names, gate: this.#state.waiting[0], waitingGates: this.#state.waiting };
  }

  /** Names every gate of the run, in order. */
  declare(gated: { approval?: string }[]): void {
    this.#state.names = gated.flatMap(({ approval }) => approval ?? []);
  }

  get opened(): readonly string[] {
    return this.#state.opened;
  }

  deadlineOf(name: string): string | undefined {
    return this.#state.waiting.find((gate) => gate.name === name)?.deadline ?? undefined;
  }

  /** Every approval that has arrived has been answered. */
  get isSettled(): boolean {
    return !this.#lookingUp;
  }

  /** Acts at once, or when the approvals that came before have been answered. */
  inTurn(action: () => void): void {
    if (this.#lookingUp) this.#queue.push(action);
    else action();
  }

  /** A worker that was away sees an approval and the deadline together, and only Temporal knows which came first. */
  #receive(payload: unknown, index: number): void {
    if (this.#overdueAt(Date.now()).length === 0 || !asksWhenApprovalCame()) return this.#decide(payload, index);
    this.#lookingUp = true;
    const task = { name: 'approve', index };
    void this.#run
      .call('findSignalTime', 'see when the approval came', task)
      .then(
        ({ receivedAt }) => receivedAt,
        () => Date.now(),
      )
      .then((receivedAt) => {
        this.#decide(payload, index, this.#overdueAt(receivedAt));
        this.#lookingUp = false;
        for (const action of this.#queue.splice(0)) this.inTurn(action);
      });
  }

  #overdueAt(time: number): GateState['waiting'] {
    return this.#state.waiting.filter(({ deadline }) => deadline !== null && Date.parse(deadline) < time);
  }

  /** Makes a gate wait. Returns true if an earlier approval has opened it already. */
  arriveAt(name: string, deadlineMs: number | undefined): boolean {
    const state = this.#state;
    if (state.blanket && !state.opened.includes(name)) {
      state.opened.push(name);
      this.leave(name);
      const message = `Gate ${name} was opened by the approval of all gates${describeSender(state.blanket)}.`;
      this.#run.journal.decide(APPROVAL_KEY, 'approved', { accepted: true, step: name, message, ...state.blanket });
    }
    if (state.opened.includes(name)) return true;
    const deadline = deadlineMs === undefined ? null : new Date(Date.now() + deadlineMs).toISOString();
    if (state.waiting.some((gate) => gate.name === name)) return false;
    this.#run.journal.record('delay', `Gate ${name} is waiting for approval${deadline ? `, until ${deadline}` : ''}.`);
    state.waiting.push({ name, deadline });
    return false;
  }

  /** The gate stops waiting, and so takes no more approvals. Without a name, every gate stops. */
  leave(name?: string): void {
    this.#state.waiting = this.#state.waiting.filter((gate) => gate.name !== (name ?? gate.name));
  }

  #decide(payload: unknown, index: number, overdue: GateState['waiting'] = []): void {
    const state = this.#state;
    const { step: given, all, id } = isObject(payload) ? payload : { step: undefined, all: false, id: undefined };
    // A step that is not text, such as the number 2, must not pass for one that was left out.
    const named =
      given === undefined || given === null
        ? undefined
        : (typeof given === 'string' ? given : JSON.stringify(given)).slice(0, 80);
    const sender = readSender(payload);
    const leader = this.#run.steering.leader;
    const missed = overdue.find(({ name }) => name === (named ?? name));
    const lateness = missed && `It came after the deadline of gate ${missed.name}, ${missed.deadline ?? ''}.`;
    const refusal = leader ? `This run only follows workflow ${leader}.` : (refusalOf(named, state) ?? lateness);
    const step = named ?? (refusal ? null : (state.waiting[0]?.name ?? null));
    if (!refusal && step !== null) {
      state.opened.push(step);
      this.leave(step);
      if (all === true) state.blanket = sender;
    }
    const by = describeSender(sender);
    this.#run.journal.decide(APPROVAL_KEY, refusal ? 'approval-refused' : 'approved', {
      accepted: !refusal,
      step,
      message: refusal
        ? `An approval${by} was refused. ${refusal}`
        : `Gate ${step ?? ''}${all === true ? ', and every later one,' : ''} was approved${by}.`,
      ...sender,
      signal: index,
      id: typeof id === 'string' ? id.slice(0, 64) : undefined,
    });
  }
}
