import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import type { ListedRun } from '../audit/listing.js';
import {
  byUrgency,
  isStanding,
  matchesOpen,
  type OpenFilter,
  openRunOf,
  withoutQuietStages,
} from '../audit/open-runs.js';
import { type Finding, warning } from '../model/findings.js';
import type { OpenRun, Standing } from '../model/open-run.js';
import { count } from '../model/wording.js';
import { clusterOf, isOurQueue, OUR_RUNS } from '../model/workflow-contract.js';
import { progressOfStages, standingOf } from '../planning/standing.js';
import { lastPoll, noWorker } from '../temporal/pollers.js';
import { queryStatus } from '../temporal/status-query.js';
import { listAll } from './shared/visibility.js';

/** A worker takes a new run within this time. */
const STARTING_MS = 3000;
/** For all the queries of one list. */
const PATIENCE_MS = 1500;
const ANSWER_KEPT_MS = 30_000;
/** A worker's poll lasts a minute at most, and Temporal notes its beginning. */
const LONGEST_POLL_MS = 70_000;

export interface OpenListing {
  runs: OpenRun[];
  /** Warnings of a cluster that has no worker, and of runs that do not say what they wait for. */
  findings: Finding[];
}

const answers = new WeakMap<Client, Map<string, { standing: Standing | string; at: number }>>();

/** Every open run that matches, the most urgent first. Stages of pipelines and releases are among them. */
export async function listOpen(client: Client, filter: OpenFilter = {}): Promise<OpenRun[]> {
  // Not `= 'Running'`, which would miss a run that an operator has paused in Temporal itself.
  const listed = (await listAll(client, `${OUR_RUNS} AND CloseTime IS NULL`)).filter(
    ({ state, taskQueue }) =>
      state === 'open' && isOurQueue(taskQueue) && [undefined, clusterOf(taskQueue)].includes(filter.cluster),
  );
  const ask = askerFor(client);
  const runs = await Promise.all(
    listed.map(async (run) => openRunOf(run, isStanding(run.standing) ? run.standing : await ask(run))),
  );
  return runs.filter((run) => matchesOpen(run, filter)).sort(byUrgency);
}

/** What `rollward list` shows. Without `children`, a stage is listed only if it needs a person or its parent is not. */
export async function readOpenListing(
  client: Client,
  filter: OpenFilter & { children?: boolean },
): Promise<OpenListing> {
  const all = await listOpen(client, { cluster: filter.cluster });
  const runs = all.filter((run) => matchesOpen(run, filter));
  return { runs: filter.children ? runs : withoutQuietStages(runs), findings: await doubtsAbout(client, all) };
}

/** A stage has no standing until its pods move, nor has a run of release 0.1.0 until it next does. So a worker is asked. */
function askerFor(client: Client): (run: ListedRun) => Promise<Standing | string> {
  const now = Date.now();
  const kept = new Map([...(answers.get(client) ?? [])].filter(([, { at }]) => now - at < ANSWER_KEPT_MS));
  answers.set(client, kept);
  const pool = pLimit(10);
  const silence = 'No worker has said where it stands.';
  return async (run) => {
    if (run.isSealed) return 'It is encrypted with a key that is not in the key file.';
    if (run.standing !== undefined) return 'A later release of Rollward runs it.';
    if (now - run.start < STARTING_MS) return 'Starting.';
    return (
      kept.get(run.runId)?.standing ??
      pool(async () => {
        if (Date.now() >= now + PATIENCE_MS) return silence;
        const standing = await client.withDeadline(now + PATIENCE_MS, () => query(client, run)).catch(() => silence);
        kept.set(run.runId, { standing, at: now });
        return standing;
      })
    );
  };
}

async function query(client: Client, { workflowId, runId, start }: ListedRun): Promise<Standing> {
  const status = await queryStatus(client.workflow.getHandle(workflowId, runId));
  const gates = status.gate ? [status.gate] : [];
  const seen = { ...status, gates, progress: progressOfStages(status.stages ?? [], false) };
  const since = status.journal.at(-1)?.at ?? new Date(start).toISOString();
  return standingOf({ actor: null, namespaces: [] }, seen, since);
}

/** What a reader of these runs should know: a standing stays as it is while no worker moves the run. */
async function doubtsAbout(client: Client, runs: OpenRun[]): Promise<Finding[]> {
  const clusters = [...new Set(runs.map(({ cluster }) => cluster))].sort();
  const idle = await pLimit(10).map(clusters, async (cluster) =>
    Date.now() - ((await lastPoll(client, cluster)) ?? 0) > LONGEST_POLL_MS ? [cluster] : [],
  );
  const unknown = runs.filter(({ known, startedAt }) => !known && Date.now() - Date.parse(startedAt) > STARTING_MS);
  const remedy = '-n and --waiting cannot select them. See each with: rollward status ID';
  return [
    ...idle.flat().map((cluster): Finding => ({ ...noWorker(cluster), severity: 'warning' })),
    ...(unknown.length > 0
      ? [warning('StandingUnknown', `It is not known what ${count(unknown.length, 'open run')} may wait for.`, remedy)]
      : []),
  ];
}
