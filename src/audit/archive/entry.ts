import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import type { AuditRecord } from '../../model/audit.js';
import { isObject, omit } from '../../model/json.js';

export const ARCHIVE_VERSION = 1;
/** What the first entry follows, and so the digest of an empty archive. */
export const NO_DIGEST = '0'.repeat(64);
const DIGEST = /^[\da-f]{64}$/;

export interface StoredHistory {
  runId: string;
  /** Of the file's bytes, and also its name. */
  sha256: string;
}

export interface Content {
  record: AuditRecord;
  /** Oldest first. */
  histories: StoredHistory[];
}

/** A stored format: one link of the hash chain. */
export interface Entry extends Content {
  archiveVersion: typeof ARCHIVE_VERSION;
  /** Counts from 1. */
  number: number;
  previous: string;
  digest: string;
}

export function sha256(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}

export function digestOf(entry: Omit<Entry, 'digest'>): string {
  return sha256(stringify(omit(entry, 'digest')));
}

export function entryAfter(last: Pick<Entry, 'number' | 'digest'>, content: Content): Entry {
  const entry = {
    archiveVersion: ARCHIVE_VERSION,
    number: last.number + 1,
    previous: last.digest,
    ...content,
  } as const;
  return { ...entry, digest: digestOf(entry) };
}

/** Checks only that a value has the form of an entry. Its digest says whether it is unchanged. */
export function isEntry(value: unknown): value is Entry {
  if (!isObject(value) || value.archiveVersion !== ARCHIVE_VERSION) return false;
  const { record, histories, digest } = value;
  const isStored = (history: unknown): boolean => isObject(history) && DIGEST.test(String(history.sha256));
  return (
    typeof digest === 'string' &&
    Array.isArray(histories) &&
    histories.every(isStored) &&
    isObject(record) &&
    isObject(record.labels) &&
    ['id', 'runId', 'startedAt'].every((key) => typeof record[key] === 'string') &&
    ['targets', 'findings', 'approvals', 'events', 'samples'].every((key) => Array.isArray(record[key]))
  );
}
