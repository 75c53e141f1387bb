import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '../model/findings.js';
import type { JournalEntry, Status } from '../model/result.js';
import { Children } from './shared/children.js';
import { RunReader } from './shared/run-reader.js';
import { runningChildOf } from '../model/pipeline.js';

const POLL_MS = 200;
const LONGEST_POLL_MS = 1000;
/** Long enough for Temporal to restart. */
const LONGEST_OUTAGE_MS = 30_000;

export interface Update {
  status: Status;
  /** The workflow that does the work: the one that is followed, or the one that it is attached to. */
  workingId: string;
  /** The journal's entries since the last update. */
  entries: JournalEntry[];
}

/** Polls a run until it ends, Temporal stays unreachable, or the caller stops. Each failed poll yields `outage`. */
export async function* follow(own: RunReader): AsyncGenerator<Update | 'outage'> {
  const children = new Children(own.client);
  const lastEntry = new Map<RunReader, number>();
  let attached: RunReader | undefined;

  async function poll(): Promise<Update> {
    let reader = own;
    let status = await children.addTo(await own.read());
    if (status.attachedTo) {
      if (attached?.ref.workflowId !== status.attachedTo)
        attached = await RunReader.open(own.client, status.attachedTo);
      reader = attached ?? own;
      const { message, waitingFor, held, gate, journal, findings } = await reader.read();
      status = { ...status, message, waitingFor, held, gate, journal, findings: [...status.findings, ...findings] };
    }
    const journal =
      status.outcome && status.outcome !== 'refused' ? ((await reader.lastStatus())?.journal ?? []) : status.journal;
    const seen = lastEntry.get(reader) ?? 0;
    lastEntry.set(reader, journal.at(-1)?.number ?? seen);
    return { status, workingId: reader.ref.workflowId, entries: journal.filter(({ number }) => number > seen) };
  }

  for (let lastContact = Date.now(), pauseMs = POLL_MS; ; await sleep(pauseMs)) {
    const update = await poll().catch((thrown: unknown) => {
      if (thrown instanceof Problem) throw thrown;
      return 'outage' as const;
    });
    yield update;
    if (update !== 'outage') {
      lastContact = Date.now();
      // Each query takes the worker from the stages, and a run with many under way is not about to end.
      const running = update.status.stages?.filter(runningChildOf).length ?? 0;
      pauseMs = Math.min(LONGEST_POLL_MS, POLL_MS * Math.max(1, running));
    }
    if (update === 'outage' ? Date.now() - lastContact > LONGEST_OUTAGE_MS : update.status.outcome) return;
  }
}
