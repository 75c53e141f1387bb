import type { Notification } from '../../src/model/notifications.js';

export function notificationOf(more: Partial<Notification> = {}, story: Partial<Notification['story']> = {}) {
  const run = { workflowId: 'rollout/default/shop/deployment/web', runId: 'run-1', firstRunId: 'run-1' };
  const place = { cluster: 'default', namespace: 'shop', namespaces: ['shop'], target: 'deployment/web' };
  return {
    version: 1,
    id: 'run-1-1',
    event: 'started',
    at: new Date().toISOString(),
    story: { version: 1, type: 'rollout', ...run, ...place, actor: 'ci', reason: 'a fix', notifies: true, ...story },
    message: '',
    change: { images: [{ container: 'web', from: 'web:v1', to: 'web:v2' }], fields: [], more: 0 },
    causes: [],
    ...more,
  } satisfies Notification;
}
