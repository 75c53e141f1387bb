/**
 * The package's one export.
 *
 *     const rollward = await Rollward.connect();
 *     const run = await rollward.rollout({ target: 'deployment/web', image: 'web:v2' });
 *     const { outcome, findings } = await run.result();
 *     await rollward.close();
 */
import type { Client } from '@temporalio/client';
import type { Filter, Selection } from '../audit/filter.js';
import { type OpenFilter, WAITING_NAMES } from '../audit/open-runs.js';
import { readRequest } from '../manifests/read-request.js';
import { readReleaseStage } from '../manifests/release-request.js';
import type { AuditRecord } from '../model/audit.js';
import { type Finding, invalidInput } from '../model/findings.js';
import { isObject, omit } from '../model/json.js';
import type { OpenRun } from '../model/open-run.js';
import type { Result, Status } from '../model/result.js';
import { parseSchedulerRequest } from '../model/scheduler-request.js';
import { DEFAULT_CLUSTER, type Sender } from '../model/workflow-contract.js';
import { checkCorrection } from '../pipeline/correction.js';
import { readPipeline } from '../pipeline/read.js';
import { connect, keysOf } from '../temporal/connection.js';
import { awaitResult } from '../temporal/runs.js';
import { findRun } from './find.js';
import type { PipelineInput, ReleaseInput, RolloutInput, SchedulerUpgradeInput } from './inputs.js';
import { checkRetention, listRecords } from './list.js';
import { type OpenListing, readOpenListing } from './open.js';
import { checkListing, resolveFilter } from './shared/filter.js';
import { RunReader } from './shared/run-reader.js';
import { pipelineWork, releaseWork, rolloutWork, schedulerUpgradeWork, type Work } from './shared/work.js';
import { launch } from './start.js';
import { signalRun } from './steer.js';

export { type Finding, Problem } from '../model/findings.js';
export type {
  AuditRecord,
  OpenListing,
  OpenRun,
  PipelineInput,
  ReleaseInput,
  Result,
  RolloutInput,
  SchedulerUpgradeInput,
  Status,
};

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

export interface FindOptions {
  /** Where a TARGET is looked for. Left out, it is `default` for a workload, and any namespace for a pipeline. */
  namespace?: string;
}

/** The filters of `rollward history`. All that are given must hold. `outcomes: ['running']` keeps the open runs. */
export interface ListFilter extends Omit<Filter, 'object' | 'labels' | 'since' | 'until'> {
  labels?: Record<string, string>;
  /** Bounds on the start, both included. */
  since?: Date;
  until?: Date;
  /** Only the newest so many. */
  limit?: number;
}

export interface Listing extends Selection {
  /** A warning if the period reaches back further than Temporal's retention. */
  findings: Finding[];
}

export interface OpenRunsFilter extends OpenFilter {
  /** Also the stages that need nobody. */
  children?: boolean;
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
  /** Absent if neither the options nor the environment name one. */
  readonly #namedCluster: string | undefined;
  readonly #cluster: string;

  private constructor(client: Client, cluster: string | undefined) {
    this.#client = client;
    this.#namedCluster = cluster;
    this.#cluster = cluster ?? DEFAULT_CLUSTER;
  }

  static async connect(options: ConnectOptions = {}): Promise<Rollward> {
    return new Rollward(await connect(options), options.cluster ?? process.env.ROLLWARD_CLUSTER);
  }

  async rollout(input: RolloutInput, options: StartOptions = {}): Promise<Run> {
    return this.#start(rolloutWork(input, readRequest(input).request), options);
  }

  async schedulerUpgrade(input: SchedulerUpgradeInput, options: StartOptions = {}): Promise<Run> {
    return this.#start(schedulerUpgradeWork(input, parseSchedulerRequest(input)), options);
  }

  async pipeline(input: PipelineInput, options: StartOptions = {}): Promise<Run> {
    const pipeline = readPipeline(input, this.#cluster, undefined, keysOf(this.#client).encrypts);
    return this.#start(pipelineWork(input, pipeline), options);
  }

  /** With `manifests`, which travel through Temporal, or with `toRevision`. `rollward deploy` keeps them out of it. */
  async release(input: ReleaseInput, options: StartOptions = {}): Promise<Run> {
    return this.#start(releaseWork(input, readReleaseStage(input, keysOf(this.#client).encrypts).request), options);
  }

  /** The run that a command's REF means: a TARGET such as `deployment/web`, a workflow id or a run id. */
  async find(ref: string, { namespace }: FindOptions = {}): Promise<Run> {
    const found = await findRun(this.#client, ref, { cluster: this.#cluster, namespace });
    return runOf(new RunReader(this.#client, found));
  }

  /** The audit records that `rollward history` selects, newest first. It needs no worker. */
  async list({ limit, ...given }: ListFilter = {}): Promise<Listing> {
    const [since, until] = [given.since?.getTime(), given.until?.getTime()];
    const labels = Object.entries(given.labels ?? {});
    const filter = resolveFilter({ ...given, cluster: given.cluster ?? this.#namedCluster, labels, since, until });
    checkListing(filter, limit);
    const earliest = since ?? until;
    const findings = earliest === undefined ? [] : await checkRetention(this.#client, earliest);
    return { ...(await listRecords(this.#client, filter, limit)), findings };
  }

  /** What `rollward list` shows: the open runs, with those that need a person first. It needs no worker. */
  async open(filter: OpenRunsFilter = {}): Promise<OpenListing> {
    if (filter.waiting !== undefined && !WAITING_NAMES.includes(filter.waiting))
      throw invalidInput(`waiting: "${filter.waiting}" is not valid.`, `Use ${WAITING_NAMES.join(', ')}.`);
    return readOpenListing(this.#client, { ...filter, cluster: filter.cluster ?? this.#namedCluster });
  }

  close(): Promise<void> {
    return this.#client.connection.close();
  }

  async #start(work: Work, { id }: StartOptions): Promise<Run> {
    const { workflowId, runId } = await launch(this.#client, { ...work, cluster: this.#cluster, id });
    const run = runOf(new RunReader(this.#client, { workflowId, runId }));
    // `awaitResult` finds the workflow even after retention has deleted its first run. A run that was terminated has
    // no result of its own, and the status says so in its place.
    const recorded = (): Promise<Result | undefined> => awaitResult(this.#client, { workflowId, firstRunId: runId });
    return { ...run, result: async () => (await recorded()) ?? run.status() };
  }
}

function runOf(reader: RunReader): Run {
  return {
    id: reader.ref.workflowId,
    result: () => reader.result(),
    status: () => reader.read(),
    signal: async (name, payload) => {
      if (payload && 'with' in payload && isObject(payload.with))
        checkCorrection(payload.with, keysOf(reader.client).encrypts);
      await signalRun(reader, name, payload ?? {}, omit(payload, 'actor', 'reason'));
    },
  };
}
