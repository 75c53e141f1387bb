import { parseDuration } from '../model/duration.js';

const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:\d\d)?)?$/i;
const CLOCK = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/;

/** Reads a time, or a duration before `now`, as milliseconds. Without an offset it is in the local time zone. */
export function parseTime(text: string, now: number): number | undefined {
  const time = text === 'now' ? now : (dateTime(text) ?? clockTime(text, now) ?? ago(text, now));
  return time === undefined || Number.isNaN(new Date(time).getTime()) ? undefined : time;
}

function dateTime(text: string): number | undefined {
  const [, day, clock = '00:00', offset = ''] = DATE_TIME.exec(text) ?? [];
  // Date.parse would take 30 February for a day in March.
  if (day === undefined || new Date(day).getUTCDate() !== Number(day.slice(-2))) return undefined;
  return Date.parse(`${day}T${clock}${offset.toUpperCase()}`);
}

/** The last time that the clock showed this. */
function clockTime(text: string, now: number): number | undefined {
  const [, hours, minutes, seconds = 0] = CLOCK.exec(text) ?? [];
  if (hours === undefined) return undefined;
  const daysBack = (days: number): number => {
    const date = new Date(now);
    date.setDate(date.getDate() - days);
    return date.setHours(Number(hours), Number(minutes), Number(seconds), 0);
  };
  return daysBack(0) <= now ? daysBack(0) : daysBack(1);
}

/** It needs a unit: 2026 or 1405 is more likely a year or a time than a number of seconds. */
function ago(text: string, now: number): number | undefined {
  const duration = /[a-z]$/.test(text) ? parseDuration(text) : undefined;
  return duration === undefined ? undefined : now - duration;
}
