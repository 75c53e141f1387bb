import type { AuditRecord } from '../model/audit.js';
import { isObject, type JsonObject } from '../model/json.js';
import { findKind, formatTarget } from '../model/target.js';
import { clusterOf, type WorkflowType } from '../model/workflow-contract.js';
import { textAt } from './payloads.js';

type Request = Pick<
  AuditRecord,
  'type' | 'parentId' | 'cluster' | 'namespace' | 'target' | 'targets' | 'actor' | 'identity' | 'reason' | 'labels'
>;

/** Who asked for what, by a run's first event. Until a worker has written the memo, this is all that is known. */
export function requestIn(started: JsonObject, input: JsonObject): Request {
  const type = textAt(started, 'workflowType', 'name') as WorkflowType;
  const target = targetOf(type, input);
  const labels = Object.entries(isObject(input.labels) ? input.labels : {});
  return {
    type,
    parentId: textAt(started, 'parentWorkflowExecution', 'workflowId') ?? null,
    cluster: clusterOf(textAt(started, 'taskQueue', 'name') ?? ''),
    namespace: textAt(input, 'namespace') ?? (target && 'default'),
    target,
    targets: target ? [target] : [],
    actor: textAt(input, 'actor') ?? null,
    identity: textAt(started, 'identity') ?? null,
    reason: textAt(input, 'reason') ?? null,
    labels: Object.fromEntries(labels.filter((label): label is [string, string] => typeof label[1] === 'string')),
  };
}

function targetOf(type: WorkflowType, input: JsonObject): string | null {
  const [word = '', named] = textAt(input, 'target')?.split('/') ?? [];
  const [kind, name] = type === 'release' ? [type, textAt(input, 'name')] : [findKind(word), named];
  return kind && name ? formatTarget({ kind, name }) : null;
}
