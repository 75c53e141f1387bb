// Serves the built web application. It is the same for everyone, and holds no data.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Handler } from 'hono';
import { getMimeType } from 'hono/utils/mime';

const INDEX = '/index.html';
type Files = Map<string, Uint8Array<ArrayBuffer>>;

/** The files are read once, so no request's path reaches the file system, and a rebuild cannot mix two versions. */
export async function pagesIn(folder: string): Promise<Handler> {
  const files: Files = new Map();
  for (const name of await readdir(folder, { recursive: true }).catch(() => []))
    if (getMimeType(name))
      files.set(`/${name.replaceAll('\\', '/')}`, new Uint8Array(await readFile(join(folder, name))));

  return (context) => {
    const { path } = context.req;
    // The application has routes of its own.
    const name = files.has(path) || path.startsWith('/assets/') ? path : INDEX;
    const bytes = files.get(name);
    if (!bytes && name === INDEX) return context.text('The web application is not built. Run: npm run build', 503);
    if (!bytes) return context.text('There is no such file.', 404);
    // An asset's name has its digest.
    if (name.startsWith('/assets/')) context.header('Cache-Control', 'public, max-age=31536000, immutable');
    return context.body(bytes, 200, { 'Content-Type': getMimeType(name) ?? '' });
  };
}
