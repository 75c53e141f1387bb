import type { KubeconfigOptions } from '../../../kubernetes/kubeconfig.js';
import { invalidInput } from '../../../model/findings.js';
import type { ConfigOptions } from '../../files/worker-config.js';
import type { Output } from '../../views/output.js';
import type { LaunchOptions } from './start-run.js';

export interface EmbeddedOptions extends KubeconfigOptions, ConfigOptions {
  embedded?: boolean;
}

/**
 * With `--embedded`, runs Temporal and a worker for the length of `work`, whose options lead to them. Check the input
 * first: a refusal then costs no start, and an open run has no time to end before `work` attaches to it.
 */
export async function withServers<O extends LaunchOptions & KubeconfigOptions & { embedded?: boolean }>(
  options: O,
  output: Output,
  work: (options: O) => Promise<number>,
): Promise<number> {
  if (!options.embedded) return work(options);
  // The worker's modules take a second to load.
  const { runEmbedded } = await import('./embedded-servers.js');
  return runEmbedded(options, output, (localPort) => work({ ...options, localPort }));
}

/** For a command that itself talks only to Temporal, and so would ignore these flags. */
export function refuseWorkerFlags(options: EmbeddedOptions): void {
  const given = (['kubeconfig', 'context', 'config'] as const).find((flag) => options[flag] !== undefined);
  if (options.embedded || !given) return;
  throw invalidInput(
    `--${given} does not apply without --embedded: the worker has its own.`,
    'Choose a worker with --cluster, or add --embedded to run one for this command.',
  );
}
