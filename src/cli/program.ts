import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { addCodecCommands } from './codec-commands.js';
import {
  cluster,
  config,
  detach,
  format,
  inputFlags,
  keyFile,
  kubernetes,
  launching,
  manifestFlags,
  monitoring,
  namespace,
  namespaces,
  port,
  sender,
  temporal,
  temporalNamespace,
  temporalOnly,
  waitTimeout,
} from './flags.js';
import { addHistoryCommands } from './commands/history/index.js';
import type { Output } from './views/output.js';
import { addPipelineCommands } from './commands/pipeline/index.js';
import { addSchedulerCommands } from './commands/scheduler/index.js';

/** Commands are loaded when they run, because the Temporal and Kubernetes clients take a second to import. */
type Load = () => Promise<(options: never, output: Output, ...words: never[]) => Promise<number>>;
export type AddCommand = (usage: string, description: string, options: Option[], load: Load) => Command;

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

/** An undo is a rollout, so it takes every setting but another change. */
const NOT_FOR_UNDO = ['filename', 'param', 'paramFile', 'image', 'images', 'restart', 'newController', 'leaveOld'];

export function createProgram(output: Output, done: (exitCode: number) => void): Command {
  const program = new Command('rollward')
    .description('Kubernetes rollouts as durable Temporal workflows.')
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .addHelpText(
      'after',
      '\nTARGET is kind/name, as in deploy/web. REF is a TARGET, pipeline/NAME, a workflow id or a run id.',
    );

  const adderFor =
    (parent: Command): AddCommand =>
    (usage, description, options, load) => {
      const command = parent.command(usage).description(description);
      for (const option of options) command.addOption(option);
      return command.action(async () => {
        done(await (await load())(command.opts<never>(), output, ...(command.args as never[])));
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
      config(),
      temporalNamespace(),
      keyFile(),
      new Option(
        '--port <number>',
        "Temporal's port (default: that of a loopback TEMPORAL_ADDRESS, or 7233)",
      ).argParser(port),
      new Option(
        '--ui-port <number>',
        "the web UI's port (default: Temporal's plus 1000, or minus if that is too high)",
      ).argParser(port),
      new Option('--db <file>', "Temporal's SQLite file (default: one for each cluster, in your data folder)"),
      ...monitoring('text'),
    ],
    async () => (await import('./commands/dev.js')).dev,
  );

  add(
    'worker',
    'run rollouts on one cluster',
    [...kubernetes(), namespaces(), config(), ...temporal(), ...monitoring('json')],
    async () => (await import('./commands/worker.js')).worker,
  );

  add(
    'start [TARGET]',
    'start a rollout and follow it',
    [...inputFlags(), ...launching(), ...temporalOnly()],
    async () => (await import('./commands/start.js')).start,
  );

  add(
    'plan [TARGET]',
    'show what a rollout would do and what would go wrong; changes nothing',
    [...inputFlags(), namespace(), format(), config(), ...kubernetes()],
    async () => (await import('./commands/plan.js')).plan,
  );
  add(
    'undo <TARGET>',
    'roll back to an earlier revision, and follow that',
    [
      ...inputFlags().filter((option) => !NOT_FOR_UNDO.includes(option.attributeName())),
      ...launching(),
      ...temporalOnly(),
    ],
    async () => (await import('./commands/undo.js')).undo,
  );

  add(
    'status <REF>',
    'show where a rollout stands, and what it waits for',
    [new Option('-w, --watch', 'follow it to the end'), waitTimeout(), ...temporalOnly()],
    async () => (await import('./commands/status.js')).status,
  );
  add(
    'pause <REF>',
    'stop taking steps',
    [...sender(), ...temporalOnly()],
    async () => (await import('./commands/steer.js')).pause,
  );
  add(
    'resume <REF>',
    'go on after a pause or a hold',
    [...sender(), ...temporalOnly()],
    async () => (await import('./commands/steer.js')).resume,
  );
  add(
    'approve <REF>',
    'show the change, and open the gate that is waiting',
    [
      new Option('--step <name>', "the gate's name; needed where there are several"),
      new Option('--all', 'open the later gates too'),
      ...sender(),
      ...temporalOnly(),
    ],
    async () => (await import('./commands/approve.js')).approve,
  );
  add(
    'abort <REF>',
    'go back to the earlier version, and follow that',
    [...sender(), detach(), waitTimeout(), ...temporalOnly()],
    async () => (await import('./commands/steer.js')).abort,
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
    async () => (await import('./commands/recover.js')).recover,
  );

  add(
    'convert',
    "print the objects of some files in today's API forms",
    [
      ...manifestFlags(),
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
      new Option('--from <dir>', 'read an archive, not Temporal').conflicts([
        'address',
        'temporalNamespace',
        'profile',
      ]),
      new Option('--to <file>', 'the page, or - for standard output (default: named after the run, in this folder)'),
      ...temporalOnly(),
    ],
    async () => (await import('./commands/report.js')).report,
  );

  add(
    'doctor',
    'check connections, workers, permissions and retention',
    [namespace(), format(), config(), ...kubernetes(), ...temporal()],
    async () => (await import('./commands/doctor.js')).doctor,
  );

  addCodecCommands(add);

  return program;
}
