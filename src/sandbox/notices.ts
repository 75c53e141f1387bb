import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import { pathOf } from '../kubernetes/resources.js';
import { digest } from '../model/digest.js';
import type { Pod } from '../model/kubernetes.js';

/** An Event that a kubelet would have recorded by now. */
export interface Notice {
  reason: string;
  message: string;
  count: number;
  /** When it last happened. */
  at: number;
  /** Absent if it is about the whole pod. */
  fieldPath?: string;
}

const NORMAL = /^(Pulling|Killing|BackOff Back-off pulling)/;

export function timestamp(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function notice(reason: string, message: string, at: number, count = 1): Notice {
  return { reason, message, at, count };
}

/** Gives a function that writes one pod's Events, and skips those whose count has not risen since it last did. */
export function eventRecorder(api: KubeApi): (pod: Pod, notices: Notice[]) => Promise<void> {
  const written = new Map<string, { count: number; first: number }>();
  return async ({ metadata: { name: pod, namespace, uid }, spec }, notices) => {
    for (const { reason, message, count, at, fieldPath } of notices) {
      const name = `${pod}.${digest([uid, fieldPath, reason, message])}`;
      const { first = at, count: before = 0 } = written.get(name) ?? {};
      if (count <= before) continue;
      const body = {
        metadata: { name, namespace },
        involvedObject: { apiVersion: 'v1', kind: 'Pod', name: pod, namespace, uid, fieldPath },
        type: NORMAL.test(`${reason} ${message}`) ? 'Normal' : 'Warning',
        source: { component: 'kubelet', host: spec?.nodeName },
        firstTimestamp: timestamp(first),
        lastTimestamp: timestamp(at),
        reason,
        message,
        count,
      };
      // A PUT also creates an Event. An Event that is refused must not hold up the pod's status.
      await unless([403, 404, 409, 422], api.call({ method: 'PUT', path: pathOf('Event', namespace, name), body }));
      written.set(name, { count, first });
    }
  };
}
