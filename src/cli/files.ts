import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { LARGEST_FILE_BYTES, readDocuments, type SourceDocument } from '../manifests/documents.js';
import { invalidInput } from '../model/findings.js';
import { messageOf } from '../model/wording.js';

export async function readFileDocuments(file: string): Promise<SourceDocument[]> {
  // One byte past the limit is enough to refuse the file, however large it is.
  const stream = file === '-' ? process.stdin : createReadStream(file, { end: LARGEST_FILE_BYTES });
  const bytes = await buffer(stream).catch((thrown: unknown) => {
    throw invalidInput(`Cannot read ${file}: ${messageOf(thrown)}`, 'Check the path.');
  });
  return readDocuments(bytes, file === '-' ? 'standard input' : file);
}

export async function readOneDocument(file: string): Promise<unknown> {
  const documents = await readFileDocuments(file);
  if (documents.length === 1) return documents[0]?.value;
  throw invalidInput(`${file} holds ${documents.length} objects.`, 'Give a file with exactly one.');
}
