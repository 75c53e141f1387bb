// The namespaces that a run writes, which decide who may see and steer it.
import type { Documented } from '../../audit/archive/writer.js';
import type { HistoryEvent } from '../../audit/history.js';
import { listOf, PayloadReader, textAt } from '../../audit/payloads.js';
import { isObject, valueAt } from '../../model/json.js';
import { STAGE_TYPES } from '../../model/pipeline.js';
import type { WorkflowType } from '../../model/workflow-contract.js';
import type { RunRef } from '../../temporal/runs.js';
import { EVERYWHERE } from '../api.js';

/** Any other run writes only the namespace that its memo names. */
export function maySpanNamespaces(type: WorkflowType): boolean {
  return type === 'pipeline' || type === 'release' || type === 'apply';
}

/** What a run's own history says. A release that is one of its stages plans for itself, and may add more. */
export function namespacesIn({ record, runs }: Documented): string[] {
  const own = [record.namespace ?? []].flat();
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
  const inputs = [
    read('workflowExecutionStartedEventAttributes', 'input'),
    read('startChildWorkflowExecutionInitiatedEventAttributes', 'input'),
    // The correction of a retry.
    valueAt(read('workflowExecutionSignaledEventAttributes', 'input'), ['with']),
  ];
  // A worker's plan also knows the objects that are stored in the cluster, and those that will be pruned.
  const plan = read('activityTaskCompletedEventAttributes', 'result');
  const planned = ['scopes', 'plans'].flatMap((field) => listOf(valueAt(plan, [field])));
  return [...inputs.flatMap(namespacesInInput), ...planned.flatMap(namespaceOf)];
}

/** Of any workflow's input, which may not have been checked. */
function namespacesInInput(input: unknown): string[] {
  if (!isObject(input)) return [];
  const stageInputs = listOf(input.stages).flatMap((stage) => [
    ...STAGE_TYPES.map((type) => valueAt(stage, [type])),
    ...listOf(valueAt(stage, ['clusters'])).map((cluster) => valueAt(cluster, ['with'])),
  ]);
  const objects = [input.manifest, input.manifests].flat();
  return [...namespaceOf(input), ...objects.flatMap(namespacesInObject), ...stageInputs.flatMap(namespacesInInput)];
}

function namespacesInObject(object: unknown): string[] {
  if (!isObject(object)) return [];
  return [...namespaceOf(object.metadata), ...listOf(object.items).flatMap(namespacesInObject)];
}
