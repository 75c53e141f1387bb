import { createPrivateKey, type KeyObject } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { type ConsoleConfig, configOf, parseConfigFile } from '../../console/server/config.js';
import { invalidInput } from '../../model/findings.js';
import { readSecretFile } from '../../temporal/codec/key-file.js';
import { displayName, readOneDocument, reportingAt } from './read.js';

/** The configuration that `--config` names, if it does. Its paths start from its own folder. */
export async function readConsoleConfig(path: string | undefined): Promise<ConsoleConfig | undefined> {
  if (path === undefined) return undefined;
  if (path === '') throw invalidInput('--config is empty.', 'Give a file, or leave it out.');
  const raw = await readOneDocument(path);
  return reportingAt(displayName(path), () => {
    const file = parseConfigFile(raw);
    const read = <T>(field: string, name: string | undefined, parse: (text: string) => T): T | undefined =>
      name === undefined ? undefined : parse(readSecretFile(resolve(dirname(path), name), field).trim());
    return configOf(file, {
      clientSecret: read('oidc.clientSecretFile', file.oidc.clientSecretFile, clientSecretIn),
      signingKey: read('signingKeyFile', file.signingKeyFile, signingKeyIn),
    });
  });
}

function clientSecretIn(text: string): string {
  if (/^[ -~]+$/.test(text)) return text;
  throw invalidInput('oidc.clientSecretFile does not hold one line of ASCII text.', 'Put only the secret in it.');
}

function signingKeyIn(pem: string): KeyObject {
  try {
    const key = createPrivateKey(pem.replace(/\r\n?/g, '\n'));
    if (key.asymmetricKeyType === 'ed25519') return key;
  } catch {
    // Reported below, with the fix.
  }
  throw invalidInput(
    'signingKeyFile does not hold an Ed25519 private key, in PEM and with no passphrase.',
    'Make one with: openssl genpkey -algorithm ed25519 -out console.key',
  );
}
