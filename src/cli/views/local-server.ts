import { resolve } from 'node:path';
import { shellWord } from '../../client/shared/wording.js';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig.js';
import { DEFAULT_CLUSTER } from '../../model/workflow-contract.js';
import type { TemporalOptions } from '../../temporal/settings.js';
import type { ConfigOptions } from '../files/worker-config.js';
import type { ClientOptions } from '../options.js';

/** The path is absolute, since another terminal may be in another folder. */
const fileFlag = (flag: string, path: string | undefined): string[] => (path ? [flag, shellWord(resolve(path))] : []);
const keyFlag = ({ keyFile = process.env.ROLLWARD_KEY_FILE }: TemporalOptions): string[] =>
  fileFlag('--key-file', keyFile);

/** What a command in another terminal needs to reach the same local server. */
export function serverFlags(options: TemporalOptions): string[] {
  return options.localPort === undefined ? [] : ['--local-port', String(options.localPort), ...keyFlag(options)];
}

/** For a run that `--embedded` leaves open. `dev` gets the same port, so that the commands printed so far still work. */
export function partingLines(
  options: ClientOptions & KubeconfigOptions & ConfigOptions & { localPort: number },
): string[] {
  const { kubeconfig, context = '', cluster, config, localPort } = options;
  const flags = [
    ...fileFlag('--kubeconfig', kubeconfig),
    `--context ${shellWord(context)}`,
    ...(cluster === DEFAULT_CLUSTER ? [] : [`--cluster ${cluster}`]),
    ...fileFlag('--config', config),
    ...keyFlag(options),
    `--port ${localPort} --temporal-namespace default`,
  ];
  return [
    'Temporal and the worker stop with this command. The run stays open, and nothing goes on until you run the command again.',
    'To steer the run, or to end a hold, first start them in another terminal:',
    `  rollward dev ${flags.join(' ')}`,
  ];
}
