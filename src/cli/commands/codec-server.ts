import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { invalidInput, problem } from '../../model/findings.js';
import { EXIT } from '../../model/result.js';
import { messageOf } from '../../model/wording.js';
import { type KeyOptions, readKeyring, readSecretFile } from '../../temporal/codec/key-file.js';
import { createCodecServer } from '../../temporal/codec/server.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';

interface CodecServerOptions extends KeyOptions {
  host: string;
  port: number;
  origin?: string[];
  tokenFile?: string;
  maxBody: number;
}

export async function codecServer(options: CodecServerOptions, output: Output): Promise<number> {
  const { host, port, origin: origins = [], maxBody } = options;
  const keys = readKeyring(options);
  if (!keys.encrypts) throw invalidInput('A codec server needs keys.', 'Give --key-file or ROLLWARD_KEY_FILE.');
  const token = tokenFor(options);
  const interrupted = interruption();
  const server = createCodecServer({ keys, origins, token, largestBodyBytes: maxBody * 2 ** 20 });
  await once(server.listen(port, host), 'listening').catch((thrown: unknown) => {
    throw problem('SetupFailed', `Cannot listen: ${messageOf(thrown)}`, 'Choose another --port or --host.');
  });
  const { address, family } = server.address() as AddressInfo;
  const endpoint = `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  output.say(`Codec server ready: ${endpoint}, with the keys ${keys.ids.join(', ')}`);
  await interrupted;
  return EXIT.ok;
}

export function tokenFor({ host, tokenFile }: Pick<CodecServerOptions, 'host' | 'tokenFile'>): string | undefined {
  if (tokenFile === undefined) {
    if (/^(localhost|127(\.\d+){3}|::1)$/.test(host)) return undefined;
    throw invalidInput('On this --host, anyone on the network could decrypt.', 'Add --token-file.');
  }
  const token = readSecretFile(tokenFile, '--token-file').trim();
  if (/^[!-~]{16,}$/.test(token)) return token;
  throw invalidInput(
    `${tokenFile} is not one word of at least 16 ASCII characters.`,
    'Make a token with: openssl rand -hex 32',
  );
}
