import { setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { listOpen } from '../client/open.js';
import type { OpenRun } from '../model/open-run.js';
import { OUTCOMES, type Outcome, WAITS } from '../model/outcomes.js';
import { messageOf } from '../model/wording.js';
import { clusterOf, WORKFLOW_TYPES, type WorkflowType } from '../model/workflow-contract.js';
import { type Health, OK } from './health.js';
import { shared } from './sharing.js';

/** From a rollout of one pod to a week at a gate. */
const BUCKETS = [1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14_400, 86_400, 604_800];
/** No worker sees these happen. */
const FROM_OUTSIDE: Outcome[] = ['terminated', 'timed-out'];
/** Half of Prometheus's default timeout. A count that takes longer goes on, and serves the next scrape. */
const SCRAPE_PATIENCE_MS = 5000;
const LONGEST_STALE_MS = 120_000;

/** Every label has a fixed set of values. Namespaces and targets are the user's to choose, so they are in the log. */
export class Metrics {
  readonly #registry = new Registry();
  readonly contentType = this.#registry.contentType;

  readonly #ended = new Counter({
    name: 'rollward_workflows_total',
    help: 'Workflows that ended on this worker, without dry runs.',
    labelNames: ['type', 'outcome'],
    registers: [this.#registry],
  });
  readonly #durations = new Histogram({
    name: 'rollward_workflow_duration_seconds',
    help: 'Time from start to outcome, waits included, of workflows that ended on this worker.',
    labelNames: ['type', 'outcome'],
    buckets: BUCKETS,
    registers: [this.#registry],
  });
  readonly #waiting = new Gauge({
    name: 'rollward_workflows_waiting',
    help: 'Open workflows by what they wait for. Each worker counts all of its cluster, so aggregate with max.',
    labelNames: ['type', 'waiting_for', 'held'],
    registers: [this.#registry],
  });
  readonly #checks = new Gauge({
    name: 'rollward_check_ok',
    help: 'Whether each check of /readyz passes, and whether the census of open workflows does.',
    labelNames: ['check'],
    registers: [this.#registry],
  });

  #refresh: (() => Promise<void>) | undefined;
  #latest: { runs: OpenRun[]; at: number } | undefined;

  constructor(cluster: string) {
    // Many Prometheus servers add a `cluster` label of their own.
    this.#registry.setDefaultLabels({ rollward_cluster: cluster });
    // `increase` misses the step by which a series first appears.
    for (const type of WORKFLOW_TYPES) {
      for (const outcome of OUTCOMES) if (!FROM_OUTSIDE.includes(outcome)) this.#ended.inc({ type, outcome }, 0);
    }
  }

  ended(type: WorkflowType, outcome: Outcome, seconds: number): void {
    this.#ended.inc({ type, outcome });
    this.#durations.observe({ type, outcome }, seconds);
  }

  /** From here on, a scrape also asks the servers. */
  follow({ client, options }: Worker, health: Health, log: Logger): void {
    collectDefaultMetrics({ register: this.#registry });
    // These gauges have the suffix of a counter, which promtool objects to.
    for (const kind of ['handles', 'requests', 'resources'])
      this.#registry.removeSingleMetric(`nodejs_active_${kind}_total`);
    // No worker's memory could say: a run at a gate may be cached by another worker, or by none.
    const readOpenRuns = client && (() => listOpen(client, { cluster: clusterOf(options.taskQueue) }));
    const count = shared(1000, async () => {
      const runs = await readOpenRuns?.().catch((thrown: unknown) => {
        log.warn({ event: 'census', error: messageOf(thrown) }, 'Cannot list the open workflows.');
      });
      this.#latest = runs ? { runs, at: Date.now() } : undefined;
    });
    this.#refresh = async () => {
      const patience = sleep(SCRAPE_PATIENCE_MS, undefined, { ref: false });
      const [checks] = await Promise.all([health.check(), Promise.race([count(), patience])]);
      for (const [check, verdict] of Object.entries(checks)) this.#checks.set({ check }, Number(verdict === OK));
    };
  }

  async render(): Promise<string> {
    await this.#refresh?.();
    const runs = this.#latest && Date.now() - this.#latest.at < LONGEST_STALE_MS ? this.#latest.runs : undefined;
    this.#checks.set({ check: 'census' }, Number(runs !== undefined));
    // Without a count the series are absent, since a 0 would say that nothing waits.
    this.#waiting.reset();
    if (runs) this.#showWaiting(runs);
    return this.#registry.metrics();
  }

  #showWaiting(runs: OpenRun[]): void {
    const add = (type: WorkflowType, waitingFor: string, held: boolean, number: number): void =>
      this.#waiting.inc({ type, waiting_for: waitingFor, held: String(held) }, number);
    for (const type of WORKFLOW_TYPES) {
      for (const waitingFor of [...WAITS, 'nothing', 'unknown']) add(type, waitingFor, false, 0);
      add(type, 'resume', true, 0);
    }
    for (const run of runs) add(run.type, waitOf(run), run.held, 1);
  }
}

/** A pipeline's gate counts while its other stages move. */
function waitOf({ known, gates, waitingFor }: OpenRun): string {
  if (!known) return 'unknown';
  return gates.length > 0 && waitingFor !== 'resume' ? 'approval' : (waitingFor ?? 'nothing');
}
