// Reads the query strings of the API. What is unknown or malformed is refused, since it would match nothing in silence.
import { z } from 'zod';
import type { Filter } from '../../audit/filter.js';
import { parseTime } from '../../audit/time.js';
import { OUTCOME_NAMES, resolveFilter } from '../../client/shared/filter.js';
import { invalidInput } from '../../model/findings.js';
import { parseInput } from '../../model/parse.js';
import { matching, oneOf, reading, text, wholeNumber } from '../../model/schema-parts.js';
import { findKind } from '../../model/target.js';
import { HISTORY_LIMIT } from '../api.js';

type Query = Record<string, string[]>;

const ID = 'a workflow id';
export const workflowId = z.string(ID).min(1, ID).max(1000, ID);
export const runId = matching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/, 'a run id');

const time = reading('a time such as 2026-03-01T14:05Z or 2026-03-01, or a duration such as 2h', (value) =>
  parseTime(String(value), Date.now(), 'utc'),
);
const outcomes = reading(`some of ${OUTCOME_NAMES.join(', ')}, separated by commas`, (value) => {
  const names = String(value).split(/\s*,\s*/);
  return names.every((name) => OUTCOME_NAMES.includes(name)) ? (names as Filter['outcomes']) : undefined;
});
const label = reading('a label as key=value', (value): [string, string] | undefined => {
  const [, key, rest = ''] = /^([^=]+)=(.*)$/s.exec(String(value)) ?? [];
  return key === undefined ? undefined : [key, rest];
});
const name = text(1000).optional();

const place = { target: name, cluster: name, namespace: name };
const statisticsSchema = z.strictObject({
  ...place,
  parent: name,
  children: oneOf('true', 'false').optional(),
  actor: name,
  approver: name,
  label: z.array(label).optional(),
  since: time.optional(),
  until: time.optional(),
});
const historySchema = statisticsSchema.extend({
  outcome: outcomes.optional(),
  limit: wholeNumber(1, HISTORY_LIMIT.most).optional(),
});
const versionsSchema = z.strictObject({ ...place, at: time.optional() });
const runSchema = z.strictObject({ id: workflowId, run: runId.optional() });

function parse<Schema extends z.ZodType>(schema: Schema, query: Query): z.output<Schema> {
  const fields = Object.entries(query).flatMap(([key, all]): [string, unknown][] => {
    const values = all.filter((value) => value !== '');
    if (values.length === 0) return [];
    if (key === 'label') return [[key, values]];
    if (values.length > 1 && key !== 'outcome') throw invalidInput(`${key} is given twice.`, 'Give it once.');
    return [[key, values.join(',')]];
  });
  return parseInput(schema, Object.fromEntries(fields));
}

function filterOf({ parent, label, children, ...given }: z.output<typeof statisticsSchema>): Filter {
  if ((given.since ?? -Infinity) > (given.until ?? Infinity))
    throw invalidInput('since is later than until.', 'A duration counts back from now: since 2d, until 1d.');
  const filter = resolveFilter({ ...given, parentId: parent, labels: label, children: children === 'true' });
  // A page has no current cluster or namespace, as a command has, so one that is left out means all.
  return { ...filter, cluster: given.cluster, namespace: given.namespace };
}

export function runQuery(query: Query): z.output<typeof runSchema> {
  return parse(runSchema, query);
}

export function historyQuery(query: Query): { filter: Filter; limit: number } {
  const { outcome, limit = HISTORY_LIMIT.usual, ...given } = parse(historySchema, query);
  return { filter: { ...filterOf(given), outcomes: outcome }, limit };
}

/** The statistics are of rollouts, so they count a release's children and leave the release out. */
export function statisticsQuery(query: Query): Filter {
  return { ...filterOf(parse(statisticsSchema, query)), children: true };
}

export function versionsQuery(query: Query): { filter: Filter; at: number | undefined } {
  const { at, ...filter } = parse(versionsSchema, query);
  if (!findKind(filter.target?.split('/')[0] ?? ''))
    throw invalidInput('target is not a workload.', 'Give one such as deployment/web.');
  if (at !== undefined && at > Date.now()) throw invalidInput('at is in the future.', 'Give an earlier time.');
  return { filter: resolveFilter(filter), at };
}
