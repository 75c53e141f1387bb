// The parts that a rollout is made of. `assemble.ts` builds them for a workflow, and `recover/` for the command.
import type { Ending } from '../../activities/index.js';
import type { HookPhase } from '../../model/hooks.js';
import type { Direction } from '../../model/plan.js';
import type { OutcomeOf, RemoteName, TaskOf } from '../shared/calls.js';
import type { INTERRUPTED } from '../shared/interrupt.js';
import type { Journal } from '../shared/journal.js';
import type { Conclusion } from '../shared/run.js';
import type { Stop } from '../shared/stops.js';

export interface Rollout {
  journal: Output;
  lock: Lock;
  steps: Steps;
  pods: Pods;
  hooks: Hooks;
  checks: Checks;
  hold: Hold;
  extensions: Extensions;
}

export type Output = Pick<Journal, 'doing' | 'record' | 'find'>;

/** Calls an activity under the lock. Each call has the next fencing token, which shuts out the calls before it. */
export type FencedCall = <N extends RemoteName>(
  name: N,
  summary: string,
  task: Omit<TaskOf<N>, 'lock' | 'step'>,
) => Promise<OutcomeOf<N>>;

export interface Lock {
  readonly canRollBack: boolean;
  readonly call: FencedCall;
  /** From here on, a pause or an abort comes too late. */
  commitToRollback(): void;
  /** Gives back what was borrowed, and deletes the lock. If that fails, it returns a conclusion that says so. */
  release(ending: Ending, conclusion: Conclusion): Promise<Conclusion>;
}

/** The input's `steps`, and a router's moves. */
export interface Steps {
  /** The steps that come before any pod changes, such as an approval to begin. */
  runUpToFirstPods(): Promise<void>;
  runRest(): Promise<void>;
}

export interface Pods {
  /** Neither this rollout nor one that it took over has begun to bring a version in. */
  readonly areUntouched: boolean;
  /** Makes the new version's controller exist. */
  bringInNewVersion(): Promise<void>;
  /** Scales, one step at a time, until every pod is new and ready. */
  rollRest(): Promise<void>;
  /** Returns when the pods are as planned, and scales again if someone has resized the workload. */
  readonly confirm: () => Promise<void>;
  /** Waits until the oldest new pod has run for `verifyFor`. */
  verify(): Promise<void>;
  rollBack(cause: Stop): Promise<void>;
  /** "web-2 has 3 ready pods", and then what an extension has verified. */
  describe(verified: string | undefined): string;
}

export interface Hooks {
  isPending(phase: HookPhase): boolean;
  /** Does nothing unless the hook is pending. */
  run(phase: HookPhase): Promise<void>;
}

/** The background checks. */
export interface Checks {
  startBackground(): void;
  /** Every check has said something, and none is in doubt. */
  areConclusive(): boolean;
  /** Why no scaling should begin, if a check's latest measurement was inconclusive. */
  doubt(): string | undefined;
  awaitConclusive(): Promise<void>;
  needLastMeasurement(): boolean;
  measureOnceMore(): Promise<void>;
  /** Stops measuring. It throws if a check or an abort has stopped the rollout at the last moment. */
  endOrThrow(): void;
}

export interface Hold {
  isOn(): boolean;
  /** Returns false if the rollout has to go back. The checks stop in either case, unless one is only in doubt. */
  begin(stop: Stop): boolean;
  untilResumed(): Promise<void>;
}

/** Where people may step in on the way forward. */
export interface Pauses {
  /** Returns when the rollout may move: it waits out a pause, and throws an abort or a check's failure. */
  checkpoint(): Promise<void>;
  /** Cancels `work` at a pause, an abort or a check's failure. A checkpoint then says which it was. */
  interruptibly<T>(work: () => Promise<T>): Promise<T | typeof INTERRUPTED>;
  delay(milliseconds: number, why: string): Promise<void>;
}

/** What another workflow adds to the rollout that it makes. Each method runs under the lock, and may be repeated. */
export interface Extensions {
  /** Before the new version is brought in. */
  prepare(): Promise<void>;
  /** When the pods of a direction are ready. It throws if they do not work, and else says what it found. */
  verify(direction: Direction): Promise<string | undefined>;
  /** When no more pods will move, and only `verifyFor` is left. */
  onVerifying(): Promise<void>;
  beforeRollback(cause: Stop): Promise<void>;
}
