// Everything that is open, and what one person may see of it.
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { readOpenListing } from '../../client/open.js';
import { type Finding, findingsOf } from '../../model/findings.js';
import type { OpenRun } from '../../model/open-run.js';
import { noWorker } from '../../temporal/pollers.js';
import { EVERYWHERE, type Now } from '../api.js';
import { may, type Rights, seesAll } from './access.js';
import { Cache } from './cache.js';
import { homeOf, maySpanNamespaces } from './namespaces.js';
import { fetchGuarded } from './records.js';

export interface OpenRuns {
  rows: { run: OpenRun; namespaces: string[] }[];
  findings: Finding[];
}

/** Namespaces can take a history to find, so they are left unknown unless someone's view `isLimited` to a few. */
export function nowReader(client: Client, isLimited: boolean): () => Promise<OpenRuns> {
  const known = new Cache<string[]>(2 ** 20);
  const pool = pLimit(10);

  async function fetchNamespaces({ id: workflowId, runId }: OpenRun): Promise<string[]> {
    try {
      return (await fetchGuarded(client, { workflowId, runId }))?.namespaces ?? [EVERYWHERE];
    } catch (thrown) {
      // A run whose key is missing must not take the list away from everyone.
      findingsOf(thrown);
      return [EVERYWHERE];
    }
  }

  async function namespacesOf(run: OpenRun): Promise<string[]> {
    if (!isLimited) return [];
    const named = [homeOf(run) ?? [], run.namespaces].flat();
    if (!maySpanNamespaces(run.type)) return named;
    // A plan, and a stage that starts, each show in one of these.
    const stamp = JSON.stringify([run.change, run.progress, run.gates.length, run.message]);
    return [...named, ...(await known.get(run.runId, stamp, () => pool(() => fetchNamespaces(run))))];
  }

  return async () => {
    const { runs, findings } = await readOpenListing(client, { children: true });
    return {
      rows: await Promise.all(runs.map(async (run) => ({ run, namespaces: await namespacesOf(run) }))),
      findings,
    };
  };
}

export function nowFor({ rows, findings }: OpenRuns, rights: Rights): Now {
  const runs = rows.filter(({ namespaces }) => may(rights, 'view', namespaces)).map(({ run }) => run);
  if (seesAll(rights)) return { runs, findings };
  // Any other finding may count or name what this person may not see.
  const theirs = new Set(runs.map(({ cluster }) => noWorker(cluster).message));
  return { runs, findings: findings.filter(({ message }) => theirs.has(message)) };
}
