// The namespaces that a run writes, which decide who may see and steer it.
import type { Documented } from '../../audit/archive/writer.js';
import type { HistoryEvent } from '../../audit/history.js';
import { PayloadReader, textAt } from '../../audit/payloads.js';
import { isObject, listOf, valueAt } from '../../model/json.js';
import { STAGE_TYPES } from '../../model/pipeline.js';
import type { WorkflowType } from '../../model/workflow-contract.js';
import type { RunRef } from '../../temporal/runs.js';
import { EVERYWHERE } from '../api.js';

/** Any other run writes only the namespace that its memo names. */
export function maySpanNamespaces(type: WorkflowType): boolean {
  return type === 'pipeline' || type === 'release' || type === 'apply';
}

/** A namespace that the run surely writes. That of a pipeline is only a default, which no stage may use. */
export function homeOf({ type, namespace }: { type?: string; namespace: string | null }): string | null {
  return type === 'pipeline' ? null : namespace;
}

/** What a run's own history says. A release that is one of its stages plans for itself, and may add more. */
export function namespacesIn({ record, runs }: Documented): string[] {
  const own = [homeOf(record) ?? []].flat();
  if (!maySpanNamespaces(record.type)) return own;
  if (record.incomplete !== undefined) return [EVERYWHERE];
  const objects = [...(record.written ?? []), ...(record.pruned ?? [])];
  const named = runs.flatMap(({ events }) => events.flatMap(namespacesInEvent));
  return [...new Set([...own, ...objects.flatMap(namespaceOf), ...named])].sort();
}

export function releasesIn({ runs }: Documented): RunRef[] {
  return runs
    .flatMap(({ events }) => events.map((event) => event.childWorkflowExecutionStartedEventAttributes))
    .filter((child) => textAt(child, 'workflowType', 'name') === 'release')
    .map((child) => valueAt(child, ['workflowExecution']) as RunRef);
}

const namespaceOf = (holder: unknown): string[] => [textAt(holder, 'namespace') ?? []].flat();

function namespacesInEvent(event: HistoryEvent): string[] {
  const read = (...path: string[]): unknown => new PayloadReader().object(valueAt(event, path));
  const signal = read('workflowExecutionSignaledEventAttributes', 'input');
  const inputs = [
    read('workflowExecutionStartedEventAttributes', 'input'),
    read('startChildWorkflowExecutionInitiatedEventAttributes', 'input'),
    // The correction of a retry.
    valueAt(signal, ['with']),
  ];
  // A worker's plan also knows the objects that are stored in the cluster, and those that will be pruned.
  const plan = read('activityTaskCompletedEventAttributes', 'result');
  const planned = ['scopes', 'plans'].flatMap((field) => listOf(valueAt(plan, [field])));
  // An abort also undoes the stages of a pipeline that this one has superseded.
  const inherited = listOf(valueAt(signal, ['estate', 'stages'])).flatMap((stage) => listOf(valueAt(stage, ['slots'])));
  return [...inputs.flatMap(namespacesInInput), ...[...planned, ...inherited].flatMap(namespaceOf)];
}

/** Of any workflow's input, which may not have been checked. */
function namespacesInInput(input: unknown): string[] {
  if (!isObject(input)) return [];
  if (Array.isArray(input.stages)) return listOf(input.stages).flatMap((stage) => namespacesInStage(stage, input));
  return [...namespaceOf(input), ...[input.manifest, input.manifests].flat().flatMap(namespacesInObject)];
}

function namespacesInStage(stage: unknown, pipeline: unknown): string[] {
  const own = STAGE_TYPES.flatMap((type) => namespacesInInput(valueAt(stage, [type])));
  const places = listOf(valueAt(stage, ['clusters'])).flatMap((place) => namespacesInInput(valueAt(place, ['with'])));
  const placed = [...own, ...places];
  return placed.length > 0 ? placed : [textAt(pipeline, 'namespace') ?? 'default'];
}

function namespacesInObject(object: unknown): string[] {
  if (!isObject(object)) return [];
  return [...namespaceOf(object.metadata), ...listOf(object.items).flatMap(namespacesInObject)];
}
