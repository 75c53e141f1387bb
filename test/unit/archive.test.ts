import {
  chmodSync,
  copyFileSync,
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base, expect } from 'vitest';
import { digestOf } from '../../src/audit/archive/entry.js';
import { historyFile, recordFile } from '../../src/audit/archive/files.js';
import { readEntries, readEntry } from '../../src/audit/archive/read.js';
import { verifyArchive } from '../../src/audit/archive/verify.js';
import { ArchiveWriter } from '../../src/audit/archive/writer.js';
import { iso, recordAt } from '../support/records.js';

const documented = (start: number) => ({
  record: recordAt(start, start + 1),
  runs: [{ workflowId: `id-${start}`, runId: `run-${start}`, events: [{ eventId: '1', eventTime: iso(start) }] }],
});
const add = async (folder: string, ...starts: number[]) =>
  (await ArchiveWriter.open(folder)).add(starts.map(documented));

const test = base.extend<{ folder: string }>({
  // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's dependencies from this pattern
  folder: async ({}, use) => {
    const folder = mkdtempSync(join(tmpdir(), 'rollward-archive-'));
    await add(folder, 1, 2, 3);
    await use(folder);
    rmSync(folder, { recursive: true });
  },
});

const path = (folder: string, number: number) => join(folder, recordFile(number));
const historyOf = (folder: string) => join(folder, historyFile(readEntry(folder, 2)!.histories[0]!.sha256));

function edit(folder: string, number: number, { rehash = false, ...fields }: Record<string, unknown> = {}) {
  const entry = JSON.parse(readFileSync(path(folder, number), 'utf8'));
  entry.record.actor = 'mallory';
  writeFileSync(
    path(folder, number),
    JSON.stringify({ ...entry, ...fields, ...(rehash === true && { digest: digestOf(entry) }) }),
  );
}

function swap(folder: string) {
  renameSync(path(folder, 1), path(folder, 9));
  renameSync(path(folder, 2), path(folder, 1));
  renameSync(path(folder, 9), path(folder, 2));
}

test.for<[string, (folder: string) => void, RegExp]>([
  ['a changed record', (folder) => edit(folder, 3), /3.json was changed/],
  ['a changed record with a new digest', (folder) => edit(folder, 2, { rehash: true }), /3.json does not follow/],
  ['a removed record', (folder) => rmSync(path(folder, 1)), /1.json is missing/],
  ['reordered records', swap, /1.json was moved/],
  ['a repeated record', (folder) => copyFileSync(path(folder, 3), path(folder, 4)), /4.json was moved/],
  ['a record that is cut short', (folder) => writeFileSync(path(folder, 2), '{"arch'), /2.json cannot be read/],
  ['a path for a history', (folder) => edit(folder, 2, { histories: [{ sha256: '../x' }] }), /2.json cannot be read/],
  ['a changed history', (folder) => writeFileSync(historyOf(folder), '{}'), /2.json, was changed/],
  ['a removed history', (folder) => rmSync(historyOf(folder)), /2.json, is missing/],
])('verify finds %s', ([, damage, message], { folder }) => {
  damage(folder);
  const { digest, findings } = verifyArchive(folder);
  expect(digest).toBeNull();
  expect(findings[0]?.message).toMatch(message);
});

test('a kept digest outlasts growth, and finds a removed end', async ({ folder }) => {
  const kept = verifyArchive(folder).digest!;
  expect(await add(folder, 3, 4)).toBe(1);
  expect(verifyArchive(folder, kept)).toMatchObject({ records: 4, covered: 3, findings: [] });
  for (const number of [3, 4]) rmSync(path(folder, number));
  expect(verifyArchive(folder).findings).toEqual([]);
  expect(verifyArchive(folder, kept).findings).toMatchObject([{ code: 'ArchiveDamaged' }]);
});

test('writers at the same time make one chain, with each record once', async ({ folder }) => {
  const added = await Promise.all([add(folder, 4, 5, 6, 7), add(folder, 7, 6, 5, 8), add(folder, 4, 5, 6, 7)]);
  expect(added.reduce((a, b) => a + b)).toBe(5);
  expect(verifyArchive(folder)).toMatchObject({ records: 8, findings: [] });
  expect(new Set([...readEntries(folder, [])].map(({ record }) => record.runId)).size).toBe(8);
});

test('what a kill leaves, a draft and a history without its record, does no harm', async ({ folder }) => {
  const { digest } = verifyArchive(folder);
  rmSync(path(folder, 3));
  writeFileSync(join(folder, 'tmp', 'half.draft'), '{"arch');
  expect(verifyArchive(folder)).toMatchObject({ records: 2, findings: [] });
  await add(folder, 1, 2, 3);
  expect(verifyArchive(folder).digest).toBe(digest);
});

test('nothing is added to a broken chain, or to an archive of a later version', async ({ folder }) => {
  edit(folder, 2);
  await expect(add(folder, 4)).rejects.toThrow('was changed');
  edit(folder, 2, { archiveVersion: 2 });
  await expect(add(folder, 4)).rejects.toThrow('has archive version 2');
  expect(readEntry(folder, 4)).toBeUndefined();
});

test('a folder that is no archive is not called whole', ({ folder }) => {
  expect(() => verifyArchive(join(folder, 'tmp'))).toThrow('cannot be read as an archive');
});

test("only its owner can read an archive, also the first release's once it is added to", async ({ folder }) => {
  const pathsIn = (root: string) => [
    root,
    ...readdirSync(root, { recursive: true }).map((name) => join(root, String(name))),
  ];
  const openIn = (root: string) => pathsIn(root).filter((each) => statSync(each).mode & 0o077);
  expect(openIn(folder)).toEqual([]);

  const earlier = join(folder, 'earlier');
  cpSync('test/recorded/0.1.0/archive', earlier, { recursive: true });
  for (const each of pathsIn(earlier)) chmodSync(each, 0o755);
  const { records, digest } = verifyArchive(earlier);
  await add(earlier, 4);
  expect(openIn(earlier)).toEqual([]);
  expect(verifyArchive(earlier, digest!)).toMatchObject({ records: records + 1, covered: records, findings: [] });
});
