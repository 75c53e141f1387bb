import type { AuditEvent } from '../model/audit.js';

/** A worker starting a task. */
export interface Sighting {
  at: string;
  worker: string;
  /** The attempt before it timed out, as it does when its worker dies. */
  afterTimeout: boolean;
}

/**
 * Healthy workers share a run, so a change of worker alone means nothing. A takeover is a start after a timeout, or a
 * newcomer after whom the worker before it is never seen again.
 */
export function takeoversIn(sightings: Sighting[]): AuditEvent[] {
  const ordered = sightings.toSorted((a, b) => a.at.localeCompare(b.at));
  const workers = ordered.map(({ worker }) => worker);
  const events: AuditEvent[] = [];
  for (const [index, { at, worker, afterTimeout }] of ordered.entries()) {
    const before = workers[index - 1];
    const replaces =
      before !== undefined && workers.indexOf(worker) === index && workers.lastIndexOf(before) === index - 1;
    // One death often costs both a workflow task and an activity.
    if ((!replaces && !afterTimeout) || events.at(-1)?.identity === worker) continue;
    const from = workers.slice(0, index).findLast((other) => other !== worker);
    const message = `Worker ${worker} took over ${from === undefined ? 'after a timeout' : `from ${from}`}.`;
    events.push({ at, type: 'worker-took-over', message, identity: worker });
  }
  return events;
}
