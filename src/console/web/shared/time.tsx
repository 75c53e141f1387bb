import { type ReactNode, useSyncExternalStore } from 'react';
import { clockOf, dateOf, HOUR, MINUTE, roughly, SECOND } from '../../../audit/report/time.js';

const listeners = new Set<() => void>();
let now = Date.now();

setInterval(() => {
  now = Date.now();
  for (const listener of listeners) listener();
}, SECOND);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The component is drawn again only when what it makes of the time changes. */
function useClock<Reading extends string | boolean>(read: (now: number) => Reading): Reading {
  return useSyncExternalStore(subscribe, () => read(now));
}

/** Past a minute it drops the seconds, so that a long list stays still. */
function span(milliseconds: number): string {
  const unit = milliseconds < MINUTE ? SECOND : MINUTE;
  return roughly(Math.floor(milliseconds / unit) * unit);
}

export const inUtc = (at: string): string => `${dateOf(at)} ${clockOf(at)}`;

/** Rollward's messages give times to the millisecond. */
export function withShortTimes(message: string): string {
  return message.replace(/(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.\d{3}Z/g, '$1 $2 UTC');
}

export function Age({ since }: { since: string }): ReactNode {
  return (
    <time dateTime={since} title={`${inUtc(since)} UTC`}>
      {useClock((time) => span(time - Date.parse(since)))}
    </time>
  );
}

export function Deadline({ at }: { at: string }): ReactNode {
  const end = Date.parse(at);
  const isNear = useClock((time) => end - time < HOUR);
  return (
    <time className={isNear ? 'urgent' : undefined} dateTime={at} title={`${inUtc(at)} UTC`}>
      {useClock((time) => (end > time ? `${span(end - time)} left` : 'deadline passed'))}
    </time>
  );
}
