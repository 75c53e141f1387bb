import { ApplicationFailure } from '@temporalio/activity';
import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError } from '../../kubernetes/api-error.js';
import { identify } from '../../kubernetes/identify.js';
import { type ClusterIdentity, mismatchOf, WRONG_CLUSTER } from '../../model/cluster-identity.js';
import type { Finding } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';

/** Temporal serves pollers in turn, and a worker has several, so a right one may be this many attempts away. */
const PROMPT_RETRIES = 25;

export class WrongCluster extends Error {
  override readonly name = 'WrongCluster';
  readonly finding: Finding;

  constructor(finding: Finding) {
    super(finding.message);
    this.finding = finding;
  }

  /** It is retried, so that a right worker gets its turn. */
  toFailure(attempt: number): ApplicationFailure {
    const nextRetryDelay = attempt <= PROMPT_RETRIES ? '10ms' : undefined;
    return ApplicationFailure.create({
      type: WRONG_CLUSTER,
      message: this.message,
      details: [[this.finding]],
      nextRetryDelay,
    });
  }
}

/** A worker keeps its address, but the address may come to lead to another cluster. */
const TRUST_MS = 30_000;

/** Keeps a worker from work that began on another cluster. */
export class ClusterGuard {
  readonly #worker: string;
  readonly #namespaces: string[];
  readonly #trusted = new Set<string>();

  constructor(worker: string, namespaces: string[] = []) {
    this.#worker = worker;
    this.#namespaces = namespaces;
  }

  run<Outcome extends object>(
    api: KubeApi,
    task: unknown,
    began: ClusterIdentity | undefined,
    work: () => Promise<Outcome>,
  ): Promise<Outcome> {
    return began ? this.#continue(api, began, work) : this.#begin(api, task, work);
  }

  /** For a workflow's first activity on this cluster. The reads run beside it, and so cost no time. */
  async #begin<Outcome extends object>(
    api: KubeApi,
    task: unknown,
    work: () => Promise<Outcome>,
  ): Promise<Outcome & { clusterIdentity: ClusterIdentity }> {
    const reading = identify(api, namespaceOf(task) ?? this.#namespaces[0] ?? 'default');
    // If both fail, the work's error is the one to report.
    reading.catch(() => undefined);
    const outcome = await work();
    const clusterIdentity = await reading;
    this.#trust(clusterIdentity);
    return { ...outcome, clusterIdentity };
  }

  async #continue<Outcome>(api: KubeApi, began: ClusterIdentity, work: () => Promise<Outcome>): Promise<Outcome> {
    if (!this.#trusted.has(keyOf(began))) await this.#confirm(api, began);
    try {
      return await work();
    } catch (thrown) {
      if (api.signal?.aborted) throw thrown;
      this.#trusted.delete(keyOf(began));
      // A lock or a workload that has vanished is also what another cluster looks like.
      if (!(thrown instanceof ApiError && thrown.isTransient)) await this.#confirm(api, began);
      throw thrown;
    }
  }

  async #confirm(api: KubeApi, began: ClusterIdentity): Promise<void> {
    const mismatch = mismatchOf(began, await identify(api, began.namespace), this.#worker);
    if (mismatch) throw new WrongCluster(mismatch);
    this.#trust(began);
  }

  #trust(identity: ClusterIdentity): void {
    const key = keyOf(identity);
    if (this.#trusted.has(key)) return;
    this.#trusted.add(key);
    setTimeout(() => this.#trusted.delete(key), TRUST_MS).unref();
  }
}

function keyOf({ systemUid, namespaceUid, flowUid }: ClusterIdentity): string {
  return [systemUid, namespaceUid, flowUid].join();
}

/** A namespace that the task acts in, and in which the worker therefore has rights. */
function namespaceOf(task: unknown): string | undefined {
  const stages = valueAt(task, ['stages']);
  const places = Array.isArray(stages)
    ? stages.map((stage) => valueAt(stage, ['input']))
    : [task, ...['lock', 'request', 'stage', 'release'].map((field) => valueAt(task, [field]))];
  return places.map((place) => valueAt(place, ['namespace'])).find((name) => typeof name === 'string');
}
