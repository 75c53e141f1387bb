import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { error, type Finding, invalidInput } from '../../model/findings.js';
import { isObject } from '../../model/json.js';
import { messageOf } from '../../model/wording.js';
import { ARCHIVE_VERSION, digestOf, type Entry, isEntry, NO_DIGEST } from './entry.js';
import { FOLDERS, RECORD_NAME, recordFile } from './files.js';

export function damaged(message: string): Finding {
  return error('ArchiveDamaged', message, 'Restore the archive from a copy, and find out who wrote to it.');
}

/** Gives each entry that can be read, in order, and adds to `faults` wherever the chain is broken. */
export function* readEntries(folder: string, faults: Finding[]): Generator<Entry> {
  let expected = 1;
  // Unknown after a gap, so that one fault is reported once.
  let previous: string | undefined = NO_DIGEST;
  for (const number of entryNumbers(folder)) {
    if (number > expected) {
      const more = number - expected > 1 ? `, and so is each record up to ${recordFile(number - 1)}` : '';
      faults.push(damaged(`${recordFile(expected)} is missing${more}.`));
      previous = undefined;
    }
    const entry = readEntry(folder, number);
    const fault: string | undefined = entry ? faultOf(entry, number, previous) : 'cannot be read as a record';
    if (fault) faults.push(damaged(`${recordFile(number)} ${fault}.`));
    if (entry) yield entry;
    previous = fault ? undefined : entry?.digest;
    expected = number + 1;
  }
}

function faultOf(entry: Entry, number: number, previous: string | undefined): string | undefined {
  if (digestOf(entry) !== entry.digest) return 'was changed: it does not match its digest';
  if (entry.number !== number) return `was moved: it was written as ${recordFile(entry.number)}`;
  if (previous !== undefined && entry.previous !== previous)
    return 'does not follow the record before it: one of the two was replaced';
  return undefined;
}

export function readEntry(folder: string, number: number): Entry | undefined {
  let value: unknown;
  try {
    value = JSON.parse(readFileSync(join(folder, recordFile(number)), 'utf8'));
  } catch {
    return undefined;
  }
  if (isObject(value) && typeof value.archiveVersion === 'number' && value.archiveVersion > ARCHIVE_VERSION) {
    throw invalidInput(
      `${join(folder, recordFile(number))} has archive version ${value.archiveVersion}, and this Rollward reads ${ARCHIVE_VERSION}.`,
      'Use a newer Rollward.',
    );
  }
  return isEntry(value) ? value : undefined;
}

/** A listing made during an export may have a record and lack an earlier one. A second listing has that one. */
function entryNumbers(folder: string): number[] {
  const last = listNumbers(folder).at(-1) ?? 0;
  return listNumbers(folder).filter((number) => number <= last);
}

function listNumbers(folder: string): number[] {
  try {
    return readdirSync(join(folder, FOLDERS.records))
      .filter((name) => RECORD_NAME.test(name))
      .map((name) => Number.parseInt(name, 10))
      .sort((a, b) => a - b);
  } catch (thrown) {
    throw invalidInput(
      `${folder} cannot be read as an archive: ${messageOf(thrown)}`,
      'Give a folder that "rollward history export --to" has written.',
    );
  }
}
