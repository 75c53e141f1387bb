import { textOf } from './documents.js';
import { faultAt } from './faults.js';

const ASSIGNMENT = /^(?:export\s+)?(\w+)\s*[=:]\s*(.*)$/;
const QUOTED = /^(["'])(.*)\1$/;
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
    values.set(name, unquote(withoutComment(rest).trim()));
  }
  return values;
}

/** As in oc, a `#` starts a comment unless a lone quote before it is still open. */
function withoutComment(text: string): string {
  const parts = text.split('#');
  let open = false;
  const last = parts.findIndex((part) => {
    if (part.split('"').length === 2 || part.split("'").length === 2) open = !open;
    return !open;
  });
  return last < 0 ? text : parts.slice(0, last + 1).join('#');
}

/** oc reads escapes between single quotes too. */
function unquote(text: string): string {
  return QUOTED.exec(text)?.[2]?.replace(/\\(.)/g, (_, character: string) => ESCAPES[character] ?? character) ?? text;
}
