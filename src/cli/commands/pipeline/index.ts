import { Option } from 'commander';
import type { AddCommand } from '../../add-command.js';
import {
  collect,
  label,
  launching,
  manifestFlags,
  repeatable,
  sender,
  signalling,
  temporalOnly,
  waitTimeout,
} from '../../flags.js';

const source = (): Option[] => [
  new Option('-f, --filename <path>', 'a pipeline file; or manifest files, folders, or - for standard input')
    .argParser(collect)
    .makeOptionMandatory(),
  ...manifestFlags().filter((option) => option.attributeName() !== 'filename'),
  new Option('--name <name>', "the pipeline's name (default: the file's own, the Helm release, or the first workload)"),
  new Option('--concurrency <number>', 'most stages at once (default: 4)'),
  new Option('--on-failure <action>', 'hold (default), or rollback: undo the finished stages'),
  new Option(
    '--on-conflict <action>',
    'with a pipeline of the same name or objects: refuse (default), wait or replace',
  ),
  new Option('--force', "go on despite the errors of a stage's pre-flight, and change a Secret that Helm owns"),
  new Option('--verify-for <duration>', "how long each rollout's oldest new pod must run before it succeeds"),
  ...sender(),
  label(),
];

export function addPipelineCommands(add: AddCommand): void {
  add(
    'start',
    'start a pipeline and follow it',
    [...source(), ...launching(), ...temporalOnly()],
    async () => (await import('./start.js')).pipelineStart,
  );
  add(
    'plan',
    "show the order, each window's next opening, and every stage's pre-flight; changes nothing",
    [...source(), waitTimeout(), ...temporalOnly()],
    async () => (await import('./start.js')).pipelinePlan,
  );
  add(
    'retry <REF> <STAGE>',
    'run a failed stage again',
    [
      new Option('--with <file>', "YAML or JSON to merge over the stage's input"),
      repeatable('--set <key=value>', 'one field of it, such as images.app=web:v3'),
      ...signalling(),
    ],
    async () => (await import('./steer.js')).retry,
  );
  add('skip <REF> <STAGE>', 'go on without a stage', signalling(), async () => (await import('./steer.js')).skip);
}
