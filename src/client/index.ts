/**
 * The package's one export.
 *
 *     const rollward = await Rollward.connect();
 *     const run = await rollward.rollout({ target: 'deployment/web', image: 'web:v2' });
 *     const { outcome, findings } = await run.result();
 *     await rollward.close();
 */
import type { Client } from '@temporalio/client';
import { awaitResult } from '../temporal/await-result.js';
import { defaultActor } from './shared/actor.js';
import { launch, type Work } from './start.js';
import { RunReader } from './shared/run-reader.js';
import { signalRun } from '../cli/commands/steer.js';
import { connect, keysOf } from '../temporal/connection.js';
import { readRequest } from '../manifests/read-request.js';
import { isObject, omit } from '../model/json.js';
import type { Result, Status } from '../model/result.js';
import { parseSchedulerRequest } from '../model/scheduler-request.js';
import { formatTarget } from '../model/target.js';
import { DEFAULT_CLUSTER, type Sender } from '../model/workflow-contract.js';
import { checkCorrection } from '../pipeline/correction.js';
import { readPipeline } from '../pipeline/read.js';
import type { PipelineInput, RolloutInput, SchedulerUpgradeInput } from './inputs.js';

export { type Finding, Problem } from '../model/findings.js';
export type { PipelineInput, Result, RolloutInput, SchedulerUpgradeInput, Status };

/** Left out, each is taken from the environment, as by the `rollward` command. */
export interface ConnectOptions {
  cluster?: string;
  address?: string;
  temporalNamespace?: string;
  profile?: string;
  /** The keys that encrypt what Temporal stores. */
  keyFile?: string;
}

export interface StartOptions {
  /** The workflow id, and an idempotency key. */
  id?: string;
}

export interface Signals {
  pause: Sender;
  resume: Sender;
  abort: Sender;
  approve: Sender & { step?: string; all?: boolean };
  retry: Sender & { stage: string; with?: object };
  skip: Sender & { stage: string };
}

export interface Run {
  readonly id: string;
  /** Waits for the end. It resolves for every outcome, bad ones too. */
  result(): Promise<Result>;
  status(): Promise<Status>;
  /** Resolves when Temporal has the signal. The status then shows what became of it. */
  signal<Name extends keyof Signals>(name: Name, payload?: Signals[Name]): Promise<void>;
}

/** Bad input, and a Temporal server or a worker that is not there, reject with a `Problem`. */
export class Rollward {
  readonly #client: Client;
  readonly #cluster: string;

  private constructor(client: Client, cluster: string) {
    this.#client = client;
    this.#cluster = cluster;
  }

  static async connect(options: ConnectOptions = {}): Promise<Rollward> {
    const cluster = options.cluster ?? process.env.ROLLWARD_CLUSTER ?? DEFAULT_CLUSTER;
    return new Rollward(await connect(options), cluster);
  }

  async rollout(input: RolloutInput, options: StartOptions = {}): Promise<Run> {
    const { namespace, target, digest } = readRequest(input).request;
    return this.#start({ type: 'rollout', input, namespace, target: formatTarget(target), digest }, options);
  }

  async schedulerUpgrade(input: SchedulerUpgradeInput, options: StartOptions = {}): Promise<Run> {
    const { namespace, target, digest } = parseSchedulerRequest(input);
    return this.#start(
      { type: 'schedulerUpgrade', input, namespace, target: target ? formatTarget(target) : null, digest },
      options,
    );
  }

  async pipeline(input: PipelineInput, options: StartOptions = {}): Promise<Run> {
    const { name, digest } = readPipeline(input, this.#cluster, undefined, keysOf(this.#client).encrypts);
    return this.#start(
      { type: 'pipeline', input, namespace: input.namespace ?? null, target: `pipeline/${name}`, digest },
      options,
    );
  }

  close(): Promise<void> {
    return this.#client.connection.close();
  }

  async #start(work: Omit<Work, 'title'>, { id }: StartOptions): Promise<Run> {
    const client = this.#client;
    const input = { actor: defaultActor(), ...work.input };
    const ref = await launch(client, {
      ...work,
      input,
      title: work.target ?? 'a scheduler',
      cluster: this.#cluster,
      id,
    });
    const reader = new RunReader(client, ref);
    return {
      id: ref.workflowId,
      // A run that was ended from outside has no result, and the reader says so in its place.
      result: async () =>
        (await awaitResult(client, { workflowId: ref.workflowId, firstRunId: ref.runId })) ?? reader.read(),
      status: () => reader.read(),
      signal: async (name, payload) => {
        if (payload && 'with' in payload && isObject(payload.with))
          checkCorrection(payload.with, keysOf(client).encrypts);
        await signalRun(client, reader, name, payload ?? {}, omit(payload, 'actor', 'reason'));
      },
    };
  }
}
