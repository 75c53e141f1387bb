import { createSecretKey } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { isControlledBy } from '../../src/model/kubernetes.js';
import { Keyring } from '../../src/temporal/codec/keyring.js';

export interface RecordedRun {
  workflowId: string;
  events: any[];
}

/** What one scenario stored. To read one: brotli -dc FILE */
export interface Recording {
  /** Every run, as it was at the end. */
  closed: RecordedRun[];
  /** By the name of each moment: the runs that were open, and the namespace's objects. */
  moments: Record<string, { open: RecordedRun[]; objects: any[] }>;
  /** In base64. It has encrypted these histories, and nothing else. */
  key?: string;
}

const ROOT = 'test/recorded';
const SUFFIX = '.json.br';
export const KEY_ID = 'throwaway';

export const recordingFile = (folder: string, scenario: string) => join(folder, scenario + SUFFIX);

export function writeRecording(file: string, recording: Recording) {
  writeFileSync(file, brotliCompressSync(JSON.stringify(recording)));
}

export const recordedFolders = () =>
  readdirSync(ROOT, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? join(ROOT, entry.name) : []));

/** By scenario. */
export function readRecordings(folder: string): Record<string, Recording> {
  const files = readdirSync(folder).filter((file) => file.endsWith(SUFFIX));
  const read = (file: string) => JSON.parse(brotliDecompressSync(readFileSync(join(folder, file))).toString());
  return Object.fromEntries(files.map((file) => [file.slice(0, -SUFFIX.length), read(file)]));
}

export const runsIn = ({ closed, moments }: Recording) => [
  ...closed,
  ...Object.values(moments).flatMap(({ open }) => open),
];

export const keyringOf = (key?: string) =>
  new Keyring(key ? [{ id: KEY_ID, secret: createSecretKey(Buffer.from(key, 'base64')) }] : []);

export const valueOf = ({ data }) => JSON.parse(Buffer.from(data, 'base64').toString());

/** Answers from recorded objects, as a cluster would. */
export const sourceOf = (objects: any[]) => ({
  get: (kind, name) => Promise.resolve(objects.find((item) => item.kind === kind && item.metadata.name === name)),
  ownedBy: (kind, owner) =>
    Promise.resolve(objects.filter((item) => item.kind === kind && isControlledBy(item, owner))),
});
