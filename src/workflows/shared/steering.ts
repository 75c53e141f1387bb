import {
  CancellationScope,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  setHandler,
} from '@temporalio/workflow';
import { error, type Finding } from '../../model/findings.js';
import type { SignalName } from '../../model/workflow-contract.js';
import type { Journal } from './journal.js';
import { abortsAnyMove } from './patches.js';
import { describeSender, readSender } from './sender.js';
import type { Signers } from './signers.js';
import { isVerdict, Stop } from './stops.js';

/** Owns what people have asked of the run with `pause`, `resume` and `abort`. The handlers only take note. */
export class Steering {
  readonly #journal: Journal;
  readonly #signers: Signers;
  #paused: boolean;
  /** Who asked for the abort, as in " by on-call (wrong build)". */
  #abortedBy: string | undefined;
  readonly #abortPayloads: unknown[] = [];
  /** The work that an abort would cancel. */
  readonly #abortable = new Set<CancellationScope>();
  #alarm: Stop | undefined;
  #closedBecause: string | undefined;
  #leader: string | undefined;
  /** One entry for each activity that has failed on a bug, and waits for a resume. */
  readonly #bugs = new Set<Finding[]>();

  /** Signals that are already waiting are handled in here, so they act on the state that was carried over. */
  constructor(journal: Journal, signers: Signers, paused = false) {
    this.#journal = journal;
    this.#signers = signers;
    this.#paused = paused;
    this.#on('pause', (by) => {
      this.#paused = true;
      journal.record('signal', `Pause requested${by}.`);
    });
    this.#on('resume', (by) => {
      const isStill = this.#paused || this.isHeldByBug;
      journal.record('signal', isStill ? `Resumed${by}.` : `Resume requested${by}, but the rollout is not paused.`);
      this.#paused = false;
      this.#bugs.clear();
    });
    this.#on('abort', (by, payload) => {
      this.#abortPayloads.push(payload);
      this.#abort(by);
    });
    CancellationScope.current().cancelRequested.catch(() => {
      this.#abort(' by cancelling the workflow');
    });
  }

  get paused(): boolean {
    return this.#paused;
  }

  get aborted(): boolean {
    return this.#abortedBy !== undefined;
  }

  /** What each `abort` signal carried, oldest first. */
  get abortPayloads(): readonly unknown[] {
    return this.#abortPayloads;
  }

  /** The run has been aborted, or a check or a gate's deadline has raised the alarm. */
  get stopped(): boolean {
    return this.aborted || this.#alarm !== undefined;
  }

  /** As `stopped`, but an inconclusive check does not count. */
  get failed(): boolean {
    return this.aborted || (this.#alarm !== undefined && this.#alarm.kind !== 'Inconclusive');
  }

  get steerable(): boolean {
    return this.#closedBecause === undefined;
  }

  /** The workflow with the same request that this run only follows. */
  get leader(): string | undefined {
    return this.#leader;
  }

  get isHeldByBug(): boolean {
    return this.#bugs.size > 0;
  }

  /** Pauses the run after a failure, so that it goes on at the next `resume`. */
  hold(): void {
    this.#paused = true;
  }

  /** From here on a signal comes too late, for the reason given. The first reason stands until `reopen`. */
  close(because: string): void {
    this.#closedBecause ??= because;
  }

  reopen(): void {
    this.#closedBecause = undefined;
  }

  /** Passes `pause` and `resume` on to that workflow, until it is called with none. */
  follow(leader: string | undefined): void {
    this.#leader = leader;
  }

  /** For work that runs beside the main function. A failure outranks an inconclusive check. */
  raise(alarm: Stop): void {
    if (!this.#alarm || this.#alarm.kind === 'Inconclusive') this.#alarm = alarm;
  }

  /** Throws the abort, or else the alarm. An alarm is thrown only once. */
  throwIfStopped(): void {
    const alarm = this.#alarm;
    this.#alarm = undefined;
    if (this.aborted) throw this.abortion();
    if (alarm) throw alarm;
  }

  /** "Aborted by on-call (wrong build)" */
  describeAbort(): string {
    return `Aborted${this.#abortedBy ?? ''}`;
  }

  abortion(): Stop {
    return new Stop('Aborted', [error('Aborted', `${this.describeAbort()}.`)]);
  }

  /** Runs `work`, and throws if an abort cancels it. It waits on no condition, and so changes no order of commands. */
  async untilAborted<T>(work: () => Promise<T>): Promise<T> {
    if (this.aborted && abortsAnyMove()) throw this.abortion();
    const scope = new CancellationScope();
    this.#abortable.add(scope);
    try {
      return await scope.run(work);
    } catch (thrown) {
      throw scope.consideredCancelled && !isVerdict(thrown) ? this.abortion() : thrown;
    } finally {
      this.#abortable.delete(scope);
    }
  }

  /** Returns at the next `resume`, or throws at an abort. A bug says nothing of the release, so it is no reason to go back. */
  async holdForBug(findings: Finding[]): Promise<void> {
    const isAbandoned = (): boolean => this.aborted && this.steerable;
    this.#bugs.add(findings);
    this.#journal.find(...findings);
    this.#journal.showHold(`Held by a fault in Rollward, for resume${this.steerable ? ' or abort' : ''}.`);
    try {
      await condition(() => !this.#bugs.has(findings) || isAbandoned());
    } finally {
      this.#bugs.delete(findings);
      if (!this.isHeldByBug) this.#journal.showHold();
      this.#journal.forgiveErrors(({ message }) => findings.some((finding) => finding.message === message));
    }
    if (isAbandoned()) throw this.abortion();
  }

  #abort(by: string): void {
    this.#abortedBy ??= by;
    if (this.#abortable.size > 0 && abortsAnyMove()) for (const scope of this.#abortable) scope.cancel();
  }

  #on(name: SignalName, act: (by: string, payload: unknown) => void): void {
    setHandler(defineSignal<[unknown]>(name), (payload) => {
      this.#signers.hear(name, payload);
      const by = describeSender(readSender(payload));
      const tooLate = (because: string): void => {
        this.#journal.record('signal', `The ${name}${by} came too late: ${because}.`);
      };
      if (name === 'resume' && this.isHeldByBug) act(by, payload);
      else if (this.#closedBecause) tooLate(this.#closedBecause);
      else if (!this.#leader || name === 'abort') act(by, payload);
      else
        getExternalWorkflowHandle(this.#leader)
          .signal(name, payload)
          .catch(() => tooLate('the rollout has ended'));
    });
  }
}
