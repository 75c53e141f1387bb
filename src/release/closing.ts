import type { ObjectRef } from '../model/release.js';
import { KEPT_REVISIONS, type Ledger, type OpenRevision } from './history.js';

/** How a run has ended, as far as its revision goes. */
export interface Ending {
  status: 'succeeded' | 'rolled-back' | 'failed' | 'superseded';
  /** One line for `helm history`. */
  cause?: string;
  /** After pruning: the objects that a later deploy looks at again. Without it, the inventory stays as it is. */
  deferred?: ObjectRef[];
  /** After a rollback: the workloads with pods that started while the configuration was changed. */
  stale?: string[];
  /** The first run id of the run that takes over. */
  heir?: string;
  staged?: Ledger['staged'];
}

/** Gives nothing where the release has left nothing behind, as when a pipeline has undone its first revision. */
export function afterClosing(
  ledger: Ledger,
  open: OpenRevision,
  { deferred, heir, staged, ...ending }: Ending,
): Ledger | undefined {
  if (ending.status === 'superseded') return { ...ledger, open: { ...open, heir } };
  const status = ending.status === 'rolled-back' && open.beganHalfWay ? 'failed' : ending.status;
  const { number, source, isChart, fingerprint, at, after } = open;
  const succeeded = status === 'succeeded';
  const isRemoved = succeeded && !source.content && source.helmRevision === undefined;
  // Helm numbers a chart's revisions, and may use the numbers that files had.
  const earlier = succeeded && (isChart || isRemoved) ? [] : ledger.revisions;
  const all =
    source.content && !isChart
      ? [...earlier, { number, after, status, at, fingerprint, content: source.content }]
      : earlier;
  // However many deploys fail, the one that is serving stays.
  const serving = all.findLast((revision) => revision.status === 'succeeded');
  const revisions = all.filter((revision, index) => index >= all.length - KEPT_REVISIONS || revision === serving);
  const inventory = succeeded && deferred ? [...open.objects, ...deferred] : ledger.inventory;
  if (isRemoved && inventory.length === 0) return undefined;
  const stale = succeeded
    ? []
    : ending.status === 'rolled-back'
      ? [...new Set([...open.wasStale, ...(ending.stale ?? [])])]
      : ledger.stale;
  return { ...ledger, revisions, inventory, stale, open: undefined, staged: succeeded ? staged : ledger.staged };
}
