import { defineSignal, setHandler } from '@temporalio/workflow';
import { APPROVAL_KEY, type GateState, refusalOf } from '../../model/approvals.js';
import { isObject } from '../../model/json.js';
import { call } from './calls.js';
import type { Journal } from './journal.js';
import { asksWhenApprovalCame } from './patches.js';
import { describeSender, readSender } from './sender.js';

/** Answers each `approve` signal by the time at which Temporal received it, and records the answer. */
export class Gates {
  readonly state: GateState;
  readonly #journal: Journal;
  #signals = 0;
  /** Answers and deadlines that wait their turn behind an approval whose time is being looked up. */
  readonly #queue: (() => void)[] = [];
  #lookingUp = false;

  constructor(journal: Journal, state: GateState = { names: [], waiting: [], opened: [] }) {
    this.state = journal.gates = state;
    this.#journal = journal;
    setHandler(defineSignal<[unknown]>('approve'), (payload) => {
      const index = this.#signals++;
      this.inTurn(() => this.#receive(payload, index));
    });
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
    void call(this.#journal, 'findSignalTime', 'see when the approval came', task)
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
    return this.state.waiting.filter(({ deadline }) => deadline !== null && Date.parse(deadline) < time);
  }

  /** Gives true if an earlier approval has opened it already. */
  arriveAt(name: string, deadlineMs: number | undefined): boolean {
    const { state } = this;
    if (state.blanket && !state.opened.includes(name)) {
      state.opened.push(name);
      this.leave(name);
      const message = `Gate ${name} was opened by the approval of all gates${describeSender(state.blanket)}.`;
      this.#journal.decide(APPROVAL_KEY, { accepted: true, step: name, message, ...state.blanket });
    }
    if (state.opened.includes(name)) return true;
    const deadline = deadlineMs === undefined ? null : new Date(Date.now() + deadlineMs).toISOString();
    if (state.waiting.some((gate) => gate.name === name)) return false;
    this.#journal.note(`Gate ${name} is waiting for approval${deadline ? `, until ${deadline}` : ''}.`);
    state.waiting.push({ name, deadline });
    return false;
  }

  /** It takes no approval from here on. Without a name, none does. */
  leave(name?: string): void {
    this.state.waiting = this.state.waiting.filter((gate) => gate.name !== (name ?? gate.name));
  }

  #decide(payload: unknown, index: number, overdue: GateState['waiting'] = []): void {
    const { state } = this;
    const { step: given, all, id } = isObject(payload) ? payload : { step: undefined, all: false, id: undefined };
    // A step that is not text, such as the number 2, must not pass for one that was left out.
    const named =
      given === undefined || given === null
        ? undefined
        : (typeof given === 'string' ? given : JSON.stringify(given)).slice(0, 80);
    const sender = readSender(payload);
    const leader = this.#journal.attachedTo;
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
    this.#journal.decide(APPROVAL_KEY, {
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
