import { formatDuration } from '../../model/duration.js';
import { html, type Markup } from './html.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Every time on the page is in UTC, so that all of its readers see the same. */
const iso = (at: string | number): string => new Date(at).toISOString();

export const dateOf = (at: string | number): string => iso(at).slice(0, 10);
export const clockOf = (at: string | number): string => iso(at).slice(11, 19);

export function clock(at: string): Markup {
  return html`<time datetime="${at}">${clockOf(at)}</time>`;
}

export function stamp(at: string): Markup {
  return html`<time datetime="${at}">${dateOf(at)} ${clockOf(at)}</time>`;
}

/** A duration in at most two units. */
export function roughly(milliseconds: number): string {
  if (milliseconds < 10 * SECOND) return `${Math.round(Math.max(0, milliseconds) / 100) / 10}s`;
  const unit = milliseconds >= DAY ? HOUR : milliseconds >= HOUR ? MINUTE : SECOND;
  return formatDuration(Math.round(milliseconds / unit) * unit).replace(/(?<=[a-z])(?=\d)/, ' ');
}

export function between(from: string, to: string): string {
  return roughly(Date.parse(to) - Date.parse(from));
}
