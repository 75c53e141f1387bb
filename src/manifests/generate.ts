import { randomInt } from 'node:crypto';

const span = (from: string, to: string): string =>
  Array.from({ length: to.charCodeAt(0) - from.charCodeAt(0) + 1 }, (_, offset) =>
    String.fromCharCode(from.charCodeAt(0) + offset),
  ).join('');

const ALPHANUMERIC = span('a', 'z') + span('A', 'Z') + span('0', '9');
const CLASSES: Record<string, string> = {
  '\\w': `${ALPHANUMERIC}_`,
  '\\d': span('0', '9'),
  '\\a': ALPHANUMERIC,
  '\\A': span('!', '/') + span(':', '@') + span('[', '`') + span('{', '~'),
};
const GROUP = /\[([a-zA-Z\d\\-]+)\]\{(\w+)\}/g;
const RANGE = /\\[wdaA]|[a-zA-Z\d]-[a-zA-Z\d]/g;

/** A random value for an OpenShift expression such as `user[A-Z0-9]{3}`, or nothing if it is malformed. */
export function generateValue(expression: string): string | undefined {
  let [value, end] = ['', 0];
  for (const { 0: whole, 1: ranges = '', 2: digits, index } of expression.matchAll(GROUP)) {
    const alphabets = (ranges.match(RANGE) ?? []).map(
      (range: string) => CLASSES[range] ?? span(range.charAt(0), range.charAt(2)),
    );
    const length = Number(digits);
    if (alphabets.length === 0 || alphabets.includes('') || !(length >= 1 && length <= 255)) return undefined;
    const alphabet = [...new Set(alphabets.join(''))];
    value += expression.slice(end, index) + Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('');
    end = index + whole.length;
  }
  return value + expression.slice(end);
}
