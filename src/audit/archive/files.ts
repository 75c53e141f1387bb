import { randomUUID } from 'node:crypto';
import { chmod, link, mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';

export const FOLDERS = { records: 'records', histories: 'histories', drafts: 'tmp' } as const;
export const RECORD_NAME = /^\d{8}\.json$/;
/** No export that is alive has a draft this old. */
const ABANDONED_MS = 3_600_000;

export const recordFile = (number: number): string => join(FOLDERS.records, `${String(number).padStart(8, '0')}.json`);
export const historyFile = (sha256: string): string => join(FOLDERS.histories, `${sha256}.json`);

function hasCode(thrown: unknown, ...codes: string[]): boolean {
  return codes.includes((thrown as NodeJS.ErrnoException | undefined)?.code ?? '');
}

/**
 * Makes a file appear whole or not at all, and gives false if it exists. Unlike a rename, a link never replaces
 * a file, so two exports need no lock, and a killed one leaves none behind.
 */
export async function publish(folder: string, file: string, content: string): Promise<boolean> {
  const draft = join(folder, FOLDERS.drafts, `${randomUUID()}.draft`);
  const handle = await open(draft, 'wx', 0o600);
  try {
    await handle.writeFile(content);
    await handle.sync();
    await link(draft, join(folder, file));
    return true;
  } catch (thrown) {
    if (hasCode(thrown, 'EEXIST')) return false;
    throw thrown;
  } finally {
    await handle.close();
    await rm(draft, { force: true });
  }
}

/** Makes the folders, and takes from others what an earlier release let them read. */
export async function makePrivate(folder: string): Promise<void> {
  const names: string[] = Object.values(FOLDERS);
  for (const path of names.map((name) => join(folder, name))) {
    await mkdir(path, { recursive: true, mode: 0o700 });
    if (((await stat(path)).mode & 0o077) === 0) continue;
    // The folder last, since its mode is what says that this has been done.
    for (const entry of await readdir(path, { withFileTypes: true }))
      if (entry.isFile()) await restrict(join(path, entry.name), 0o600);
    await restrict(path, 0o700);
  }
  // A folder that holds other things too is not the archive's to close.
  if ((await readdir(folder)).every((name) => names.includes(name))) await restrict(folder, 0o700);
}

/** A draft may have gone meanwhile, and only its owner can change a file that another user exported. */
async function restrict(path: string, mode: number): Promise<void> {
  await chmod(path, mode).catch((thrown: unknown) => {
    if (!hasCode(thrown, 'ENOENT', 'EPERM', 'ENOTSUP')) throw thrown;
  });
}

/** After a power cut, a file's name is only there if its folder was synced. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

export async function removeAbandonedDrafts(folder: string): Promise<void> {
  const drafts = join(folder, FOLDERS.drafts);
  for (const name of (await readdir(drafts)).filter((file) => file.endsWith('.draft'))) {
    const stats = await stat(join(drafts, name)).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS) await rm(join(drafts, name), { force: true });
  }
}
