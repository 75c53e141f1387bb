import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Finding } from '../../model/findings.js';
import { NO_DIGEST, type StoredHistory, sha256 } from './entry.js';
import { historyFile, recordFile } from './files.js';
import { damaged, readEntries } from './read.js';

export interface Verification {
  records: number;
  /** Of the last record, and through it of all. `null` if there is a fault. */
  digest: string | null;
  /** How many records the kept digest vouches for. */
  covered: number | null;
  findings: Finding[];
}

/** `kept` is a digest from an earlier day, so it may be that of any record. */
export function verifyArchive(folder: string, kept?: string): Verification {
  const findings: Finding[] = [];
  const digests = [NO_DIGEST];
  for (const { number, digest, histories } of readEntries(folder, findings)) {
    digests.push(digest);
    for (const history of histories) {
      const fault = historyFault(folder, history);
      if (fault) findings.push(damaged(`${historyFile(history.sha256)}, of ${recordFile(number)}, ${fault}.`));
    }
  }
  const covered = kept === undefined ? null : digests.indexOf(kept);
  if (covered === -1) {
    const cause = 'records were removed from the end, the chain was rewritten, or this is another archive';
    findings.push(damaged(`No record has the digest that was kept: ${cause}.`));
  }
  const records = digests.length - 1;
  if (findings.length > 0) return { records, digest: null, covered: null, findings };
  return { records, digest: digests.at(-1) ?? NO_DIGEST, covered, findings };
}

function historyFault(folder: string, history: StoredHistory): string | undefined {
  try {
    return sha256(readFileSync(join(folder, historyFile(history.sha256)))) === history.sha256
      ? undefined
      : 'was changed';
  } catch {
    return 'is missing or cannot be read';
  }
}
