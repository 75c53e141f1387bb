import { once } from 'node:events';
import { createServer } from 'node:net';
import getPort from 'get-port';
import { problem } from '../model/findings.js';
import { HOST } from './access.js';

/** `flag` is the one by which a user chooses another. */
export async function freePort(wanted: number | undefined, flag: string): Promise<number> {
  if (wanted === undefined) return getPort({ host: HOST });
  const server = createServer();
  await once(server.listen(wanted, HOST), 'listening').catch(() => {
    throw problem('SetupFailed', `Port ${wanted} is in use.`, `Stop what uses it, or choose another with ${flag}.`);
  });
  await once(server.close(), 'close');
  return wanted;
}
