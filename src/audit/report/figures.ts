import type { AuditEvent, AuditRecord, BoundsSince } from '../../model/audit.js';
import type { Sample } from '../../model/plan.js';
import { roughly } from './time.js';

export const readyIn = (sample: Sample): number => sample.old.ready + sample.new.ready;
export const requestedIn = (sample: Sample): number => sample.old.replicas + sample.new.replicas;

/** The first bounds also count for a sample that was taken just before they were recorded. */
export function boundsAt({ bounds }: AuditRecord, { at }: { at: string }): BoundsSince | undefined {
  return bounds.findLast((since) => Date.parse(since.at) <= Date.parse(at)) ?? bounds[0];
}

/** In milliseconds. An open run counts up to the last thing that is known of it. */
export function timeBelowFloor(record: AuditRecord): number {
  const changes = [...record.samples, ...record.bounds, ...record.events.slice(-1)].sort(
    (a, b) => Date.parse(a.at) - Date.parse(b.at),
  );
  let ready = Infinity;
  let total = 0;
  for (const [index, change] of changes.entries()) {
    if ('old' in change) ready = readyIn(change);
    const next = changes[index + 1] ?? change;
    if (ready < (boundsAt(record, change)?.minAvailable ?? 0)) total += Date.parse(next.at) - Date.parse(change.at);
  }
  return total;
}

/** What the chart shows, in words. The record must have samples. */
export function summaryOf(record: AuditRecord): string {
  const lowest = record.samples.reduce((low, sample) => (readyIn(sample) < readyIn(low) ? sample : low));
  const highest = record.samples.reduce((high, sample) => (requestedIn(sample) > requestedIn(high) ? sample : high));
  const against = (name: string, bound?: number): string =>
    bound === undefined ? '' : `, against a ${name} of ${bound}`;
  const below = timeBelowFloor(record);
  return [
    `The fewest seen ready was ${readyIn(lowest)}${against('floor', boundsAt(record, lowest)?.minAvailable)}.`,
    ...(below > 0 ? [`It was below the floor for ${roughly(below)} in all.`] : []),
    `The most requested was ${requestedIn(highest)}${against('ceiling', boundsAt(record, highest)?.maxTotal)}.`,
  ].join(' ');
}

/** The times of the events. Those of a run that is still open go on to `now`. */
export function eventsUntil({ events, endedAt }: AuditRecord, now: string | undefined): { at: string }[] {
  return now !== undefined && endedAt === null ? [...events, { at: now }] : events;
}

const MARKED: AuditEvent['type'][] = ['rollback', 'signal', 'cancel', 'worker-took-over'];

/** The events that changed a run's course. They have the same number in the chart and in the timeline. */
export function marksOf({ events }: AuditRecord): Map<AuditEvent, number> {
  return new Map(events.filter(({ type }) => MARKED.includes(type)).map((event, index) => [event, index + 1]));
}
