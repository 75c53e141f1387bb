import type { AuditEvent, AuditRecord } from '../model/audit.js';
import type { Finding } from '../model/findings.js';
import { isObject, type JsonObject, valueAt } from '../model/json.js';
import type { Bounds, ChangeSummary, Sample } from '../model/plan.js';
import type { SchedulerReport } from '../model/scheduler.js';
import type { Measurement } from '../model/steps.js';
import { listOf, textAt } from './payloads.js';

export interface Call {
  name: string;
  summary: string;
  task: JsonObject;
  scheduledAt: string;
}

/** The activities that are events of their own when they complete. Their summaries say what they did. */
const TYPES: Record<string, AuditEvent['type'] | undefined> = {
  begin: 'began',
  applyObject: 'applied',
  runJob: 'applied',
  undoApply: 'rollback',
  runHook: 'hook',
  moveTraffic: 'traffic',
  writeSchedulerConfig: 'config-written',
  verifyScheduler: 'verified',
  awaitWeights: 'verified',
};

export function sentence(summary: string): string {
  return `${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`;
}

export function noteCompletion(record: AuditRecord, call: Call, result: JsonObject, at: string): void {
  const samples = noteSamples(record, result.samples);
  record.findings.push(...listOf<Finding>(result.findings));
  if (isObject(result.change)) record.change = result.change as unknown as ChangeSummary;
  if (isObject(result.scheduler)) record.scheduler = result.scheduler as unknown as SchedulerReport;
  if (isObject(result.measurement)) noteMeasurement(record, result.measurement as unknown as Measurement, at);

  const bounds = (valueAt(result, ['plan', 'bounds']) ?? valueAt(result, ['replanned', 'bounds'])) as
    | Bounds
    | undefined;
  if (bounds && call.name !== 'planLeg') {
    const { replicas, minAvailable, maxTotal } = bounds;
    const back = call.name === 'setCourse';
    const terms = `${replicas} at the end, at least ${minAvailable} ready, at most ${maxTotal} in all`;
    const what = back ? 'Rolling back' : call.name === 'takeLock' ? 'Planned' : 'Planned again, for a new size';
    const since = back ? call.scheduledAt : at;
    record.bounds.push({ at: since, minAvailable, maxTotal });
    record.events.push({ at: since, type: back ? 'rollback' : 'planned', message: `${what}: ${terms}.` });
    return;
  }

  const goal = textAt(call.task, 'goal', 'until');
  const type = TYPES[call.name] ?? (goal === 'scaled' ? 'step' : goal === 'whole' ? 'confirmed' : undefined);
  if (!type || result.moved === false) return;
  const detail = textAt(result, 'failure', 'message') ?? textAt(result, 'message');
  const last = samples.at(-1);
  const side = (name: 'old' | 'new'): { replicas: number; ready: number } => ({
    replicas: last?.[name].replicas ?? 0,
    ready: last?.[name].ready ?? 0,
  });
  record.events.push({
    at,
    type,
    message: [sentence(call.summary), detail].filter(Boolean).join(' '),
    ...(goal && last && { counts: { old: side('old'), new: side('new') } }),
  });
}

function noteMeasurement(record: AuditRecord, measurement: Measurement, at: string): void {
  const { check, verdict, message } = measurement;
  (record.measurements ??= []).push(measurement);
  record.events.push({ at, type: 'measurement', message: `Check ${check}: ${verdict}. ${message}` });
}

/** An activity that fails gives its findings, and then its samples. */
export function noteFailure(record: AuditRecord, call: Call, message: string, details: unknown[], at: string): void {
  const [findings, samples] = details;
  record.findings.push(...listOf<Finding>(findings));
  noteSamples(record, samples);
  record.events.push({ at, type: 'problem', message: `Could not ${call.summary}. ${message}` });
}

function noteSamples(record: AuditRecord, given: unknown): Sample[] {
  const samples = listOf<Sample>(given).filter((sample) => isObject(sample.old) && isObject(sample.new));
  record.samples.push(...samples);
  return samples;
}
