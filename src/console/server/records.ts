// Records from Temporal, each with the namespaces that guard it.
import type { Client } from '@temporalio/client';
import { taskQueueIn } from '../../audit/history.js';
import { fetchRecord } from '../../client/history.js';
import type { AuditRecord } from '../../model/audit.js';
import { isOurQueue, isOurs } from '../../model/workflow-contract.js';
import type { RunRef } from '../../temporal/runs.js';
import { EVERYWHERE } from '../api.js';
import { namespacesIn, releasesIn } from './namespaces.js';

export interface Guarded {
  record: AuditRecord;
  /** Empty if they are not known. */
  namespaces: string[];
}

/** Gives nothing for a run that has expired, or is another application's. */
export async function fetchGuarded(client: Client, ref: RunRef): Promise<Guarded | undefined> {
  const found = await fetchRecord(client, ref);
  if (!found || !isOurs(found.record.type) || !found.runs.every((run) => isOurQueue(taskQueueIn(run))))
    return undefined;
  const namespaces = namespacesIn(found);
  for (const release of releasesIn(found))
    namespaces.push(...((await fetchGuarded(client, release))?.namespaces ?? [EVERYWHERE]));
  return { record: found.record, namespaces: [...new Set(namespaces)].sort() };
}
