import { defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Verdict } from '../../activities/approvals/verify.js';
import {
  APPROVAL_KEY,
  type Decision,
  describeApprovers,
  type GateNotice,
  type GateState,
  refusalOf,
  verifiedOf,
  type WaitingGate,
  whereToApprove,
} from '../../model/approvals.js';
import { consoleLink } from '../../model/console-link.js';
import { isObject, valueAt } from '../../model/json.js';
import type { Permit, Signed } from '../../model/permit.js';
import { runToken } from '../../model/pipeline.js';
import { isPolicyGate, type Place } from '../../model/policy.js';
import type { Status } from '../../model/result.js';
import { shellWord } from '../../model/shell-word.js';
import { objectionTo, signedIn } from '../../model/statement.js';
import type { Calls } from './calls.js';
import type { Journal } from './journal.js';
import { asksWhenApprovalCame } from './patches.js';
import { Permits } from './permits.js';
import { describeSender, readSender, senderOf } from './sender.js';
import type { Steering } from './steering.js';
import { thisWorkflow } from './this-workflow.js';

interface Services extends Pick<Calls, 'call'> {
  journal: Journal;
  steering: Steering;
}

export interface Terms extends Pick<WaitingGate, 'approvers' | 'change' | 'cluster'> {
  deadlineMs?: number;
}

/** Owns the gates. It answers each `approve` signal by the time at which Temporal received it, and records the answer. */
export class Gates {
  readonly permits: Permits;
  readonly #state: GateState;
  readonly #run: Services;
  #signals = 0;
  /** Answers and deadlines that wait their turn behind an approval that is being looked up. */
  readonly #queue: (() => void)[] = [];
  #lookingUp = false;
  #passOn: ((payload: unknown) => void) | undefined;

  constructor(run: Services, state: GateState = { names: [], waiting: [], opened: [] }) {
    this.#state = state;
    this.#run = run;
    this.permits = new Permits(state.permit);
  }

  /** Takes what the run's first activity says of the worker, and the permit of a real parent. */
  setUp({ console }: Pick<GateState, 'console'>, permit?: Permit): void {
    this.#state.console = console;
    this.permits.adopt(permit);
  }

