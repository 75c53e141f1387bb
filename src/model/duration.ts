import { sum } from './json.js';

const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const SECONDS = /^\d+(\.\d+)?$/;
const PART = /(\d+(?:\.\d+)?)(ms|d|h|m|s)/gy;

export const LONGEST_DURATION_MS = 365 * UNIT_MS.d;

/** Reads `500ms`, `1h30m` or a number of seconds as milliseconds. Anything else gives `undefined`. */
export function parseDuration(value: string | number): number | undefined {
  const text = String(value).trim();
  if (SECONDS.test(text)) return Math.round(Number(text) * 1000);
  const parts = [...text.matchAll(PART)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== text) return undefined;
  return Math.round(sum(parts.map(([, count, unit]) => Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS])));
}

export function formatDuration(milliseconds: number): string {
  let rest = milliseconds;
  let text = '';
  for (const [unit, size] of Object.entries(UNIT_MS)) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}
