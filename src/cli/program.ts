import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { WAITING_NAMES } from '../audit/open-runs.js';
import { type AddCommand, commandAdder } from './add-command.js';
import { addHistoryCommands } from './commands/history/index.js';
import { addPipelineCommands } from './commands/pipeline/index.js';
import { addReleaseCommands } from './commands/release/index.js';
import { addSchedulerCommands } from './commands/scheduler/index.js';
import * as flags from './flags.js';
import type { Output } from './views/output.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

/** An undo is a rollout, so it takes every setting but another change. */
const NOT_FOR_UNDO = ['filename', 'param', 'paramFile', 'image', 'images', 'restart', 'newController', 'leaveOld'];

export function createProgram(output: Output): Command {
  const program = new Command('rollward')
    .description('Kubernetes rollouts as durable Temporal workflows.')
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .addHelpText(
      'after',
      '\nTARGET is kind/name, as in deploy/web. REF is a TARGET, release/NAME, pipeline/NAME, a workflow id or a run id.',
    );

  const adderFor = (parent: Command): AddCommand => commandAdder(parent, output);
  const add = adderFor(program);

  add(
    'dev',
    'run Temporal, a worker and the console on this machine',
    [
      new Option('--sandbox', 'also run a throwaway cluster, with simulated kubelets').conflicts([
        'context',
        'kubeconfig',
      ]),
      new Option('--kubernetes <version>', "the sandbox's Kubernetes version, such as 1.23 (default: the newest)"),
      new Option('--gateway', "put a real Traefik in front of the sandbox's pods, which then answer HTTP"),
      new Option('--gateway-port <number>', "the gateway's port (default: 8000)")
        .argParser(flags.port)
        .implies({ gateway: true }),
      ...flags.kubernetes(),
      flags.cluster(),
      flags.namespaces(),
      flags.config(),
      flags.temporalNamespace(),
      flags.keyFile(),
      new Option(
        '--port <number>',
        "Temporal's port (default: that of a loopback TEMPORAL_ADDRESS, or 7233)",
      ).argParser(flags.port),
      new Option(
        '--ui-port <number>',
        "the web UI's port (default: Temporal's plus 1000, or minus if that is too high)",
      ).argParser(flags.port),
      new Option('--console-port <number>', "the console's port (default: 8400, or a free one)").argParser(flags.port),
      new Option('--db <file>', "Temporal's SQLite file (default: one for each cluster, in your data folder)"),
      ...flags.monitoring('text'),
    ],
    async () => (await import('./commands/dev.js')).dev,
  );

  add(
    'worker',
    'run rollouts on one cluster',
    [...flags.kubernetes(), flags.namespaces(), flags.config(), ...flags.temporal(), ...flags.monitoring('json')],
    async () => (await import('./commands/worker.js')).worker,
  );

  addReleaseCommands(add);

  add(
    'start [TARGET]',
    'start a rollout and follow it',
    [...flags.inputFlags(), ...flags.launching(), ...flags.client(), ...flags.embedding()],
    async () => (await import('./commands/start.js')).start,
  );

  add(
    'plan [TARGET]',
    'show what a rollout would do and what would go wrong; changes nothing',
    [...flags.inputFlags(), flags.namespace(), flags.format(), flags.config(), ...flags.kubernetes()],
    async () => (await import('./commands/plan.js')).plan,
  );
  add(
    'undo <TARGET>',
    'roll a workload or release/NAME back to an earlier revision, and follow that',
    [
      ...flags.inputFlags().filter((option) => !NOT_FOR_UNDO.includes(option.attributeName())),
      ...flags.launching(),
      ...flags.client(),
      ...flags.embedding(),
    ],
    async () => (await import('./commands/start.js')).undo,
  );

  add(
    'list',
    'show what is open on every cluster, with what needs a person first',
    [
      new Option('--waiting <what>', 'only what waits for this').choices(WAITING_NAMES),
      new Option('--children', 'also list the stages that need nobody'),
      new Option('-w, --watch', 'keep the list current'),
      flags.listFormat(),
      ...flags.listScope(),
    ],
    async () => (await import('./commands/list.js')).list,
  );
  add(
    'console',
    'serve the web console',
    [
      new Option('--port <number>', 'the port (default: 8400)').argParser(flags.port),
      new Option('--host <address>', 'listen here; any but loopback needs OIDC').default('127.0.0.1'),
      new Option('--config <file>', 'the OIDC provider, and who may do what').env('ROLLWARD_CONSOLE_CONFIG'),
      ...flags.temporal().filter((option) => option.name() !== 'cluster'),
    ],
    async () => (await import('./commands/console.js')).serveConsole,
  );
  add(
    'status <REF>',
    'show where a rollout stands, and what it waits for',
    [new Option('-w, --watch', 'follow it to the end'), flags.waitTimeout(), ...flags.temporalOnly()],
    async () => (await import('./commands/status.js')).status,
  );
  const steer = () => import('./commands/steer.js');
  add('pause <REF>', 'stop taking steps', flags.signalling(), async () => (await steer()).pause);
  add('resume <REF>', 'go on after a pause or a hold', flags.signalling(), async () => (await steer()).resume);
  add(
    'approve <REF>',
    'show the change, and open the gate that is waiting',
    [
      new Option('--step <name>', "the gate's name; needed where there are several"),
      new Option('--all', 'open the later gates too'),
      ...flags.signalling(),
    ],
    async () => (await steer()).approve,
  );
  add(
    'abort <REF>',
    'go back to the earlier version, and follow that',
    [...flags.sender(), flags.detach(), flags.waitTimeout(), ...flags.temporalOnly()],
    async () => (await steer()).abort,
  );

  add(
    'recover <TARGET>',
    'end an abandoned rollout, without Temporal',
    [
      new Option('--finish', 'go on to the new version').conflicts('revert'),
      new Option('--revert', 'go back to the earlier version'),
      new Option('--progress-deadline <duration>', "longest time without progress (default: the rollout's own)"),
      ...flags.sender(),
      flags.namespace(),
      flags.format(),
      ...flags.kubernetes(),
    ],
    async () => (await import('./commands/recover.js')).recover,
  );

  add(
    'convert',
    "print the objects of some files in today's API forms",
    [
      ...flags.manifestFlags(),
      new Option('--to-kubernetes <version>', 'write them for this old version instead').choices(['1.5']),
      new Option('--to-deployment', 'turn each DeploymentConfig into a Deployment'),
      new Option(
        '--write-spec <path>',
        'write the input that an Argo Rollout becomes to this file, or into this folder',
      ),
      new Option('-o, --output <format>', 'output format; json gives one List').choices(['yaml', 'json']),
    ],
    async () => (await import('./commands/convert.js')).convert,
  );

  addSchedulerCommands(
    adderFor(program.command('scheduler').description('convert, check and upgrade kube-scheduler configuration')),
  );

  addPipelineCommands(adderFor(program.command('pipeline').description('run many stages, in order, as one workflow')));

  addHistoryCommands(add, adderFor);
  add(
    'report <REF>',
    'write one self-contained HTML page about a rollout',
    [
      flags.fromArchive(),
      new Option('--to <file>', 'the page, or - for standard output (default: named after the run, in this folder)'),
      ...flags.temporalOnly(),
    ],
    async () => (await import('./commands/report.js')).report,
  );

  add(
    'doctor',
    'check connections, workers, permissions and retention',
    [flags.namespace(), flags.format(), flags.config(), ...flags.kubernetes(), ...flags.temporal()],
    async () => (await import('./commands/doctor.js')).doctor,
  );

  add(
    'codec-server',
    "encrypt and decrypt payloads for Temporal's CLI and web UI",
    [
      flags.keyFile(),
      new Option('--port <number>', 'the port').argParser(flags.port).default(8081),
      new Option('--host <address>', 'listen here; any but loopback needs a token').default('127.0.0.1'),
      new Option('--origin <url>', 'a web UI that may call it; may be repeated').argParser(flags.origins),
      new Option('--token-file <file>', 'demand this bearer token').env('ROLLWARD_CODEC_TOKEN_FILE'),
      new Option('--max-body <MiB>', 'the largest request').argParser(flags.mebibytes).default(16),
    ],
    async () => (await import('./commands/codec-server.js')).codecServer,
  );

  return program;
}
