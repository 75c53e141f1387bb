import { textOf } from '../manifests/documents.js';
import { checkSize } from '../scheduler/load.js';
import { survey, type Survey } from '../scheduler/sources.js';
import { displayName, filesAt, readBytes } from './files.js';

export async function readSchedulerFiles(paths: string[]): Promise<Survey> {
  const texts = [];
  for (const path of paths)
    for (const file of (await filesAt(path)).files) {
      const [name, bytes] = [displayName(file), await readBytes(file)];
      checkSize(bytes.length, name);
      texts.push({ name, text: textOf(bytes, name) });
    }
  return survey(texts);
}
