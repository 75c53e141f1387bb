import type { Filter, Selection } from '../../../audit/filter.js';
import { select } from '../../../audit/rows.js';
import { servingAt } from '../../../audit/serving.js';
import { statsOf } from '../../../audit/stats.js';
import { readArchive } from '../../../client/archive.js';
import { resolveFilter } from '../../../client/shared/filter.js';
import { invalidInput } from '../../../model/findings.js';
import { EXIT } from '../../../model/result.js';
import { findKind } from '../../../model/target.js';
import { count } from '../../../model/wording.js';
import type { TemporalOptions } from '../../../temporal/settings.js';
import { type Format, render } from '../../views/formats.js';
import { recordsView, scopeLine, servingView, statsView } from '../../views/history.js';
import type { Output } from '../../views/output.js';

interface HistoryOptions
  extends TemporalOptions,
    Omit<Filter, 'target' | 'object' | 'parentId' | 'outcomes' | 'labels'> {
  outcome?: Filter['outcomes'];
  label?: Filter['labels'];
  parent?: string;
  limit?: number;
  at?: number;
  stats?: boolean;
  from?: string;
  output: Format;
}

export async function history(options: HistoryOptions, output: Output, target: string | undefined): Promise<number> {
  const { at, since, until } = options;
  const filter = filterOf(options, target);
  output.say(scopeLine(filter));
  const { records, cut } = await selectRecords(options, output, filter);

  const view =
    at !== undefined
      ? servingView(servingAt(records, at))
      : options.stats
        ? statsView(statsOf(records, { since, until: Math.min(until ?? Infinity, Date.now()) }))
        : recordsView(records, filter);
  process.stdout.write(render(view, options.output));

  const incomplete = records.filter((record) => record.incomplete !== undefined).length;
  if (records.length === 0)
    output.say(filter.object ? `No run that matches has changed ${filter.object}.` : 'No rollout matches.');
  if (incomplete > 0) output.say(`Marked as incomplete: ${count(incomplete, 'record')}.`);
  if (cut) output.say(`--limit cut the list: these are the newest ${records.length}, and there are more.`);
  return EXIT.ok;
}

async function selectRecords(options: HistoryOptions, output: Output, filter: Filter): Promise<Selection> {
  const { from, limit, at, since, until } = options;
  if (from !== undefined) {
    const records = readArchive(from, (faults) => output.findings(faults)).map(({ record }) => record);
    return select(records, filter, limit);
  }
  // Temporal's client is slow to import, and an archive does not need it.
  const { connect } = await import('../../../temporal/connection.js');
  const { checkRetention, listRecords } = await import('../../../client/list.js');
  const client = await connect(options);
  const earliest = at ?? since ?? until;
  if (earliest !== undefined) output.findings(await checkRetention(client, earliest));
  return listRecords(client, filter, limit);
}

function filterOf(options: HistoryOptions, target: string | undefined): Filter {
  const { cluster, namespace, outcome: outcomes, parent: parentId, actor, approver, label: labels } = options;
  const { since, until, at } = options;
  if (since !== undefined && until !== undefined && since > until)
    throw invalidInput('--since is later than --until.', 'A duration counts back from now: --since 2d --until 1d.');
  if (at !== undefined && !findKind(target?.split('/')[0] ?? ''))
    throw invalidInput(
      '--at needs a TARGET that is a workload.',
      'Write it as in: rollward history deploy/web --at 14:05',
    );
  if (at !== undefined && at > Date.now())
    throw invalidInput(`--at: ${new Date(at).toISOString()} is in the future.`, 'A time without an offset is local.');
  // The statistics are of rollouts, so they count a release's children and leave the release out.
  const children = options.stats ?? options.children;
  return resolveFilter({
    cluster,
    namespace,
    target,
    children,
    outcomes,
    parentId,
    actor,
    approver,
    labels,
    since,
    until,
  });
}
