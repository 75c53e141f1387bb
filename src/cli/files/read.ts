import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { LARGEST_FILE_BYTES, readDocuments } from '../../manifests/documents.js';
import { withPlaces } from '../../manifests/faults.js';
import { invalidInput } from '../../model/findings.js';
import { messageOf } from '../../model/wording.js';

export const displayName = (file: string): string => (file === '-' ? 'standard input' : file);

export async function readBytes(file: string): Promise<Buffer> {
  if (file === '-' && process.stdin.readableEnded)
    throw invalidInput('Standard input is named twice.', 'Give - once, and files for the rest.');
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      // One byte past the limit is enough to refuse the file, however large it is.
      if (size > LARGEST_FILE_BYTES) break;
    }
  } catch (thrown) {
    throw invalidInput(`Cannot read ${file}: ${messageOf(thrown)}`, 'Check the path.');
  }
  return Buffer.concat(chunks);
}

/** A folder stands for the YAML and JSON files directly in it, as with kubectl. Anything else is one file. */
export async function filesAt(path: string): Promise<{ files: string[]; skipped: string[] }> {
  const isFolder = path !== '-' && (await stat(path).catch(() => undefined))?.isDirectory();
  if (!isFolder) return { files: [path], skipped: [] };
  const entries = await readdir(path, { withFileTypes: true }).catch((thrown: unknown) => {
    throw invalidInput(`Cannot read ${path}: ${messageOf(thrown)}`, 'Check the path.');
  });
  const wanted = entries.filter((entry) => !entry.isDirectory() && /\.(ya?ml|json)$/i.test(entry.name));
  if (wanted.length === 0) throw invalidInput(`${path} holds no .yaml, .yml or .json file.`, 'Check the path.');
  return {
    files: wanted.map(({ name }) => join(path, name)).sort(),
    skipped: entries.filter((entry) => !wanted.includes(entry)).map(({ name }) => name),
  };
}

export async function readOneDocument(file: string): Promise<unknown> {
  const documents = readDocuments(await readBytes(file), displayName(file));
  if (documents.length === 1) return documents[0]?.value;
  throw invalidInput(`${file} holds ${documents.length} objects.`, 'Give a file with exactly one.');
}

/** Runs `read`, and puts `place` before the message of each finding that it throws. */
export async function reportingAt<T>(place: string, read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (thrown) {
    throw withPlaces(thrown, () => place);
  }
}
