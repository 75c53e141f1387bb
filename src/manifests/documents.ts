import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { loadAll, YAMLException } from 'js-yaml';
import { type Finding, invalidInput, type Problem, warning } from '../model/findings.js';
import { formatPath, isObject, type Path } from '../model/json.js';
import { Allowance } from './allowance.js';
import { faultAt } from './faults.js';
import { type Piece, splitJsonStream } from './json-stream.js';
import { KEY_FAULT, Outline } from './outline.js';
import { isMergeKey, readingSchema } from './yaml-schema.js';

export const LARGEST_FILE_BYTES = 32 * 1024 * 1024;
const DEEPEST_NESTING = 100;
const TOO_DEEP = [`nested deeper than ${DEEPEST_NESTING} levels`, 'Flatten it.'] as const;

export interface SourceDocument<Value = unknown> {
  value: Value;
  /** Says where a path stands, as `file:line`. */
  locate: (path: Path) => string;
  /** Warnings and notes from reading the document. */
  findings: Finding[];
}

export function textOf(bytes: Uint8Array, file: string): string {
  if (bytes.length > LARGEST_FILE_BYTES) throw invalidInput(`${file} is larger than 32 MB.`, 'Split it.');
  return legacyHookDecode(bytes, 'utf-8');
}

/** Reads YAML or JSON as kubectl would, but refuses a duplicate key. Empty documents are left out. */
export function readDocuments(bytes: Uint8Array, file: string, allowance?: Allowance): SourceDocument[] {
  return parseDocuments(textOf(bytes, file), file, allowance);
}

/** `lastKeyWins` is for what a chart renders: Helm takes a duplicate key, and the user may be unable to correct it. */
export function parseDocuments(
  text: string,
  file: string,
  allowance = new Allowance(),
  lastKeyWins = false,
): SourceDocument[] {
  const documents: SourceDocument[][] = [];
  for (const piece of splitJsonStream(text)) documents.push(parsePiece(piece, file, allowance, lastKeyWins));
  return documents.flat();
}

function parsePiece({ text, line }: Piece, file: string, allowance: Allowance, lastKeyWins: boolean): SourceDocument[] {
  const outline = new Outline(file, line, allowance, lastKeyWins);
  // The parser counts a few levels more than there are. `resolve` holds the exact limit.
  const options = {
    schema: readingSchema(),
    listener: outline.listener,
    maxDepth: DEEPEST_NESTING + 10,
    json: lastKeyWins,
  };
  let roots: unknown[];
  try {
    roots = loadAll(text, null, options);
  } catch (thrown) {
    if (!(thrown instanceof YAMLException)) throw thrown;
    throw faultAt(`${file}:${line + thrown.mark.line}`, [], ...explain(thrown));
  }
  return roots.flatMap((root, index) => {
    if (root === null) return [];
    const locate = (path: Path): string => `${file}:${outline.lineOf(root, outline.starts[index] ?? line, path)}`;
    const findings: Finding[] = [];
    return [{ value: resolve(root, [], { locate, findings }), locate, findings }];
  });
}

/** The library's own message quotes the file, and what looks like an alias may be an unquoted password. */
function explain({ reason, mark }: YAMLException): readonly [string, string] {
  if (reason.startsWith('nesting exceeded')) return TOO_DEEP;
  if (reason.startsWith('unidentified alias'))
    return ['this alias has no anchor before it', 'Define the anchor first, or quote a value that starts with *.'];
  const lastLines = mark.buffer.split('\n', mark.line + 1).slice(-2);
  const isTemplate = /(?<!\$)\{\{/.test(lastLines.join());
  return [
    /\btag\b/.test(reason) ? 'this value does not fit its tag' : reason,
    isTemplate ? KEY_FAULT[1] : 'Correct the YAML or JSON there.',
  ];
}

/** Makes plain JSON of a parsed value: aliases are copied, and merge keys are carried out. */
function resolve(value: unknown, path: PropertyKey[], document: Omit<SourceDocument, 'value'>): unknown {
  if (typeof value === 'string') return isMergeKey(value) ? '<<' : value;
  const fault = (message: string, remedy: string): Problem => faultAt(document.locate(path), path, message, remedy);
  if (typeof value === 'number') {
    if (Number.isNaN(value)) throw fault('JSON cannot hold this number', 'Put it in quotes.');
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      const message = `${document.locate(path)}: ${formatPath(path)}: a number this large may lose its last digits.`;
      document.findings.push(warning('Converted', message, 'If it is text, put it in quotes.'));
    }
  }
  if (typeof value !== 'object' || value === null) return value;
  if (path.length >= DEEPEST_NESTING) throw faultAt(document.locate(path), [], ...TOO_DEEP);
  if (Array.isArray(value)) return value.map((item, index) => resolve(item, [...path, index], document));

  const entries: [string, unknown][] = [];
  for (const [key, item] of Object.entries(value)) {
    // This is what the library makes of a map that stands where a key should.
    if (key === '[object Object]') throw fault(...KEY_FAULT);
    const resolved = resolve(item, [...path, isMergeKey(key) ? '<<' : key], document);
    if (!isMergeKey(key)) entries.push([key, resolved]);
    // Unlike the YAML standard, kubectl lets a merge overwrite the keys above it.
    else
      for (const merged of [resolved].flat().reverse()) {
        if (!isObject(merged)) throw fault('only maps can be merged with <<', 'Refer to a map.');
        for (const entry of Object.entries(merged)) entries.push(entry);
      }
  }
  return Object.fromEntries(entries);
}
