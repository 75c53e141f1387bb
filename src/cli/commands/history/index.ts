import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseTime } from '../../../audit/time.js';
import { OUTCOME_NAMES } from '../../../client/shared/filter.js';
import { invalidInput } from '../../../model/findings.js';
import type { AddCommand } from '../../add-command.js';
import { checked, format, fromArchive, listFormat, listScope } from '../../flags.js';

function time(value: string): number {
  const parsed = parseTime(value, Date.now());
  if (parsed !== undefined) return parsed;
  throw new InvalidArgumentError(
    'Give a time such as 2026-03-01T14:05Z, 2026-03-01 or 14:05, or a duration such as 2h.',
  );
}

function outcomes(value: string, earlier: string[] = []): string[] {
  const names = value.split(',').map((name) => name.trim());
  if (names.every((name) => OUTCOME_NAMES.includes(name))) return [...earlier, ...names];
  throw new InvalidArgumentError(`Use ${OUTCOME_NAMES.join(', ')}.`);
}

function labels(value: string, earlier: string[][] = []): string[][] {
  const split = value.indexOf('=');
  if (split < 1) throw new InvalidArgumentError('Write it as key=value.');
  return [...earlier, [value.slice(0, split), value.slice(split + 1)]];
}

const limit = checked((value) => /^[1-9]\d*$/.test(value), 'Give a whole number above 0.', Number);

function digest(value: string): string {
  if (!/^[\da-f]{64}$/i.test(value)) throw new InvalidArgumentError('Give the 64 hex digits that were printed.');
  return value.toLowerCase();
}

/** Refuses the empty value of `--to "$DIR"` with the variable unset, which would otherwise mean the current folder. */
const folder = checked((value) => value !== '', 'Give a folder.', String);

const listing = (): Option[] => [
  new Option('--outcome <names>', 'only these outcomes, or running; separated by commas').argParser(outcomes),
  new Option('--parent <id>', 'only the stages of the pipeline or release with this workflow id'),
  new Option('--children', "also list each release's stages"),
  new Option('--actor <name>', 'only what this actor asked for'),
  new Option('--approver <name>', 'only what this actor approved'),
  new Option('--label <key=value>', 'only with this label; may be repeated').argParser(labels),
  new Option('--since <time>', 'started at or after this time (local, without an offset), or this long ago').argParser(
    time,
  ),
  new Option('--until <time>', 'started at or before this time, or this long ago').argParser(time),
  new Option('--limit <number>', 'only the newest so many').argParser(limit),
  new Option('--at <time>', 'say which versions of TARGET were serving then')
    .argParser(time)
    .conflicts(['outcome', 'parent', 'actor', 'approver', 'label', 'since', 'until', 'limit', 'stats']),
  new Option('--stats', 'give frequency, failure rate, duration and time to restore').conflicts(['outcome', 'limit']),
  fromArchive().argParser(folder),
  listFormat(),
];

export function addHistoryCommands(add: AddCommand, adderFor: (parent: Command) => AddCommand): void {
  const history = add(
    'history [TARGET]',
    'list runs, newest first: of a workload, a release or a pipeline, or those that changed an object such as cm/settings; without TARGET, of every cluster and namespace',
    [...listing(), ...listScope()],
    async () => (await import('./list.js')).history,
  );
  history.hook('preSubcommand', refuseEarlyFlags);

  const addBelow = adderFor(history);
  addBelow(
    'export',
    'add the rollouts that have ended to an archive',
    [new Option('--to <dir>', 'the archive').argParser(folder).makeOptionMandatory(), format(), ...listScope()],
    async () => (await import('./export.js')).historyExport,
  );
  addBelow(
    'verify <DIR>',
    'check that no record of an archive was changed, removed or reordered, and print its digest',
    [new Option('--digest <hex>', 'a digest kept from an earlier export or check').argParser(digest), format()],
    async () => (await import('./verify.js')).historyVerify,
  );
}

/** A flag before the subcommand is the listing's, and would be dropped in silence. */
function refuseEarlyFlags(history: Command, subcommand: Command): void {
  const early = history.options.find((option) => history.getOptionValueSource(option.attributeName()) === 'cli');
  if (!early) return;
  throw invalidInput(`${early.long ?? ''} comes before "${subcommand.name()}".`, 'Put the flags after it.');
}
