import type { Notification, Refusal } from '../../model/notifications.js';
import { wants } from '../../model/receivers.js';
import type { WorkerConfig } from '../../model/worker-config.js';
import { deliver } from './deliver.js';
import { postNotifications } from './post.js';

/** None of these touches the cluster, so a notification goes out while the API server is down. */
// A type, since an interface would not fit the SDK's index signature.
export type NotifyActivities = {
  postNotifications: (task: { notifications: Notification[] }) => Promise<object>;
  chooseReceivers: (notification: Pick<Notification, 'event' | 'story'>) => Promise<string[]>;
  deliver: (task: { receiver: string; notification: Notification }) => Promise<{ refusal?: Refusal }>;
};

export function createNotifyActivities(config: WorkerConfig): NotifyActivities {
  return {
    postNotifications: async ({ notifications }) => {
      await postNotifications(notifications);
      return {};
    },
    chooseReceivers: (notification) =>
      Promise.resolve((config.notifications ?? []).filter((each) => wants(each, notification)).map(({ name }) => name)),
    deliver: async ({ receiver, notification }) => ({ refusal: await deliver(config, receiver, notification) }),
  };
}

/** Part of every activity's result, from which a run learns that someone listens. */
export function notifying({ notifications = [] }: WorkerConfig): { notifies?: true } {
  return notifications.length > 0 ? { notifies: true } : {};
}
