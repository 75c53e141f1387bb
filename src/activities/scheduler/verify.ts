import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../kubernetes/api-error.js';
import { readLog } from '../../kubernetes/pod-log.js';
import { formatDuration } from '../../model/duration.js';
import { error, type Finding, Problem, warning } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import type { Direction } from '../../model/plan.js';
import type { ProfileWeights, Weights } from '../../model/scheduler.js';
import { count } from '../../model/wording.js';
import { canaryPod, lastErrors, logsBinding } from '../../scheduler/canary.js';
import { inspectSetup, minorOfImage } from '../../scheduler/index.js';
import { findSchedulerPods, readScheduler } from '../../scheduler/live/read.js';
import { readSetup } from '../../scheduler/live/setup.js';
import { faultsOf } from '../../scheduler/outside-upgrade.js';
import { schedulerContainer } from '../../scheduler/pod-setup.js';
import { asExpectation, sideOf } from '../../scheduler/upgrade.js';
import { make, remove } from '../rollout/made.js';
import { observeWatched } from '../rollout/observe.js';
import { type FencingToken, fenced, type OpenSession } from '../rollout/session.js';
import type { Context } from '../shared/context.js';

export interface Verification extends FencingToken {
  direction: Direction;
  expect?: Weights;
  patienceMs: number;
  /** In a pipeline's undo, going forward leads to this earlier version. */
  restoredTo?: string;
}

const POLL_MS = 500;
/** A binding is logged just after it is made. */
const LOG_DELAY_MS = 3000;

/** Every replica runs the weights, and binds a pod of each profile. Throws a `Problem` otherwise. */
export const verifyScheduler = fenced((session, task: Verification, context) =>
  new Verifier(context, session, task).verify(),
);

class Verifier {
  readonly #context: Context;
  readonly #session: OpenSession;
  readonly #task: Verification;
  readonly #forward: boolean;
  #deadline = 0;

  constructor(context: Context, session: OpenSession, task: Verification) {
    this.#context = context;
    this.#session = session;
    this.#task = task;
    this.#forward = task.direction === 'forward' && task.restoredTo === undefined;
  }

