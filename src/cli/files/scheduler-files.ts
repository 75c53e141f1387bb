import { textOf } from '../../manifests/documents.js';
import { checkSize } from '../../scheduler/load.js';
import { facts, type SchedulerFiles } from '../../scheduler/sources.js';
import { displayName, filesAt, readBytes } from './read.js';

export async function readSchedulerFiles(paths: string[]): Promise<SchedulerFiles> {
  const texts = [];
  for (const path of paths)
    for (const file of (await filesAt(path)).files) {
      const [name, bytes] = [displayName(file), await readBytes(file)];
      checkSize(bytes.length, name);
      texts.push({ name, text: textOf(bytes, name) });
    }
  return facts(texts);
}
