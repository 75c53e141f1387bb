import { InvalidArgumentError, Option } from 'commander';
import { invalidInput } from '../model/findings.js';
import { SCALAR_FIELDS } from '../model/input-fields.js';
import { DNS_LABEL } from '../model/target.js';
import { DEFAULT_CLUSTER } from '../model/workflow-contract.js';

const kebab = (field: string): string => field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
export const repeatable = (flags: string, description: string): Option =>
  new Option(flags, `${description}; may be repeated`).argParser(collect);

/** A parser for a flag whose value must pass `test`. */
export function checked<T>(test: (value: string) => boolean, remedy: string, read: (value: string) => T) {
  return (value: string): T => {
    if (!test(value)) throw new InvalidArgumentError(remedy);
    return read(value);
  };
}

const dnsLabel = checked((value) => DNS_LABEL.test(value), 'Use lower-case letters, digits and "-".', String);
export const port = checked((value) => /^0*[1-9]\d*$/.test(value) && Number(value) <= 65535, 'Use 1 to 65535.', Number);
export const mebibytes = checked((value) => /^[1-9]\d*$/.test(value) && Number(value) <= 256, 'Use 1 to 256.', Number);

export function origins(value: string, earlier: string[] = []): string[] {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || value.includes('*'))
    throw new InvalidArgumentError("Give the web UI's address, such as http://127.0.0.1:8233.");
  return [...earlier, url.origin];
}

const SERVER_SETTINGS = ['address', 'temporalNamespace', 'profile'];

export const cluster = (): Option =>
  new Option('--cluster <name>', "the cluster's name in Rollward")
    .env('ROLLWARD_CLUSTER')
    .default(DEFAULT_CLUSTER)
    .argParser(dnsLabel);
export const namespace = (): Option => new Option('-n, --namespace <name>', 'Kubernetes namespace').argParser(dnsLabel);
export const format = (): Option => new Option('-o, --output <format>', 'output format').choices(['text', 'json']);
export const waitTimeout = (): Option =>
  new Option('--wait-timeout <duration>', 'stop following after this long; the rollout goes on');
export const detach = (): Option => new Option('--detach', 'do not follow the rollout');
export const namespaces = (): Option =>
  new Option('--namespaces <names>', 'act only in these namespaces, separated by commas')
    .env('ROLLWARD_NAMESPACES')
    .argParser((value) => value.split(',').map((name) => dnsLabel(name.trim())));
export const config = (): Option =>
  new Option('--config <file>', "the worker's configuration: checks, notifications and approvals").env(
    'ROLLWARD_CONFIG',
  );
export const monitoring = (logFormat: 'json' | 'text'): Option[] => [
  new Option('--http-port <number>', 'serve /healthz, /readyz and /metrics on this port')
    .env('ROLLWARD_HTTP_PORT')
    .argParser(port),
  new Option('--http-host <address>', 'the IP address for --http-port (default: 127.0.0.1)').env('ROLLWARD_HTTP_HOST'),
  new Option('--log-format <format>', 'format of the log')
    .env('ROLLWARD_LOG_FORMAT')
    .choices(['json', 'text'])
    .default(logFormat),
  new Option('--log-level <level>', 'the least that is logged')
    .env('ROLLWARD_LOG_LEVEL')
    .choices(['info', 'warn', 'error'])
    .default('info'),
];
export const temporalNamespace = (): Option =>
  new Option('--temporal-namespace <name>', 'Temporal namespace (default: TEMPORAL_NAMESPACE)');
export const keyFile = (): Option =>
  new Option('--key-file <file>', 'keys that encrypt what Temporal stores (default: ROLLWARD_KEY_FILE)');
export const kubernetes = (): Option[] => [
  new Option('--kubeconfig <file>', 'kubeconfig file (default: KUBECONFIG, as for kubectl)'),
  new Option('--context <name>', 'kubeconfig context'),
];
export const temporal = (): Option[] => [
  cluster(),
  new Option('--address <host:port>', 'Temporal server (default: TEMPORAL_ADDRESS, or 127.0.0.1:7233)'),
  temporalNamespace(),
  new Option('--profile <name>', 'profile of the Temporal CLI'),
  new Option('--local-port <number>', 'use the server of an --embedded command, whatever the environment says')
    .argParser(port)
    .conflicts(SERVER_SETTINGS),
  keyFile(),
];
export const sender = (): Option[] => [
  new Option('--actor <name>', 'who is asking'),
  new Option('--reason <text>', 'why'),
];

export const label = (): Option => repeatable('--label <key=value>', 'label for the audit trail');
export const fromArchive = (): Option =>
  new Option('--from <dir>', 'read an archive, not Temporal').conflicts([...SERVER_SETTINGS, 'localPort']);

export const client = (): Option[] => [namespace(), format(), ...temporal()];

/** For commands that call `withServers`. It goes with `client`, since `temporalOnly` has the same Kubernetes flags. */
export const embedding = (): Option[] => [
  new Option('--embedded', 'run Temporal and a worker for the length of this command').conflicts([
    ...SERVER_SETTINGS,
    'localPort',
    'detach',
  ]),
  ...kubernetes(),
  // Not bound to the variable, which would then pass for the flag, and be refused without --embedded.
  new Option('--config <file>', "the embedded worker's configuration (default: ROLLWARD_CONFIG)"),
];

/** For commands that talk only to Temporal. They accept the Kubernetes flags just to explain why those do not apply. */
export const temporalOnly = (): Option[] => [
  ...client(),
  ...kubernetes().map((option) =>
    option.hideHelp().argParser(() => {
      throw invalidInput(
        `${option.long ?? ''} does not apply: the worker decides which cluster it acts on.`,
        'Choose a worker with --cluster.',
      );
    }),
  ),
];

/** For lists. There the cluster is a filter, so it has no default. */
export const listScope = (): Option[] =>
  temporalOnly()
    .filter((option) => option.name() !== 'output')
    .map((option) => (option.name() === 'cluster' ? option.default(undefined) : option));

export const listFormat = (): Option =>
  new Option('-o, --output <format>', 'output format').choices(['table', 'json', 'jsonl', 'csv']).default('table');

/** For commands that send a run a signal. */
export const signalling = (): Option[] => [...sender(), ...temporalOnly()];

export const manifestFlags = (): Option[] => [
  repeatable('-f, --filename <path>', 'manifest file, folder, or - for standard input'),
  repeatable('-p, --param <key=value>', 'parameter of an OpenShift Template'),
  new Option('--param-file <file>', 'file of key=value lines; -p wins over it').argParser(collect),
];

export const inputFlags = (): Option[] => [
  ...manifestFlags(),
  new Option('--spec <file>', 'the whole input, as YAML or JSON; flags win over it'),
  repeatable('--images <container=image>', 'new image of one container'),
  ...Object.entries(SCALAR_FIELDS).map(
    ([field, [argument, help]]) => new Option(`--${kebab(field)} ${argument}`.trim(), help),
  ),
  label(),
];

export const launching = (): Option[] => [
  new Option('--id <id>', 'workflow id and idempotency key: a second start gets the recorded result'),
  new Option('--again', 'run although --id has a recorded result'),
  detach(),
  waitTimeout(),
];
