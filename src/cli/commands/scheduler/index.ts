import { Option } from 'commander';
import type { AddCommand } from '../../add-command.js';
import { format, inputFlags, kubernetes, launching, namespace, repeatable, temporalOnly } from '../../flags.js';

const AS_IN_A_ROLLOUT = [
  'progressDeadline',
  'verifyFor',
  'onFailure',
  'onConflict',
  'dryRun',
  'force',
  'reason',
  'actor',
  'label',
];

export function addSchedulerCommands(add: AddCommand): void {
  const selector = (): Option => new Option('-l, --selector <labels>', 'the scheduler pods, by their labels');
  const files = (): Option =>
    repeatable('-f, --filename <path>', 'configuration, Policy or ConfigMap, or - for standard input');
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
    async () => (await import('./convert.js')).schedulerConvert,
  );

  add(
    'inspect [TARGET]',
    'show the score weights of a file or of running schedulers, and warn of traps',
    [
      files().conflicts(['selector', 'namespace', 'kubeconfig', 'context']),
      new Option('--kubernetes <version>', "the scheduler's version (default for a file: the newest that loads it)"),
      namespace(),
      selector(),
      repeatable('--expect <plugin=weight>', 'exit 2 unless it has this weight'),
      new Option(
        '--configz-account <namespace/name>',
        'the ServiceAccount whose token reads /configz (default: kube-system/rollward-configz)',
      ).conflicts('filename'),
      ...kubernetes(),
      format(),
    ],
    async () => (await import('./inspect.js')).schedulerInspect,
  );

  add(
    'upgrade [TARGET]',
    "upgrade a scheduler's image, flags and file together, and verify it; with --expect alone, only verify",
    [
      selector(),
      new Option('--image <image>', 'the new image'),
      new Option('--from <version>', "the version that runs now (default: the live image's tag)"),
      new Option('--to <version>', "the new version (default: the new image's tag)"),
      weights().default(undefined),
      repeatable('--expect <plugin=weight>', 'a weight that every replica must end with'),
      ...inputFlags().filter((option) => AS_IN_A_ROLLOUT.includes(option.attributeName())),
      ...launching(),
      ...temporalOnly(),
    ],
    async () => (await import('./upgrade.js')).schedulerUpgrade,
  );
}
