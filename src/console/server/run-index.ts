// What Temporal's list says of every run. After the first list, it asks only for the runs that can have changed.
import type { Client } from '@temporalio/client';
import type { ListedRun } from '../../audit/listing.js';
import { listAll } from '../../client/shared/visibility.js';
import { digest } from '../../model/digest.js';
import { OUR_RUNS } from '../../model/workflow-contract.js';

const FRESH_MS = 1000;
/** Only a whole list shows what retention has deleted. */
const WHOLE_EVERY_MS = 10 * 60_000;
/** For a list that trails, and for clocks that differ. */
const OVERLAP_MS = 60_000;
/** A page's raw form takes many times the memory of what is kept. */
const PAGE_SIZE = 500;

export class RunIndex {
  readonly #client: Client;
  #runs = new Map<string, ListedRun>();
  #listedAt = { whole: -Infinity, latest: -Infinity };
  #listing: Promise<void> | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  /** Of an open run's standing, only a digest is kept, which shows when the run has moved. */
  async runs(): Promise<ListedRun[]> {
    if (Date.now() - this.#listedAt.latest >= FRESH_MS)
      await (this.#listing ??= this.#list().finally(() => (this.#listing = undefined)));
    return [...this.#runs.values()];
  }

  async #list(): Promise<void> {
    const now = Date.now();
    const { whole, latest } = this.#listedAt;
    const isWhole = now - whole >= WHOLE_EVERY_MS;
    const query = isWhole
      ? OUR_RUNS
      : `${OUR_RUNS} AND (CloseTime IS NULL OR CloseTime >= '${new Date(latest - OVERLAP_MS).toISOString()}')`;
    const listed = await listAll(this.#client, query, PAGE_SIZE);
    if (isWhole) this.#runs = new Map();
    for (const run of listed)
      this.#runs.set(run.runId, { ...run, standing: run.standing === undefined ? undefined : digest(run.standing) });
    this.#listedAt = { whole: isWhole ? now : whole, latest: now };
  }
}
