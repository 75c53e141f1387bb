import { InvalidArgumentError, Option } from 'commander';
import { keyFile, port } from './flags.js';
import type { AddCommand } from './program.js';

function origins(value: string, earlier: string[] = []): string[] {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || value.includes('*'))
    throw new InvalidArgumentError("Give the web UI's address, such as http://127.0.0.1:8233.");
  return [...earlier, url.origin];
}

function mebibytes(value: string): number {
  if (!/^[1-9]\d*$/.test(value) || Number(value) > 256) throw new InvalidArgumentError('Use 1 to 256.');
  return Number(value);
}

export function addCodecCommands(add: AddCommand): void {
  add(
    'codec-server',
    "encrypt and decrypt payloads for Temporal's CLI and web UI",
    [
      keyFile(),
      new Option('--port <number>', 'the port').argParser(port).default(8081),
      new Option('--host <address>', 'listen here; any but loopback needs a token').default('127.0.0.1'),
      new Option('--origin <url>', 'a web UI that may call it; may be repeated').argParser(origins),
      new Option('--token-file <file>', 'demand this bearer token').env('ROLLWARD_CODEC_TOKEN_FILE'),
      new Option('--max-body <MiB>', 'the largest request').argParser(mebibytes).default(16),
    ],
    async () => (await import('./commands/codec-server.js')).codecServer,
  );
}
