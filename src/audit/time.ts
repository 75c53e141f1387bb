import { parseDuration } from '../model/duration.js';

const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:\d\d)?)?$/i;
const CLOCK = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/;

type Zone = 'local' | 'utc';

/** Reads a time, or a duration before `now`, as milliseconds. Without an offset it is in `zone`. */
export function parseTime(text: string, now: number, zone: Zone = 'local'): number | undefined {
  const time = text === 'now' ? now : (dateTime(text, zone) ?? clockTime(text, now, zone) ?? ago(text, now));
  return time === undefined || Number.isNaN(new Date(time).getTime()) ? undefined : time;
}

function dateTime(text: string, zone: Zone): number | undefined {
  const [, day, clock = '00:00', offset = zone === 'utc' ? 'Z' : ''] = DATE_TIME.exec(text) ?? [];
  // Date.parse would take 30 February for a day in March.
  if (day === undefined || new Date(day).getUTCDate() !== Number(day.slice(-2))) return undefined;
  return Date.parse(`${day}T${clock}${offset.toUpperCase()}`);
}

/** The last time that the clock showed this. */
function clockTime(text: string, now: number, zone: Zone): number | undefined {
  const [, hours, minutes, seconds = 0] = CLOCK.exec(text) ?? [];
  if (hours === undefined) return undefined;
  const daysBack = (days: number): number => {
    const date = new Date(now);
    const clock = [Number(minutes), Number(seconds), 0] as const;
    if (zone === 'utc') return date.setUTCHours(Number(hours) - 24 * days, ...clock);
    date.setDate(date.getDate() - days);
    return date.setHours(Number(hours), ...clock);
  };
  return daysBack(0) <= now ? daysBack(0) : daysBack(1);
}

/** It needs a unit: 2026 or 1405 is more likely a year or a time than a number of seconds. */
function ago(text: string, now: number): number | undefined {
  const duration = /[a-z]$/.test(text) ? parseDuration(text) : undefined;
  return duration === undefined ? undefined : now - duration;
}
