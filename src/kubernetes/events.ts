import { digest } from '../model/digest.js';
import type { KubeObject } from '../model/kubernetes.js';
import type { KubeApi } from './api.js';
import { ApiError } from './api-error.js';

export interface Notice {
  reason: string;
  message: string;
  isWarning?: boolean;
  /** Notices with the same key make one Event, however often they are retried. */
  key: string;
}

/** Gives false if the Event was refused. It is a courtesy, and never fails a rollout. */
export async function recordEvent(api: KubeApi, object: KubeObject, notice: Notice): Promise<boolean> {
  const { reason, message, isWarning, key } = notice;
  const { name, namespace, uid } = object.metadata;
  const now = new Date().toISOString();
  const event = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `rollward.${digest([uid, reason, key])}`, namespace },
    involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
    type: isWarning ? 'Warning' : 'Normal',
    reason,
    message: message.slice(0, 1000),
    source: { component: 'rollward' },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  try {
    await api.create(event);
    return true;
  } catch (thrown) {
    if (thrown instanceof ApiError) return thrown.status === 409;
    throw thrown;
  }
}