  async verify(): Promise<{ message: string; findings: Finding[] }> {
    const [first] = await this.#pods();
    if (!first?.spec)
      return { message: 'It has no pods.', findings: [warning('Unverified', 'The scheduler has no pods to verify.')] };
    const { profiles, version } = await this.#intended(first);
    const { replicas, logged, findings } = await this.#confirmWeights(profiles, version);
    this.#deadline = Date.now() + this.#task.patienceMs;
    const verified = findings.length === 0;
    for (const { name } of profiles)
      findings.push(...(await this.#confirmBinding(first, name, logged || this.#forward)));
    const weights = verified ? `${count(replicas, 'replica')} verified to run the weights, and ` : '';
    const fate = findings.some(({ code }) => code === 'Unschedulable') ? 'judged' : 'bound';
    return { message: `${weights}a canary pod ${fate} for ${profiles.map(({ name }) => name).join(', ')}.`, findings };
  }

  #pods(): Promise<Pod[]> {
    return findSchedulerPods(this.#context.api, this.#task.lock);
  }

  /** After a takeover, a rollback returns to another version than the plan started from. So the pods' own file counts. */
  async #intended({ spec = { containers: [] } }: Pod): Promise<{ profiles: ProfileWeights[]; version: string }> {
    const { from = '', to = '', profiles = [] } = this.#session.record.resolution.scheduler?.report ?? {};
    if (this.#forward) return { profiles: sideOf(profiles, 'after'), version: to };
    const { setup, container } = await readSetup(this.#context.api, this.#task.lock.namespace, spec);
    const version = minorOfImage(container.image ?? '') ?? this.#task.restoredTo ?? from;
    return { profiles: inspectSetup(setup, version).profiles, version };
  }

  async #confirmWeights(
    profiles: ProfileWeights[],
    version: string,
  ): Promise<{ replicas: number; logged: boolean; findings: Finding[] }> {
    const expected = { ...asExpectation(profiles), ...(this.#forward && this.#task.expect) };
    for (this.#deadline = Date.now() + this.#task.patienceMs; ; await this.#pause("to read each replica's weights")) {
      const pods = await this.#pods();
      const readings = await Promise.all(pods.map((pod) => readScheduler(this.#context.api, pod, { version })));
      const faults = faultsOf(readings, expected);
      // Only the new pods were made readable.
      if (faults.every(({ code }) => code === 'Unverified' && !this.#forward))
        return {
          replicas: pods.length,
          logged: readings.every(({ source }) => source === 'log'),
          findings: faults.map((fault) => ({ ...fault, severity: 'warning' })),
        };
      if (faults.some(({ code }) => code === 'WeightMismatch') || Date.now() > this.#deadline)
        throw new Problem(...faults.slice(0, 10));
    }
  }

  /** Another scheduler may serve the same name, so with `proven` one of these replicas must have logged the binding. */
  async #confirmBinding({ spec = { containers: [] } }: Pod, profile: string, proven: boolean): Promise<Finding[]> {
    const { fence } = this.#session;
    const { lock, step } = this.#task;
    const wanted = canaryPod(spec, lock.namespace, profile, `${lock.id}/${lock.epoch}/${step}`);
    const made = { kind: 'Pod', name: wanted.metadata.name } as const;
    for (
      let boundAt: number | undefined;
      ;
      await this.#pause(`for the scheduler to bind a canary pod for ${profile}`)
    ) {
      const canary = await fence.live.get<Pod>('Pod', made.name);
      if (!canary) {
        await make(fence, wanted);
        continue;
      }
      const bound = Boolean(canary.spec?.nodeName);
      if (bound && (!proven || logsBinding((await this.#logsSince(canary)).join('\n'), made.name))) break;
      if (Date.now() > this.#deadline) {
        const finding = await this.#explain(canary, profile);
        await remove(fence, made);
        // It gave a reason, so it is at work. A profile with no room is no fault of the rollback.
        const noRoom = canary.status?.conditions?.some(
          ({ reason, message = '' }) => reason === 'Unschedulable' && message.includes('nodes are available'),
        );
        if (this.#forward || !noRoom) throw new Problem(finding);
        return [{ ...finding, code: 'Unschedulable', severity: 'warning' }];
      }
      boundAt = bound ? (boundAt ?? Date.now()) : undefined;
      if (boundAt !== undefined && Date.now() - boundAt > LOG_DELAY_MS) await remove(fence, made);
    }
    await remove(fence, made);
    return [];
  }

  async #logsSince({ metadata }: Pod): Promise<string[]> {
    const read = (pod: Pod): Promise<string> =>
      readLog(this.#context.api, pod, {
        container: schedulerContainer(pod.spec ?? { containers: [] }).name,
        // A node's clock may trail the API server's.
        sinceTime: new Date(Date.parse(metadata.creationTimestamp ?? '') - 30_000).toISOString(),
        limitBytes: 16 * 1024 * 1024,
      }).catch((thrown: unknown) => {
        if (thrown instanceof ApiError) return '';
        throw thrown;
      });
    return Promise.all((await this.#pods()).map(read));
  }

  async #explain(canary: Pod, profile: string): Promise<Finding> {
    const verdict = canary.status?.conditions?.find(({ type }) => type === 'PodScheduled')?.message;
    const state = canary.spec?.nodeName
      ? 'It was bound, but none of the replicas logged that: another scheduler serves the same name.'
      : (verdict ?? 'No scheduler has looked at it.');
    return error(
      'BindsNothing',
      `The ${this.#forward ? 'new' : 'restored'} scheduler is ready, but did not bind a canary pod for profile ${profile} in ${formatDuration(this.#task.patienceMs)}.`,
      "Check its account's permissions, its leader lock, its extenders, and its file with rollward scheduler inspect.",
      [state, ...new Set((await this.#logsSince(canary)).flatMap(lastErrors))],
    );
  }

  /** Also notices a lost lock, or another writer's template. */
  async #pause(what: string): Promise<void> {
    this.#context.report({ message: `Waiting ${what}.` });
    await observeWatched(this.#session, this.#task.direction);
    await sleep(POLL_MS, undefined, { signal: this.#context.signal });
  }
}
