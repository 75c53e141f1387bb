import { faultAt, textOf } from './documents.js';

const ASSIGNMENT = /^(?:export\s+)?(\w+)\s*[=:]\s*(.*)$/;
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'([^']*)')\s*(?:#.*)?$/;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r' };

/** Reads the `NAME=value` lines of `--param-file`. Libraries for this form pass over a bad line in silence. */
export function readParameterFile(bytes: Uint8Array, file: string): Map<string, string> {
  const values = new Map<string, string>();
  const lines = new Map<string, number>();
  for (const [index, raw] of textOf(bytes, file)
    .split(/\r\n?|\n/)
    .entries()) {
    const line = raw.trim();
    if (line === '' || line.startsWith('#')) continue;
    const place = `${file}:${index + 1}`;
    const [, name, rest = ''] = ASSIGNMENT.exec(line) ?? [];
    if (name === undefined)
      throw faultAt(place, [], 'this is not of the form NAME=value', 'Correct it, or start it with #.');
    const first = lines.get(name);
    if (first !== undefined)
      throw faultAt(place, [], `${name} is given twice, on lines ${first} and ${index + 1}`, 'Give it once.');
    lines.set(name, index + 1);

    const [, double, single] = QUOTED.exec(rest) ?? [];
    const unescaped = double?.replace(/\\(.)/g, (_, character: string) => ESCAPES[character] ?? character);
    values.set(name, unescaped ?? single ?? rest.replace(/#.*/, '').trim());
  }
  return values;
}
