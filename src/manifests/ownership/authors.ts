import { sum, valueAt } from '../../model/json.js';
import { type Entry, type FieldSet, fieldsOf, follow, stepsOf } from './field-set.js';

/** The API server names a manager after its user agent. */
export const OUR_MANAGER = 'rollward';

const HELM = /^helm/;
const DEPLOY_TOOL = /^(helm|argocd|kustomize-controller$|kubectl(-create|-replace|-client-side-apply)?$)/;
/** The server's names for several managers that it can no longer tell apart. */
const NOBODY = ['before-first-apply', 'ancient-changes'];

/** Whether a manager records what it has applied in the last-applied annotation. */
export function keepsRecord({ manager }: Entry): boolean {
  return manager === OUR_MANAGER || manager === 'kubectl-client-side-apply';
}

/** A workload's selector is given once, by whoever makes it. */
function madeWorkload(entry: Entry): boolean {
  return ['f:selector', 'f:template'].every((field) => valueAt(entry.fieldsV1, ['f:spec', field]));
}

function sharedWith(manifest: unknown, node: FieldSet): number {
  return sum(
    stepsOf(node).map((step) => {
      const value = follow(manifest, step);
      const weight = ['f:metadata', 'f:labels', 'f:annotations'].includes(step) ? 0 : 1;
      return value === undefined ? 0 : weight + sharedWith(value, node[step] ?? {});
    }),
  );
}

/**
 * The entries of whoever deploys an object from a manifest such as this one, the chief one first. An autoscaler, a
 * controller that applies a part of it, and a person who has patched it are other writers.
 */
export function authorsOf(entries: Entry[], manifest: unknown): Entry[] {
  const ranked = entries
    .filter(({ manager = '', subresource }) => !subresource && !NOBODY.includes(manager))
    .map((entry) => ({ entry, shared: sharedWith(manifest, fieldsOf(entry)) }))
    .sort((a, b) => b.shared - a.shared);
  const [best] = ranked;
  const named = (pattern: RegExp): Entry | undefined =>
    ranked.find(({ entry }) => pattern.test(entry.manager ?? ''))?.entry;
  const isPlausible =
    best &&
    best.shared > 0 &&
    (best.entry.operation === 'Apply' || keepsRecord(best.entry) || madeWorkload(best.entry));
  const chief = named(HELM) ?? (isPlausible ? best.entry : named(DEPLOY_TOOL));
  const all = ranked.map(({ entry }) => entry);
  // A tool that has moved to server-side apply has two entries, and goes on with the one that applies.
  const own = all
    .filter(({ manager }) => manager === chief?.manager)
    .sort((a, b) => Number(b.operation === 'Apply') - Number(a.operation === 'Apply'));
  return [...new Set([...own, ...all.filter(madeWorkload)])];
}
