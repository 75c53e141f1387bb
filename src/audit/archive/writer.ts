import { join } from 'node:path';
import type { AuditRecord } from '../../model/audit.js';
import { type Finding, invalidInput, Problem } from '../../model/findings.js';
import { messageOf } from '../../model/wording.js';
import type { RunHistory } from '../history.js';
import { type Content, type Entry, entryAfter, NO_DIGEST, type StoredHistory, sha256 } from './entry.js';
import { FOLDERS, historyFile, makePrivate, publish, recordFile, removeAbandonedDrafts, syncFolder } from './files.js';
import { damaged, readEntries, readEntry } from './read.js';

/** A record, and the masked histories that it was made from. */
export interface Documented {
  record: AuditRecord;
  runs: RunHistory[];
}

/** Appends to an archive. It never changes or removes a record, and others may append at the same time. */
export class ArchiveWriter {
  readonly #folder: string;
  readonly #runIds = new Set<string>();
  #last = { number: 0, digest: NO_DIGEST };

  private constructor(folder: string) {
    this.#folder = folder;
  }

  /** Refuses a broken chain: a new digest would seem to vouch for it. */
  static async open(folder: string): Promise<ArchiveWriter> {
    try {
      await makePrivate(folder);
      await removeAbandonedDrafts(folder);
    } catch (thrown) {
      throw invalidInput(`Cannot write to ${folder}: ${messageOf(thrown)}`, 'Give a folder that you may write to.');
    }
    const writer = new ArchiveWriter(folder);
    const faults: Finding[] = [];
    for (const entry of readEntries(folder, faults)) writer.#follow(entry);
    if (faults.length > 0) throw new Problem(...faults);
    return writer;
  }

  get state(): { records: number; digest: string } {
    return { records: this.#last.number, digest: this.#last.digest };
  }

  has(runId: string): boolean {
    return this.#runIds.has(runId);
  }

  /** Histories are written first, so no record ever lacks its own. Gives how many records were new. */
  async add(batch: Documented[]): Promise<number> {
    const contents = await Promise.all(
      batch.map(async ({ record, runs }) => ({
        record,
        histories: await Promise.all(runs.map((run) => this.#store(run))),
      })),
    );
    await syncFolder(join(this.#folder, FOLDERS.histories));
    let added = 0;
    for (const content of contents) if (await this.#append(content)) added++;
    await syncFolder(join(this.#folder, FOLDERS.records));
    return added;
  }

  async #store({ runId, events }: RunHistory): Promise<StoredHistory> {
    const text = `${JSON.stringify({ events })}\n`;
    const stored = { runId, sha256: sha256(text) };
    await publish(this.#folder, historyFile(stored.sha256), text);
    return stored;
  }

  async #append(content: Content): Promise<boolean> {
    while (!this.has(content.record.runId)) {
      const entry = entryAfter(this.#last, content);
      const file = recordFile(entry.number);
      const won = await publish(this.#folder, file, `${JSON.stringify(entry, null, 1)}\n`);
      // If another export took the number, the chain goes on from its record, which may be this very one.
      const next = won ? entry : readEntry(this.#folder, entry.number);
      if (next?.previous !== this.#last.digest || next.number !== entry.number)
        throw new Problem(damaged(`${file} appeared during the export, and does not follow the record before it.`));
      this.#follow(next);
      if (won) return true;
    }
    return false;
  }

  #follow({ number, digest, record }: Entry): void {
    this.#last = { number, digest };
    this.#runIds.add(record.runId);
  }
}
