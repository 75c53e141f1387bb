import { Option } from 'commander';
import type { AddCommand } from '../../add-command.js';
import * as flags from '../../flags.js';

const source = (): Option[] => [
  ...flags.manifestFlags(),
  new Option('-k, --kustomize <dir>', 'folder for Kustomize to build'),
  new Option('--chart <chart>', "a chart, as Helm names it; Helm's further flags go after --"),
  new Option('--version <version>', "the chart's version"),
  new Option('--repo <url>', "the chart's repository"),
  flags.repeatable('--values <file>', "the chart's values"),
  flags.repeatable('--set <key=value>', 'one of its values'),
  new Option('--spec <file>', "the workloads' bounds, steps, checks and order"),
  new Option('--create-namespace', 'create the namespace if it is missing'),
  new Option('--no-prune', 'keep the objects that the release no longer has'),
  new Option('--on-failure <action>', 'rollback (default) or hold'),
  new Option('--on-conflict <action>', 'with another run of the release: refuse (default), wait or replace'),
  new Option('--force', "go on despite the plan's errors, a pending Helm, or another release's object"),
  new Option('--verify-for <duration>', "how long each workload's oldest new pod must run before it succeeds"),
  new Option('--concurrency <number>', 'most existing workloads to roll at once (default: 20)'),
  ...flags.sender(),
  flags.label(),
];

export function addReleaseCommands(add: AddCommand): void {
  add(
    'deploy <NAME> [HELM_FLAGS...]',
    'release a whole application, from files, Kustomize or a chart, and follow that',
    [...source(), ...flags.launching(), ...flags.client(), ...flags.embedding()],
    async () => (await import('./deploy.js')).deploy,
  );
  add(
    'diff <NAME> [HELM_FLAGS...]',
    'show what a deploy would change, prune and restart, and what would go wrong; changes nothing',
    // It takes the whole command line of a deploy, so that one word tells the two apart.
    [
      ...source(),
      flags.namespace(),
      flags.format(),
      ...flags.kubernetes(),
      ...[...flags.launching(), ...flags.temporal(), new Option('--embedded'), new Option('--config <file>')].map(
        (option) => option.hideHelp(),
      ),
    ],
    async () => (await import('./diff.js')).diff,
  );
}
