// All that a run's page needs, whoever looks at it.
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import pLimit from 'p-limit';
import { isMemo } from '../../audit/listing.js';
import { listCandidates } from '../../client/list.js';
import { Children } from '../../client/shared/children.js';
import { RunReader } from '../../client/shared/run-reader.js';
import type { WaitingGate } from '../../model/approvals.js';
import type { AuditRecord } from '../../model/audit.js';
import { valueAt } from '../../model/json.js';
import { STANDING_KEY } from '../../model/open-run.js';
import type { Outcome } from '../../model/outcomes.js';
import { runningChildOf } from '../../model/pipeline.js';
import type { Status } from '../../model/result.js';
import { isOurQueue, isOurs } from '../../model/workflow-contract.js';
import { describe, describeLatest, isRunning } from '../../temporal/runs.js';
import { Cache, every } from './cache.js';
import { isUndoable, type RunFacts, type Waiting } from './offers.js';
import { fetchGuarded, type Guarded } from './records.js';

const LEFT_AS_IT_WAS: (Outcome | null)[] = ['refused', 'unchanged', 'rolled-back', 'aborted', 'detached'];
/** A page may offer an undo for this long after a later change. The undo itself looks again. */
const UNDO_CHECK_MS = 30_000;

/** Reads one run again and again, and fetches its history only when that has grown. */
export class RunWatch {
  readonly #client: Client;
  readonly #workflowId: string;
  /** Absent for whichever run is the latest. */
  #runId: string | undefined;
  #readers: { run: RunReader; children: Children } | undefined;
  readonly #statuses = new Cache<Status>();
  readonly #records = new Cache<Guarded | undefined>();
  readonly #undoable = new Cache<boolean>();

  constructor(client: Client, workflowId: string, runId: string | undefined) {
    this.#client = client;
    this.#workflowId = workflowId;
    this.#runId = runId;
  }

  /** `null` if there is no such run. */
  async read(): Promise<RunFacts | null> {
    const run = await this.#describe();
    if (!run || !isOurs(run.type) || !isOurQueue(run.taskQueue)) return null;
    const { workflowId, runId, historyLength } = run;
    if (this.#readers?.run.ref.runId !== runId)
      this.#readers = { run: new RunReader(this.#client, { workflowId, runId }), children: new Children(this.#client) };
    const { run: reader, children } = this.#readers;

    const own = await (isRunning(run) ? reader.read() : this.#statuses.get('ended', runId, () => reader.read()));
    const status = await children.addTo(own);
    const gates = await gatesIn(reader, status);
    // After the status and the gates, so that the namespaces cover all that those speak of.
    const stamp = JSON.stringify([runId, historyLength, own.journal.at(-1)?.number, gates.map(({ ref }) => ref)]);
    const guarded = await this.#records.get('latest', stamp, () => fetchGuarded(this.#client, { workflowId, runId }));
    if (!guarded) return null;
    const { record } = guarded;
    const mayUndo =
      isUndoable(record) &&
      (await this.#undoable.get('latest', `${runId} ${every(UNDO_CHECK_MS)}`, () =>
        isLatestChange(this.#client, record),
      ));
    // As the list of open runs has it.
    const goingBack = valueAt(run.memo, [STANDING_KEY, 'progress', 'goingBack']) === true;
    return { ...guarded, status, own: { waitingFor: own.waitingFor, held: own.held }, gates, goingBack, mayUndo };
  }

  async #describe(): Promise<WorkflowExecutionDescription | undefined> {
    if (this.#runId === undefined) return describe(this.#client, this.#workflowId);
    const run = await describeLatest(this.#client, { workflowId: this.#workflowId, runId: this.#runId });
    this.#runId = run?.runId ?? this.#runId;
    return run;
  }
}

/** It asks only the stages that may have a gate, since a pipeline can have a hundred that are running. */
async function gatesIn(reader: RunReader, status: Status): Promise<Waiting[]> {
  const ids = (status.stages ?? [])
    .filter(({ child, type }) => child?.gate !== undefined || type === 'release')
    .flatMap((stage) => runningChildOf(stage) ?? []);
  const below = await pLimit(10).map(ids, async (id) => {
    const child = await RunReader.open(reader.client, id);
    return child ? gatesIn(child, await new Children(reader.client).addTo(await child.read())) : [];
  });
  const { target, cluster, change = null } = status;
  const here = (gate: WaitingGate): Waiting => ({ gate, ref: reader.ref, target, cluster, change });
  return [...(status.waitingGates ?? []).map(here), ...below.flat()];
}

/** An undo goes back from what is live, so it stands for this run only while no later run has changed the target. */
async function isLatestChange(client: Client, record: AuditRecord): Promise<boolean> {
  const { runId, cluster, namespace, target, startedAt } = record;
  if (cluster === null || namespace === null || target === null) return false;
  const others = await listCandidates(client, { cluster, namespace, target, since: Date.parse(startedAt) });
  // From its start and not its end, since another run may have waited for its lock.
  return !others.some(
    ({ memo, start, runId: other }) =>
      other !== runId &&
      start > Date.parse(startedAt) &&
      isMemo(memo) &&
      memo.namespace === namespace &&
      memo.targets.includes(target) &&
      memo.owner &&
      !LEFT_AS_IT_WAS.includes(memo.outcome),
  );
}
