import { DateTime } from 'luxon';
import type { Window } from '../model/pipeline.js';

export const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];
const MINUTE_MS = 60_000;
/** A clock change can swallow a short weekly window, but not twice running. */
const DAYS_AHEAD = 15;

/** The opening that is under way at `now`, or else the next. */
export function nextOpening(window: Window, now: number): { opensAt: number; closesAt: number } {
  const { days = DAYS, timeZone } = window;
  const [from, to] = [minutesOf(window.from), minutesOf(window.to)];
  // A wall-clock time is kept as if it were UTC, where every day has 24 hours.
  const today = wallClockAt(now, timeZone).startOf('day');
  for (let ahead = -1; ahead <= DAYS_AHEAD; ahead++) {
    const day = today.plus({ days: ahead });
    if (!days.includes(DAYS[day.weekday - 1] ?? '')) continue;
    const opensAt = whenClockReaches(day.plus({ minutes: from }), timeZone);
    const closesAt = whenClockReaches(day.plus({ days: to < from ? 1 : 0, minutes: to }), timeZone);
    if (closesAt > Math.max(now, opensAt)) return { opensAt, closesAt };
  }
  throw new RangeError(`The window from ${window.from} to ${window.to} in ${timeZone} never opens.`);
}

function minutesOf(time: string): number {
  const [hours = 0, minutes = 0] = time.split(':').map(Number);
  return hours * 60 + minutes;
}

function wallClockAt(time: number, zone: string): DateTime {
  return DateTime.fromMillis(time, { zone }).setZone('utc', { keepLocalTime: true });
}

/** The first moment at which the zone's clocks show that time or a later one. */
function whenClockReaches(wallClock: DateTime, zone: string): number {
  const readings: DateTime[] = wallClock.setZone(zone, { keepLocalTime: true }).getPossibleOffsets();
  let time = Math.min(...readings.map((reading) => reading.toMillis()));
  // The library moves a time that does not exist on by the whole gap, which is later than the jump itself.
  while (wallClockAt(time - MINUTE_MS, zone) >= wallClock) time -= MINUTE_MS;
  return time;
}
