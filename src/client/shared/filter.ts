import { type Filter, RUNNING } from '../../audit/filter.js';
import { invalidInput } from '../../model/findings.js';
import { parseObjectLabel } from '../../model/object-target.js';
import { OUTCOMES } from '../../model/outcomes.js';
import { isReleaseTarget } from '../../model/release.js';
import { findKind, formatTarget, isPipelineTarget, namespaceFor, parseTarget } from '../../model/target.js';
import { DEFAULT_CLUSTER } from '../../model/workflow-contract.js';

export const OUTCOME_NAMES: string[] = [...OUTCOMES, RUNNING];

/** Spells a TARGET as records do. With a TARGET, a cluster or namespace that is left out means the default, not all. */
export function resolveFilter(filter: Filter): Filter {
  const { target, cluster = DEFAULT_CLUSTER } = filter;
  if (target === undefined) return filter;
  const namespace = namespaceFor(target, filter.namespace);
  const placed = { ...filter, cluster, namespace };
  if (isPipelineTarget(target) || isReleaseTarget(target)) return placed;
  return findKind(target.split('/')[0] ?? '')
    ? { ...placed, target: formatTarget(parseTarget(target, 'TARGET')) }
    : { ...placed, target: undefined, object: parseObjectLabel(target, 'TARGET') };
}

/** Refuses what would otherwise match nothing in silence. The command's flags are checked as they are parsed. */
export function checkListing({ outcomes = [], since = -Infinity, until = Infinity }: Filter, limit = 1): void {
  const unknown = outcomes.find((name) => !OUTCOME_NAMES.includes(name));
  if (unknown !== undefined)
    throw invalidInput(`outcomes: "${unknown}" is not valid.`, `Use ${OUTCOME_NAMES.join(', ')}.`);
  if (!(since <= until))
    throw invalidInput('since and until are not a period.', 'Give valid dates, the earlier as since.');
  if (!Number.isInteger(limit) || limit < 1) throw invalidInput('limit is not valid.', 'Give a whole number above 0.');
}
