import { type ClientConnectConfig, loadClientConfigProfile, toClientOptions } from '@temporalio/envconfig';
import { invalidInput, type Problem, problem } from '../model/findings.js';
import { messageOf } from '../model/wording.js';
import { type KeyOptions, readKeyring } from './codec/key-file.js';
import type { Keyring } from './codec/keyring.js';
import { checkCredentials } from './credentials.js';

export interface TemporalOptions extends KeyOptions {
  address?: string;
  profile?: string;
  temporalNamespace?: string;
  /** The port of a server that `dev` or `--embedded` runs. It replaces every other setting but the keys. */
  localPort?: number;
}

export interface TemporalSettings {
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
  keys: Keyring;
}

/** Flags win over the environment variables and profiles that the Temporal CLI reads. */
export function temporalSettings(options: TemporalOptions): TemporalSettings {
  const { address, temporalNamespace } = options;
  const keys = readKeyring(options);
  if (options.localPort !== undefined) return localSettings(options.localPort, keys);
  try {
    const profile = loadClientConfigProfile({ profile: options.profile });
    const config = toClientOptions(profile);
    checkCredentials(profile, config);
    const { connectionOptions, namespace } = config;
    return {
      keys,
      connection: { ...connectionOptions, address: address ?? connectionOptions.address ?? '127.0.0.1:7233' },
      namespace: temporalNamespace ?? namespace ?? 'default',
    };
  } catch (thrown) {
    // Only the first line: a TOML error goes on to quote the file, which may hold an API key.
    const [line = ''] = messageOf(thrown).split('\n');
    // A key may have been given where its path belongs.
    const cause = line.replace(/-----BEGIN.*/, "(PEM text, and not a path)'");
    throw invalidInput(`Cannot read the Temporal settings: ${cause}`, 'Check --profile and the TEMPORAL_ variables.');
  }
}

/** The environment is not read: its TLS settings and API key are meant for another server. */
export function localSettings(port: number, keys: Keyring): TemporalSettings {
  return { keys, connection: { address: `127.0.0.1:${port}` }, namespace: 'default' };
}

export function unknownNamespace({ namespace }: TemporalSettings): Problem {
  return problem(
    'TemporalUnreachable',
    `Temporal has no namespace "${namespace}".`,
    `Check --temporal-namespace, or run: temporal operator namespace create --namespace ${namespace} --retention 30d`,
  );
}
