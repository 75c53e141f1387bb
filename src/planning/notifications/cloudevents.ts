import type { NamedRun, Notification } from '../../model/notifications.js';
import type { Wording } from './wording.js';

/** A CloudEvent 1.0 in structured JSON. Users script against `data`, so it only ever gains fields. */
export function asCloudEvent(notification: Notification, { title, commands, link }: Wording): object {
  const { id, event, at, story, stage, message, change, stageNames, gate, approval, causes, outcome } = notification;
  return {
    specversion: '1.0',
    id,
    source: `/rollward/${encodeURIComponent(story.cluster)}`,
    type: `rollward.${event}`,
    subject: story.workflowId,
    time: at,
    datacontenttype: 'application/json',
    data: {
      schemaVersion: 1,
      title,
      message: message || `${title}.`,
      ...fieldsOf(story),
      namespaces: story.namespaces,
      actor: story.actor,
      reason: story.reason,
      change,
      stages: stageNames ?? null,
      stage: stage ? fieldsOf(stage) : null,
      gate: gate ?? null,
      approval: approval ?? null,
      outcome: outcome ?? null,
      causes,
      commands,
      link: link ?? null,
    },
  };
}

/** Named as in a result. */
function fieldsOf({ workflowId: id, runId, type, cluster, namespace, target }: NamedRun): object {
  return { id, runId, type, cluster, namespace, target };
}
