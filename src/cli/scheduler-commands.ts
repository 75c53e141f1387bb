import { type Command, Option } from 'commander';
import type { AddCommand } from './program.js';

/** What the commands of the whole program have in common. */
interface Shared {
  adderFor: (parent: Command) => AddCommand;
  collect: (value: string, earlier?: string[]) => string[];
  namespace: () => Option;
  format: () => Option;
  kubernetes: () => Option[];
}

export function addSchedulerCommands(
  program: Command,
  { adderFor, collect, namespace, format, kubernetes }: Shared,
): void {
  const add = adderFor(program.command('scheduler').description('convert and check kube-scheduler configuration'));
  const files = (): Option =>
    new Option(
      '-f, --filename <path>',
      'configuration, Policy or ConfigMap, or - for standard input; may be repeated',
    ).argParser(collect);
  const weights = (): Option =>
    new Option('--weights <policy>', 'adopt moves default weights to the new defaults; keep preserves them')
      .choices(['adopt', 'keep'])
      .default('adopt');

  add(
    'convert',
    'print a scheduler configuration for another Kubernetes version',
    [
      files().makeOptionMandatory(),
      new Option('--from <version>', 'the version that runs it now (default: one that loads it)'),
      new Option('--to <version>', 'the version to write it for').makeOptionMandatory(),
      weights(),
      format(),
    ],
    async () => (await import('./scheduler-convert.js')).schedulerConvert,
  );

  add(
    'inspect [TARGET]',
    'show the score weights of a file or of running schedulers, and warn of traps',
    [
      files().conflicts(['selector', 'namespace', 'kubeconfig', 'context']),
      new Option('--kubernetes <version>', "the scheduler's version (default for a file: the newest that loads it)"),
      namespace(),
      new Option('-l, --selector <labels>', 'the scheduler pods, by their labels'),
      new Option('--expect <plugin=weight>', 'exit 2 unless it has this weight; may be repeated').argParser(collect),
      new Option(
        '--configz-account <namespace/name>',
        'the ServiceAccount whose token reads /configz (default: kube-system/rollward-configz)',
      ).conflicts('filename'),
      ...kubernetes(),
      format(),
    ],
    async () => (await import('./scheduler-inspect.js')).schedulerInspect,
  );
}
