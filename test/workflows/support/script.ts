import { EventEmitter, once } from 'node:events';
import { healthyCluster, type Workload } from './healthy-cluster.js';

export interface Call {
  /**
   * The activity's name, and what tells its calls apart: "runHook pre", "advance forward 2/1" (old/new), "release
   * finish". In a pipeline's child the stage comes first: "web: begin", "web@eu: begin", "undo web: begin".
   */
  label: string;
  /** The same for each attempt. */
  id: string;
  name: string;
  task: any;
  workflowId: string;
  attempt: number;
  cancellation: AbortSignal;
}

/** Gives an activity's result, or throws as its real code would. `usual` gives the healthy cluster's answer. */
export type Answer = (call: Call, usual: () => any) => unknown;

/** The first words of a label, or an expression for the whole of it. */
export type Pattern = string | RegExp;

const DETAILS: Record<string, (task: any) => string> = {
  advance: ({ direction, goal: { step, until, verifyForMs } }) =>
    `${direction} ${step ? `${step.old}/${step.new}` : verifyForMs ? 'verified' : until}`,
  runHook: ({ phase }) => phase,
  measure: ({ check }) => check.name,
  moveTraffic: ({ move }) => move,
  release: ({ ending }) => ending,
  setCourse: ({ direction }) => direction,
  verifyScheduler: ({ direction }) => direction,
  applyObject: ({ object }) => object.metadata.name,
  applyStep: ({ step }) => step.label ?? step.action,
  closeRevision: ({ status }) => status,
  runJob: ({ object }) => object.metadata.name,
};

export function labelOf(name: string, task: unknown, workflowId: string) {
  const [, stage, cluster, , undo] = workflowId.split('/');
  const child = stage && `${undo ? 'undo ' : ''}${stage}${cluster === 'default' ? '' : `@${cluster}`}:`;
  return [child, name, DETAILS[name]?.(task)].filter(Boolean).join(' ');
}

const matches = (pattern: Pattern, { label }: Call) =>
  typeof pattern === 'string' ? `${label} `.startsWith(`${pattern} `) : pattern.test(label);

function untilAborted(signal: AbortSignal) {
  return signal.aborted ? Promise.resolve() : once(signal, 'abort');
}

/** One test's stand-in for the activities. It answers as a healthy cluster would, except where the test says. */
export class Script {
  /** In the order in which they began. An activity that Temporal has tried again is here once. */
  readonly calls: Call[] = [];
  /** By workflow id. */
  readonly workloads = new Map<string, Workload>();
  readonly #usual = healthyCluster(this.workloads);
  readonly #rules: { applies: (call: Call) => boolean; answer: Answer; times: number }[] = [];
  readonly #news = new EventEmitter().setMaxListeners(0);
  readonly #slowToStop = new Set<Call>();
  readonly #closed = new AbortController();
  #running = 0;

  /** Answers the next calls that match. Rules that match the same call take their turns in the order given. */
  on(pattern: Pattern, answer: Answer, times = Infinity) {
    this.#rules.push({ applies: (call) => matches(pattern, call), answer, times });
  }

  /** Gives each of the next calls that match one of these, over the usual answer's fields. */
  answer(pattern: Pattern, ...results: object[]) {
    for (const result of results) this.on(pattern, (_, usual) => ({ ...usual(), ...result }), 1);
  }

  /** Throws in the next attempts that match. The worker's own code decides what Temporal is told of the error. */
  fail(pattern: Pattern, thrown: Error, times = 1) {
    this.on(pattern, () => Promise.reject(thrown), times);
  }

  /** Keeps the next call that matches waiting. A cancellation ends it, unless it is `slowToStop`. */
  hold(pattern: Pattern, { slowToStop = false } = {}) {
    let held: Call | undefined;
    let settle!: (answer: Answer) => void;
    const settled = new Promise<Answer>((resolve) => (settle = resolve));
    const wait: Answer = async (call, usual) => {
      held = call;
      if (slowToStop) this.#slowToStop.add(call);
      return (await settled)(call, usual);
    };
    this.on(pattern, wait, 1);
    // A workflow's first activity has two seconds for each heartbeat, and may be tried again on a busy machine.
    const again = { applies: ({ id }: Call) => id === held?.id, answer: wait, times: Infinity };
    this.#rules.unshift(again);
    void settled.then(() => (again.times = 0));
    const reached = () => this.#until(pattern, () => held);
    return {
      reached,
      cancelled: async () => untilAborted((await reached()).cancellation),
      /** Without an answer, it gives the usual one. */
      release: (answer?: object) => settle((_, usual) => answer ?? usual()),
      fail: (thrown: Error) => settle(() => Promise.reject(thrown)),
    };
  }

  find(pattern: Pattern) {
    return this.calls.filter((call) => matches(pattern, call));
  }

  /** The labels of the calls that match any of these, in order. */
  order(...patterns: Pattern[]) {
    return this.calls.filter((call) => patterns.some((pattern) => matches(pattern, call))).map(({ label }) => label);
  }

  /** Waits for the `count`th call that matches to begin. */
  reached(pattern: Pattern, count = 1) {
    return this.#until(pattern, () => this.find(pattern)[count - 1]);
  }

  /** For the harness: a wait for a call fails once no workflow is left that could make it. */
  follow(workflow: Promise<unknown>) {
    this.#running++;
    const ended = () => {
      this.#running--;
      this.#news.emit('news');
    };
    workflow.then(ended, ended);
  }

  /** For the harness: one attempt of an activity. */
  async perform(call: Call) {
    if (!this.calls.some(({ id }) => id === call.id)) this.calls.push(call);
    const usual = () => {
      const answer = this.#usual[call.name];
      if (!answer) throw new Error(`The healthy cluster has no answer for ${call.name}.`);
      return answer(call, () => undefined);
    };
    const rule = this.#rules.find(({ applies, times }) => times > 0 && applies(call));
    if (rule) rule.times--;
    const answering = rule ? rule.answer(call, usual) : usual();
    this.#news.emit('news');
    const stop = this.#slowToStop.has(call) ? this.#closed.signal : call.cancellation;
    return Promise.race([answering, untilAborted(stop).then(() => stop.throwIfAborted())]);
  }

  /** For the harness: a call that a failed test has left waiting would keep the worker from stopping. */
  close() {
    this.#closed.abort();
  }

  async #until(pattern: Pattern, probe: () => Call | undefined) {
    for (; ; await once(this.#news, 'news')) {
      const call = probe();
      if (call) return call;
      if (this.#running === 0) throw new Error(`Every workflow has ended without a call of ${String(pattern)}.`);
    }
  }
}
