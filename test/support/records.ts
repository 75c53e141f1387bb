import { recordOf } from '../../src/audit/record.js';
import type { AuditRecord } from '../../src/model/audit.js';

export const minute = (number: number) => Date.UTC(2026, 2, 1, 12, number);
export const iso = (number: number) => new Date(minute(number)).toISOString();

/** A rollout of deployment/web that began at once, and succeeded. Times are minutes after noon. */
export function recordAt(start: number, end: number | null, fields: Partial<AuditRecord> = {}): AuditRecord {
  return {
    ...recordOf([{ workflowId: `id-${start}`, runId: `run-${start}`, events: [] }]),
    cluster: 'default',
    namespace: 'shop',
    target: 'deployment/web',
    targets: ['deployment/web'],
    outcome: end === null ? null : 'succeeded',
    startedAt: iso(start),
    endedAt: end === null ? null : iso(end),
    events: [{ at: iso(start), type: 'began', message: '' }],
    ...fields,
  };
}
