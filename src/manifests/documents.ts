import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  parseAllDocuments,
  type Scalar,
  type YAMLMap,
} from 'yaml';
import { invalidInput, type Problem } from '../model/findings.js';
import { formatPath, isObject, type Path } from '../model/json.js';
import { plainScalar } from './scalars.js';

export const LARGEST_FILE_BYTES = 32 * 1024 * 1024;
const DEEPEST_NESTING = 100;
const MOST_ALIASED_VALUES = 1_000_000;

export interface SourceDocument {
  value: unknown;
  file: string;
  line: number;
}

/** Reads YAML or JSON as kubectl would, but refuses a duplicate key. Empty documents are left out. */
export function readDocuments(bytes: Uint8Array, file: string): SourceDocument[] {
  if (bytes.length > LARGEST_FILE_BYTES) throw invalidInput(`${file} is larger than 32 MB.`, 'Split it.');
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter: lines } as const;

  const documents: Document.Parsed[] = parseAllDocuments(legacyHookDecode(bytes, 'utf-8'), options);
  return documents.flatMap(({ contents, errors: [fault] }) => {
    if (fault)
      throw invalidInput(`${file}:${lineAt(fault.pos[0])}: ${fault.message}.`, 'Correct the YAML or JSON there.');
    const value = new Converter(file, lineAt).convert(contents, []);
    return value === null || !contents ? [] : [{ value, file, line: lineAt(contents.range[0]) }];
  });
}

class Converter {
  readonly #file: string;
  readonly #lineAt: (offset: number) => number;
  readonly #anchors = new Map<string, { value: unknown; size: number }>();
  #values = 0;
  #aliased = 0;

  constructor(file: string, lineAt: (offset: number) => number) {
    this.#file = file;
    this.#lineAt = lineAt;
  }

  convert(node: ParsedNode | null, path: Path): unknown {
    if (!node) return null;
    if (path.length > DEEPEST_NESTING)
      throw this.#fault(node, [], `nested deeper than ${DEEPEST_NESTING} levels`, 'Flatten it.');
    if (isAlias(node)) {
      const anchor = this.#anchors.get(node.source);
      if (!anchor)
        throw this.#fault(node, path, `the anchor &${node.source} is not defined before this`, 'Define it first.');
      this.#values += anchor.size;
      this.#aliased += anchor.size;
      if (this.#aliased > MOST_ALIASED_VALUES)
        throw this.#fault(node, [], 'aliases expand to over a million values', 'Use fewer.');
      return anchor.value;
    }
    const before = this.#values++;
    const value = isMap(node)
      ? this.#map(node, path)
      : isSeq(node)
        ? node.items.map((item, index) => this.convert(item, [...path, index]))
        : this.#scalar(node, path);
    if (node.anchor) this.#anchors.set(node.anchor, { value, size: this.#values - before });
    return value;
  }

  #scalar(node: Scalar.Parsed, path: Path): unknown {
    const value =
      node.type === 'PLAIN' && node.tag !== 'tag:yaml.org,2002:str' ? plainScalar(node.source) : node.source;
    if (Number.isNaN(value))
      throw this.#fault(node, path, `${node.source} is not a number that JSON can hold`, 'Put it in quotes.');
    return value;
  }

  #map(node: YAMLMap.Parsed, path: Path): unknown {
    const entries = new Map<string, unknown>();
    const seen = new Map<string, ParsedNode>();
    for (const { key: keyNode, value: valueNode } of node.items) {
      if (isScalar(keyNode) && keyNode.type === 'PLAIN' && keyNode.source === '<<') {
        for (const merged of [this.convert(valueNode, path)].flat().reverse()) {
          if (!isObject(merged)) throw this.#fault(keyNode, path, 'only maps can be merged with <<', 'Refer to a map.');
          for (const [key, value] of Object.entries(merged)) entries.set(key, value);
        }
        continue;
      }
      const name = this.convert(keyNode, path);
      if (typeof name !== 'string' && typeof name !== 'number' && typeof name !== 'boolean') {
        throw this.#fault(
          keyNode,
          path,
          'a key must be text',
          'If this is a template such as {{ .Values.x }}, render it first.',
        );
      }
      const key = String(name);
      const first = seen.get(key);
      if (first) {
        const message = `the key "${key}" is given twice, on lines ${this.#lineAt(first.range[0])} and ${this.#lineAt(keyNode.range[0])}`;
        throw this.#fault(
          keyNode,
          path,
          message,
          path.length === 0 ? 'Is a --- missing between two objects?' : 'Remove one, or merge them.',
        );
      }
      seen.set(key, keyNode);
      entries.set(key, this.convert(valueNode, [...path, key]));
    }
    return Object.fromEntries(entries);
  }

  #fault(node: ParsedNode, path: Path, message: string, remedy: string): Problem {
    const place = path.length > 0 ? ` ${formatPath(path)}:` : '';
    return invalidInput(`${this.#file}:${this.#lineAt(node.range[0])}:${place} ${message}.`, remedy);
  }
}
