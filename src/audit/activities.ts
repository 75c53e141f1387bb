import { ACTIVITIES, type ActivityName } from '../model/activities.js';
import type { AuditRecord } from '../model/audit.js';
import type { EventType } from '../model/events.js';
import { reportsIn } from '../model/extensions.js';
import type { Finding } from '../model/findings.js';
import { isObject, type JsonObject, listOf, valueAt } from '../model/json.js';
import type { Bounds, ChangeSummary, Sample } from '../model/plan.js';
import type { Measurement } from '../model/steps.js';
import { formatTarget } from '../model/target.js';
import { someOf } from '../model/wording.js';
import { noteWritten, refsIn } from './objects.js';
import { textAt } from './payloads.js';
import { describeWeight, type WeightSince, withWeights } from '../model/traffic.js';

export interface Call {
  name: string;
  summary: string;
  task: JsonObject;
  scheduledAt: string;
}

/** The type of event that the record gets when an activity completes, if it gets one. */
function eventTypeOf({ name, task }: Call): EventType | null | undefined {
  const type = Object.hasOwn(ACTIVITIES, name) ? ACTIVITIES[name as ActivityName].event : undefined;
  if (type !== 'step') return type;
  // Waiting for pods on the way to a step is no event.
  const goal = textAt(task, 'goal', 'until');
  return goal === 'scaled' ? 'step' : goal === 'whole' ? 'confirmed' : null;
}

export function sentence(summary: string): string {
  return `${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`;
}

export function noteCompletion(record: AuditRecord, call: Call, result: JsonObject, at: string): void {
  const samples = noteSamples(record, result.samples);
  record.findings.push(...listOf<Finding>(result.findings));
  if (isObject(result.change)) record.change = result.change as unknown as ChangeSummary;
  noteReports(record, result);
  noteWeights(record, result.trafficWeights);
  if (Array.isArray(result.written)) noteWritten(record, refsIn(result.written));
  if (call.name === 'applyStep') return noteStep(record, call, result, at);
  const type = eventTypeOf(call);
  if (type === 'measurement') return noteMeasurement(record, result.measurement, at);

  const bounds = (valueAt(result, ['plan', 'bounds']) ?? valueAt(result, ['replanned', 'bounds'])) as
    | Bounds
    | undefined;
  if (bounds && (type || result.replanned)) {
    const { replicas, minAvailable, maxTotal } = bounds;
    const back = type === 'rollback';
    const terms = `${replicas} at the end, at least ${minAvailable} ready, at most ${maxTotal} in all`;
    const what = back ? 'Rolling back' : type === 'planned' ? 'Planned' : 'Planned again, for a new size';
    const since = back ? call.scheduledAt : at;
    record.bounds.push({ at: since, minAvailable, maxTotal });
    record.events.push({ at: since, type: back ? 'rollback' : 'planned', message: `${what}: ${terms}.` });
    return;
  }

  // A try for the lock that made no plan, or a move of traffic that was put off, has done nothing. A weight has its event.
  if (!type || type === 'planned' || result.moved === false || call.task.move === 'weight') return;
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
    ...('goal' in call.task && last && { counts: { old: side('old'), new: side('new') } }),
  });
}

/** A release's stage has no pre-flight of its own, so its change is what its steps have done. */
function noteStep(record: AuditRecord, { summary, task }: Call, result: JsonObject, at: string): void {
  const labels = refsIn(result.written).map(formatTarget);
  if (record.type === 'apply') record.change?.fields.push(...labels);
  const written = labels.length > 0 ? `Applied ${someOf(labels, 10)}.` : 'Its objects were already as requested.';
  const message =
    textAt(task, 'step', 'action') === 'write'
      ? written
      : sentence(summary.replace(/^run/, 'ran').replace(/^wait/, 'waited'));
  record.events.push({ at, type: 'applied', message });
}

export function noteReports(record: AuditRecord, source: object): void {
  Object.assign(record, Object.fromEntries(Object.entries(reportsIn(source)).filter(([, report]) => isObject(report))));
}

function noteWeights(record: AuditRecord, given: unknown): void {
  if (!Array.isArray(given)) return;
  const { trafficWeights: known = [] } = record;
  record.trafficWeights = withWeights(known, listOf<WeightSince>(given));
  for (const { at, weight } of record.trafficWeights.slice(known.length))
    record.events.push({ at, type: 'traffic', message: describeWeight(weight) });
}

function noteMeasurement(record: AuditRecord, given: unknown, at: string): void {
  if (!isObject(given)) return;
  const measurement = given as unknown as Measurement;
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
