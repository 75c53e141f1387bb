import type { AuditEvent, AuditRecord } from '../../model/audit.js';

const MARKED: AuditEvent['type'][] = ['rollback', 'signal', 'cancel', 'worker-took-over'];

/** The events that changed a run's course. They have the same number in the chart and in the timeline. */
export function marksOf({ events }: AuditRecord): Map<AuditEvent, number> {
  return new Map(events.filter(({ type }) => MARKED.includes(type)).map((event, index) => [event, index + 1]));
}
