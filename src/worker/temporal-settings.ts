import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { invalidInput, type Problem, problem } from '../model/findings.js';
import { messageOf } from '../model/wording.js';

export interface TemporalOptions {
  address?: string;
  profile?: string;
  temporalNamespace?: string;
}

export interface TemporalSettings {
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
}

/** Flags win over the environment variables and profiles that the Temporal CLI reads. */
export function temporalSettings({ address, profile, temporalNamespace }: TemporalOptions): TemporalSettings {
  try {
    const { connectionOptions, namespace } = loadClientConnectConfig({ profile });
    return {
      connection: { ...connectionOptions, address: address ?? connectionOptions.address ?? '127.0.0.1:7233' },
      namespace: temporalNamespace ?? namespace ?? 'default',
    };
  } catch (thrown) {
    // Only the first line: a TOML error goes on to quote the file, which may hold an API key.
    const cause = messageOf(thrown).split('\n')[0] ?? '';
    throw invalidInput(`Cannot read the Temporal settings: ${cause}`, 'Check --profile and the TEMPORAL_ variables.');
  }
}

export function temporalUnreachable({ connection }: TemporalSettings, cause: unknown): Problem {
  return problem(
    'TemporalUnreachable',
    `Cannot reach Temporal at ${connection.address}.`,
    'Start one with "rollward dev", or set TEMPORAL_ADDRESS to a running server.',
    [messageOf(cause).slice(0, 300)],
  );
}

export function unknownNamespace({ namespace }: TemporalSettings): Problem {
  return problem(
    'TemporalUnreachable',
    `Temporal has no namespace "${namespace}".`,
    `Check --temporal-namespace, or run: temporal operator namespace create --namespace ${namespace} --retention 30d`,
  );
}
