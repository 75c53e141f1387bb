import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { invalidInput } from '../model/findings.js';
import { SCALAR_FIELDS } from '../model/input-fields.js';
import { DNS_LABEL } from '../model/target.js';
import { DEFAULT_CLUSTER } from '../model/workflow-contract.js';
import type { Output } from './output.js';
import { addSchedulerCommands } from './scheduler-commands.js';

/** Commands are loaded when they run, because the Temporal and Kubernetes clients take a second to import. */
type Load = () => Promise<(options: never, output: Output, argument: never) => Promise<number>>;
export type AddCommand = (usage: string, description: string, options: Option[], load: Load) => void;

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const kebab = (field: string): string => field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function dnsLabel(value: string): string {
  if (!DNS_LABEL.test(value)) throw new InvalidArgumentError('Use lower-case letters, digits and "-".');
  return value;
}

function port(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) < 1 || Number(value) > 65535)
    throw new InvalidArgumentError('Use 1 to 65535.');
  return Number(value);
}

const cluster = (): Option =>
  new Option('--cluster <name>', "the cluster's name in Rollward")
    .env('ROLLWARD_CLUSTER')
    .default(DEFAULT_CLUSTER)
    .argParser(dnsLabel);
const namespace = (): Option => new Option('-n, --namespace <name>', 'Kubernetes namespace').argParser(dnsLabel);
const format = (): Option => new Option('-o, --output <format>', 'output format').choices(['text', 'json']);
const waitTimeout = (): Option =>
  new Option('--wait-timeout <duration>', 'stop following after this long; the rollout goes on');
const detach = (): Option => new Option('--detach', 'do not follow the rollout');
const namespaces = (): Option =>
  new Option('--namespaces <names>', 'act only in these namespaces, separated by commas').argParser((value) =>
    value.split(',').map((name) => dnsLabel(name.trim())),
  );
const temporalNamespace = (): Option =>
  new Option('--temporal-namespace <name>', 'Temporal namespace (default: TEMPORAL_NAMESPACE)');
const kubernetes = (): Option[] => [
  new Option('--kubeconfig <file>', 'kubeconfig file (default: KUBECONFIG, as for kubectl)'),
  new Option('--context <name>', 'kubeconfig context'),
];
const temporal = (): Option[] => [
  cluster(),
  new Option('--address <host:port>', 'Temporal server (default: TEMPORAL_ADDRESS, or 127.0.0.1:7233)'),
  temporalNamespace(),
  new Option('--profile <name>', 'profile of the Temporal CLI'),
];
const sender = (): Option[] => [new Option('--actor <name>', 'who is asking'), new Option('--reason <text>', 'why')];

/** These commands accept the Kubernetes flags only to explain why they do not apply. */
const temporalOnly = (): Option[] => [
  namespace(),
  format(),
  ...temporal(),
  ...kubernetes().map((option) =>
    option.hideHelp().argParser(() => {
      throw invalidInput(
        `${option.long ?? ''} does not apply: the worker decides which cluster it acts on.`,
        'Choose a worker with --cluster.',
      );
    }),
  ),
];

const manifestFlags = (): Option[] => [
  new Option('-f, --filename <path>', 'manifest file, folder, or - for standard input; may be repeated').argParser(
    collect,
  ),
  new Option('-p, --param <key=value>', 'parameter of an OpenShift Template; may be repeated').argParser(collect),
  new Option('--param-file <file>', 'file of key=value lines; -p wins over it').argParser(collect),
];

const inputFlags = (): Option[] => [
  ...manifestFlags(),
  new Option('--spec <file>', 'the whole input, as YAML or JSON; flags win over it'),
  new Option('--images <container=image>', 'new image of one container; may be repeated').argParser(collect),
  ...Object.entries(SCALAR_FIELDS).map(
    ([field, [argument, help]]) => new Option(`--${kebab(field)} ${argument}`.trim(), help),
  ),
  new Option('--label <key=value>', 'label for the audit trail; may be repeated').argParser(collect),
];

const launching = (): Option[] => [
  new Option('--id <id>', 'workflow id and idempotency key: a second start gets the recorded result'),
  new Option('--again', 'run although --id has a recorded result'),
  detach(),
  waitTimeout(),
];

/** An undo is a rollout, so it takes every setting but another change. */
const NOT_FOR_UNDO = ['filename', 'param', 'paramFile', 'image', 'images', 'restart', 'newController', 'leaveOld'];

