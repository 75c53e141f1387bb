// One receiver's queue in an outbox: what to try, when to try again, and when to give up.
import type { FailingDelivery, Notification, Refusal } from '../../model/notifications.js';

const MINUTE_MS = 60_000;
export const GIVE_UP_AFTER_MS = 3 * 24 * 60 * MINUTE_MS;
const GONE = 410;
/** These may be about one notification alone, which must not keep the later ones back. */
const ABOUT_THE_BODY: readonly number[] = [400, 413, 422];

/** A stored format. Times are in milliseconds. */
export interface Queue {
  receiver: string;
  /** Oldest first. */
  notifications: Notification[];
  /** When the latest one came. The retries slow down from then. */
  addedAt: number;
  dueAt: number;
  /** What the receiver's `Retry-After` asked for. */
  notBefore: number;
  failure?: Pick<FailingDelivery, 'why' | 'since'>;
  lost: number;
}

export function emptyQueue(receiver: string): Queue {
  return { receiver, notifications: [], addedAt: 0, dueAt: 0, notBefore: 0, lost: 0 };
}

/** A new notification is tried at once, however slow the retries of the earlier ones have become. */
export function withAdded(queue: Queue, notification: Notification, now: number): Queue {
  const notifications = [...queue.notifications, notification];
  return { ...queue, notifications, addedAt: now, dueAt: Math.max(now, queue.notBefore) };
}

export function withDelivered(queue: Queue, { id }: Notification): Queue {
  const notifications = queue.notifications.filter((each) => each.id !== id);
  const isWell = notifications.length === 0 && queue.lost === 0;
  return { ...queue, notifications, failure: isWell ? undefined : queue.failure };
}

export function withRefusal(queue: Queue, { why, status, retryAfterMs = 0 }: Refusal, now: number): Queue {
  const isWorthTrying = ({ at }: Notification): boolean => status !== GONE && now - Date.parse(at) < GIVE_UP_AFTER_MS;
  const notifications = queue.notifications.filter(isWorthTrying);
  const notBefore = now + Math.min(retryAfterMs, GIVE_UP_AFTER_MS);
  return {
    ...queue,
    notifications,
    notBefore,
    dueAt: Math.max(notBefore, now + retryDelay(now - queue.addedAt)),
    failure: { why, since: queue.failure?.since ?? new Date(now).toISOString() },
    lost: queue.lost + queue.notifications.length - notifications.length,
  };
}

export function letsLaterOnesPass({ status = 0, retryAfterMs }: Refusal): boolean {
  return ABOUT_THE_BODY.includes(status) && retryAfterMs === undefined;
}

/** With an attempt that takes its whole timeout, 30 s still makes one in each of the first ten minutes. */
export function retryDelay(ageMs: number): number {
  if (ageMs < 10 * MINUTE_MS) return Math.round(Math.min(Math.max(ageMs / 2, 1000), 30_000));
  return Math.round(Math.min(ageMs / 10, 10 * MINUTE_MS));
}

/** Reads `Retry-After`, which is a number of seconds or a date. */
export function retryAfterIn(header: string | undefined, now: number): number | undefined {
  if (header === undefined) return undefined;
  // An HTTP date is in GMT, also in the old form that does not say so.
  const date = header.endsWith('GMT') ? header : `${header} GMT`;
  const milliseconds = /^[-\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(date) - now;
  return milliseconds > 0 ? Math.min(Math.ceil(milliseconds), GIVE_UP_AFTER_MS) : undefined;
}

export function failingIn(queues: Iterable<Queue>): FailingDelivery[] {
  return [...queues].flatMap(({ receiver, failure, notifications, lost }) =>
    failure ? { receiver, ...failure, waiting: notifications.length, lost } : [],
  );
}