  /** Signals that are already waiting are answered in here. `passOn` gets those that come while no gate of this run waits. */
  answerApprovals(passOn = this.#passOn): void {
    this.#passOn = passOn;
    setHandler(defineSignal<[unknown]>('approve'), (payload) => {
      const index = this.#signals++;
      if (passOn && this.#state.waiting.length === 0) passOn(payload);
      else this.inTurn(() => this.#receive(payload, index));
    });
  }

  save(): GateState {
    return { ...this.#state, permit: this.permits.current };
  }

  status(): Pick<Status, 'gates' | 'gate' | 'waitingGates'> {
    return { gates: this.#state.names, gate: this.#state.waiting[0], waitingGates: this.#state.waiting };
  }

  /** Names every gate of the run's input, in order. */
  declare(gated: { approval?: string }[]): void {
    this.#state.names = gated.flatMap(({ approval }) => approval ?? []);
  }

  get opened(): readonly string[] {
    return this.#state.opened;
  }

  waiting(name: string | undefined): WaitingGate | undefined {
    return this.#state.waiting.find((gate) => gate.name === (name ?? gate.name));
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

  /** Makes a gate wait. Returns true if an earlier approval has opened it already. */
  arriveAt(name: string, { deadlineMs, approvers, change, cluster }: Terms = {}): boolean {
    const state = this.#state;
    if (state.blanket && !approvers && !state.opened.includes(name)) {
      state.opened.push(name);
      this.leave(name);
      const message = `Gate ${name} was opened by the approval of all gates${describeSender(state.blanket)}.`;
      this.#run.journal.decide(APPROVAL_KEY, 'approved', { accepted: true, step: name, message, ...state.blanket });
    }
    if (state.opened.includes(name)) return true;
    if (this.waiting(name)) return false;
    const { workflowId, runId } = workflowInfo();
    const deadline = deadlineMs === undefined ? null : new Date(Date.now() + deadlineMs).toISOString();
    state.waiting.push({
      name,
      deadline,
      // A run's input never changes, so by default the run stands for the change.
      change: change ?? runToken(thisWorkflow()),
      link: state.console?.url && consoleLink(state.console.url, workflowId, runId),
      ...(approvers && { approvers, approvedBy: [], since: new Date().toISOString(), cluster }),
    });
    const whose = approvers ? ` by ${describeApprovers(approvers)}` : '';
    const until = deadline ? `, until ${deadline}` : '';
    this.#run.journal.record('delay', `Gate ${name} is waiting for approval${whose}${until}.`);
    return false;
  }

  /** For a policy's gate, which waits anew for each change. A run that began before the policy learns of the console now. */
  reset(name: string, consoleUrl: string | undefined): void {
    this.#state.opened = this.#state.opened.filter((other) => other !== name);
    this.#state.console = { url: this.#state.console?.url ?? consoleUrl };
  }

  /** The gate stops waiting, and so takes no more approvals. Without a name, every gate stops. */
  leave(name?: string): void {
    this.#state.waiting = this.#state.waiting.filter((gate) => gate.name !== (name ?? gate.name));
  }

  /** The Kubernetes Event of a gate that is waiting. */
  noticeOf(name: string): GateNotice | undefined {
    const gate = this.waiting(name);
    if (!gate) return undefined;
    const { workflowId, firstRunId } = thisWorkflow();
    const command = `rollward approve ${shellWord(workflowId)} --step ${name}`;
    const how = gate.approvers ? whereToApprove(gate) : `Open it with: ${command}`;
    const until = gate.deadline ? `, until ${gate.deadline}` : '';
    const message = `Workflow ${workflowId} waits at gate ${name}${until}. ${how}`;
    return { key: `${firstRunId}/${name}/${gate.change ?? ''}`, message };
  }

  /** Records that Event beside the wait, for a gate that no activity watches. A run of release 0.1.0 records none. */
  announce(name: string, places: Place[], cluster?: string): void {
    const notice = this.noticeOf(name);
    if (!notice || !this.#state.console || places.length === 0) return;
    const summary = `record an Event for gate ${name}`;
    this.#run.call('announceGate', summary, { places, notice }, cluster).catch(() => undefined);
  }

  #receive(payload: unknown, index: number): void {
    const lookUp = this.#lookUp(payload, index);
    if (!lookUp) return this.#decide(payload, index);
    this.#lookingUp = true;
    void lookUp
      .then(
        (verdict) => verdict,
        (): Verdict => ({ receivedAt: Date.now(), why: "It could not be verified. See the worker's log." }),
      )
      .then((verdict) => {
        this.#decide(payload, index, verdict);
        this.#lookingUp = false;
        for (const action of this.#queue.splice(0)) this.inTurn(action);
      });
  }

  /** Asks a worker what workflow code cannot know: whose signature that is, and when Temporal received the signal. */
  #lookUp(payload: unknown, index: number): Promise<Verdict> | undefined {
    const { call } = this.#run;
    const [signed, gate] = [signedIn(payload), this.waiting(stepIn(payload))];
    const signal = { name: 'approve', index };
    if (signed && gate) return call('verifySignal', 'verify the approval', { ...signal, signed }, gate.cluster);
    // A worker that was away sees an approval and the deadline together.
    if (this.#overdueAt(Date.now()).length === 0 || !asksWhenApprovalCame()) return undefined;
    return call('findSignalTime', 'see when the approval came', signal);
  }

  #overdueAt(time: number): WaitingGate[] {
    return this.#state.waiting.filter(({ deadline }) => deadline !== null && Date.parse(deadline) < time);
  }

  #decide(payload: unknown, index: number, verdict?: Verdict): void {
    const { all, id } = isObject(payload) ? payload : { all: false, id: undefined };
    const named = stepIn(payload);
    const gate = this.waiting(named);
    const doubt = gate && doubtAbout(gate, verdict, all === true);
    const refusal = this.#refusalOf(named, verdict) ?? (gate?.approvers && doubt);
    const signal = { signal: index, id: typeof id === 'string' ? id.slice(0, 64) : undefined };
    if (refusal !== undefined || !gate) {
      const sender = readSender(payload);
      const message = `An approval${describeSender(sender)} was refused. ${refusal ?? ''}`;
      const decision = { accepted: false, step: named ?? null, message, ...sender, ...signal };
      return this.#run.journal.decide(APPROVAL_KEY, 'approval-refused', decision);
    }
    // At a gate with no approvers, a signature that does not hold leaves a claim like any other.
    const statement = doubt ? undefined : verdict?.statement;
    if (statement && isPolicyGate(gate.name)) this.permits.add(signedIn(payload) as Signed, verdict?.runId);
    const sender = statement ? { ...senderOf(statement), verified: verifiedOf(statement.person) } : readSender(payload);
    this.#accept(gate, { ...sender, ...signal }, all === true);
  }

  #refusalOf(named: string | undefined, verdict: Verdict | undefined): string | undefined {
    const { leader } = this.#run.steering;
    if (leader) return `This run only follows workflow ${leader}.`;
    const missed = verdict && this.#overdueAt(verdict.receivedAt).find(({ name }) => name === (named ?? name));
    const lateness = missed && `It came after the deadline of gate ${missed.name}, ${missed.deadline ?? ''}.`;
    return refusalOf(named, this.#state) ?? lateness;
  }

  #accept(gate: WaitingGate, sender: Omit<Decision, 'accepted' | 'step' | 'message'>, all: boolean): void {
    const { name: step, approvers, approvedBy = [] } = gate;
    const { actor, reason, verified } = sender;
    const { journal } = this.#run;
    const by = describeSender({ actor: verified ? `${verified.name}, verified` : actor, reason });
    if (verified) approvedBy.push(verified);
    const missing = approvers ? approvers.count - approvedBy.length : 0;
    if (missing > 0) {
      const message = `The approval${by} was counted. Gate ${step} waits for ${missing} more.`;
      return journal.decide(APPROVAL_KEY, 'approval-counted', { accepted: true, step, message, missing, ...sender });
    }
    this.#state.opened.push(step);
    this.leave(step);
    if (all) this.#state.blanket = { actor, reason };
    const message = `Gate ${step}${all ? ', and every later one,' : ''} was approved${by}.`;
    journal.decide(APPROVAL_KEY, 'approved', { accepted: true, step, message, ...sender });
  }
}

/** A step that is not text, such as the number 2, must not pass for one that was left out. */
function stepIn(payload: unknown): string | undefined {
  const given = valueAt(payload, ['step']) ?? undefined;
  return given === undefined ? undefined : (typeof given === 'string' ? given : JSON.stringify(given)).slice(0, 80);
}

/** Why an approval is not that of a verified person at this gate, if so. */
function doubtAbout(gate: WaitingGate, { statement, why }: Partial<Verdict> = {}, all: boolean): string | undefined {
  if (!statement) return why ?? `Gate ${gate.name} takes only signed approvals. ${whereToApprove(gate)}`;
  return all ? `Gate ${gate.name} cannot be opened with all.` : objectionTo(statement, gate, thisWorkflow());
}