export function createProgram(output: Output, done: (exitCode: number) => void): Command {
  const program = new Command('rollward')
    .description('Kubernetes rollouts as durable Temporal workflows.')
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .addHelpText('after', '\nTARGET is kind/name, as in deploy/web. REF is a TARGET, a workflow id or a run id.');

  const adderFor =
    (parent: Command): AddCommand =>
    (usage, description, options, load) => {
      const command = parent.command(usage).description(description);
      for (const option of options) command.addOption(option);
      command.action(async () => {
        done(await (await load())(command.opts<never>(), output, command.args[0] as never));
      });
    };
  const add = adderFor(program);

  add(
    'dev',
    'run Temporal and a worker on this machine',
    [
      new Option('--sandbox', 'also run a throwaway cluster, with simulated kubelets').conflicts([
        'context',
        'kubeconfig',
      ]),
      new Option('--kubernetes <version>', "the sandbox's Kubernetes version, such as 1.23 (default: the newest)"),
      ...kubernetes(),
      cluster(),
      namespaces(),
      temporalNamespace(),
      new Option(
        '--port <number>',
        "Temporal's port (default: that of a loopback TEMPORAL_ADDRESS, or 7233)",
      ).argParser(port),
      new Option('--ui-port <number>', "the web UI's port (default: 1000 above Temporal's)").argParser(port),
      new Option('--db <file>', "Temporal's SQLite file (default: one for each cluster, in your data folder)"),
    ],
    async () => (await import('./dev.js')).dev,
  );

  add(
    'worker',
    'run rollouts on one cluster',
    [...kubernetes(), namespaces(), ...temporal()],
    async () => (await import('./worker.js')).worker,
  );

  add(
    'start [TARGET]',
    'start a rollout and follow it',
    [...inputFlags(), ...launching(), ...temporalOnly()],
    async () => (await import('./start.js')).start,
  );

  add(
    'plan [TARGET]',
    'show what a rollout would do and what would go wrong; changes nothing',
    [...inputFlags(), namespace(), format(), ...kubernetes()],
    async () => (await import('./plan.js')).plan,
  );
  add(
    'undo <TARGET>',
    'roll back to an earlier revision, and follow that',
    [
      ...inputFlags().filter((option) => !NOT_FOR_UNDO.includes(option.attributeName())),
      ...launching(),
      ...temporalOnly(),
    ],
    async () => (await import('./undo.js')).undo,
  );

  add(
    'status <REF>',
    'show where a rollout stands, and what it waits for',
    [new Option('-w, --watch', 'follow it to the end'), waitTimeout(), ...temporalOnly()],
    async () => (await import('./status.js')).status,
  );
  add(
    'pause <REF>',
    'stop taking steps',
    [...sender(), ...temporalOnly()],
    async () => (await import('./steer.js')).pause,
  );
  add(
    'resume <REF>',
    'go on after a pause or a hold',
    [...sender(), ...temporalOnly()],
    async () => (await import('./steer.js')).resume,
  );
  add(
    'abort <REF>',
    'go back to the earlier version, and follow that',
    [...sender(), detach(), waitTimeout(), ...temporalOnly()],
    async () => (await import('./steer.js')).abort,
  );

  add(
    'recover <TARGET>',
    'end an abandoned rollout, without Temporal',
    [
      new Option('--finish', 'go on to the new version').conflicts('revert'),
      new Option('--revert', 'go back to the earlier version'),
      new Option('--progress-deadline <duration>', "longest time without progress (default: the rollout's own)"),
      ...sender(),
      namespace(),
      format(),
      ...kubernetes(),
    ],
    async () => (await import('./recover.js')).recover,
  );

  add(
    'convert',
    "print the objects of some files in today's API forms",
    [
      ...manifestFlags(),
      new Option('--to-kubernetes <version>', 'write them for this old version instead').choices(['1.5']),
      new Option('--to-deployment', 'turn each DeploymentConfig into a Deployment'),
      new Option('-o, --output <format>', 'output format; json gives one List').choices(['yaml', 'json']),
    ],
    async () => (await import('./convert.js')).convert,
  );

  addSchedulerCommands(program, { adderFor, collect, namespace, format, kubernetes });

  add(
    'doctor',
    'check connections, workers, permissions and retention',
    [namespace(), format(), ...kubernetes(), ...temporal()],
    async () => (await import('./doctor.js')).doctor,
  );

  return program;
}
