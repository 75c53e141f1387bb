import type { EventType, State } from 'js-yaml';
import { isObject, type Path } from '../model/json.js';
import type { Allowance } from './allowance.js';
import { faultAt } from './faults.js';

/** About a million short values, or 8 MB of text. */
const MOST_ALIASED_SIZE = 8_000_000;
const SIZE_OF_A_VALUE = 8;
const COLON = /[ \t]*:/y;

export const KEY_FAULT = [
  'a key must be text',
  'If this is a template such as {{ .Values.x }}, render it first.',
] as const;

interface Node {
  line: number;
  position: number;
  size: number;
  /** The key whose value is being read. */
  key?: string;
  /** The line of each key or item. */
  lines?: Map<PropertyKey, number>;
}

/** Follows the parser to learn where each value stands, and stops it at a duplicate key, an alias bomb or a limit. */
export class Outline {
  /** The line on which each document starts. */
  readonly starts: number[] = [];
  readonly #open: Node[] = [];
  readonly #closed = new Map<unknown, Node>();
  readonly #firstLine: number;
  readonly #file: string;
  readonly #allowance: Allowance;
  readonly #lastKeyWins: boolean;
  #aliased = 0;

  constructor(file: string, firstLine: number, allowance: Allowance, lastKeyWins: boolean) {
    this.#lastKeyWins = lastKeyWins;
    this.#file = file;
    this.#firstLine = firstLine;
    this.#allowance = allowance;
  }

  readonly listener = (event: EventType, state: State): void => {
    const line = state.line + this.#firstLine;
    if (event === 'open') this.#open.push({ line, position: state.position, size: 0 });
    else this.#close(this.#open.pop() as Node, state, line);
  };

  /** The line of `path`, or of as much of it as the file has. */
  lineOf(root: unknown, start: number, path: Path): number {
    let [value, line] = [root, start];
    for (const step of path) {
      const found = this.#closed.get(value)?.lines?.get(step);
      if (found === undefined) break;
      [value, line] = [(value as Record<PropertyKey, unknown>)[step], found];
    }
    return line;
  }

  #close(node: Node, state: State, endLine: number): void {
    const value: unknown = state.result;
    const isCollection = isObject(value) || Array.isArray(value);
    const isNew = isCollection ? !this.#closed.has(value) : node.size === 0;
    // The parser reports no empty item of a list.
    const unreported = isNew && Array.isArray(value) ? value.length - (node.lines?.size ?? 0) : 0;
    const values = Number(isNew) + Math.max(0, unreported);
    if (node.size === 0) {
      node.size = this.#closed.get(value)?.size ?? SIZE_OF_A_VALUE + (typeof value === 'string' ? value.length : 0);
      // The parser gives every node a kind, except an alias.
      if (!state.kind && value !== null) this.#aliased += node.size;
      if (this.#aliased > MOST_ALIASED_SIZE)
        throw faultAt(
          `${this.#file}:${node.line}`,
          [],
          'aliases expand to over a million values or 8 MB',
          'Use fewer.',
        );
    }
    if (isCollection && !this.#closed.has(value)) this.#closed.set(value, node);

    const parent = this.#open.at(-1);
    if (!parent) {
      this.#allowance.countDocument(this.#file);
      this.#allowance.countValues(this.#file, values);
      return void this.starts.push(node.line);
    }
    parent.size += node.size;
    parent.lines ??= new Map();
    COLON.lastIndex = state.position;
    if (endLine !== node.line || !COLON.test(state.input)) {
      this.#allowance.countValues(this.#file, values);
      if (parent.key === undefined) parent.lines.set(parent.lines.size, node.line);
      return;
    }
    if (isCollection || value === null)
      throw faultAt(`${this.#file}:${node.line}`, this.#path(state.input), ...KEY_FAULT);
    parent.key = (value as string | number | boolean).toString();
    const first = parent.lines.get(parent.key);
    if (first !== undefined && !this.#lastKeyWins) {
      const path = this.#path(state.input);
      const remedy = path.length === 0 ? 'Is a --- missing between two objects?' : 'Remove one, or merge them.';
      const message = `the key "${parent.key}" is given twice, on lines ${first} and ${node.line}`;
      throw faultAt(`${this.#file}:${node.line}`, path, message, remedy);
    }
    parent.lines.set(parent.key, node.line);
  }

  #path(text: string): Path {
    return this.#open.slice(1).flatMap<PropertyKey>((child, index) => {
      const parent = this.#open[index] as Node;
      if (parent.key !== undefined) return [parent.key];
      // The parser opens a node twice where it might have been a key, and that is no step.
      const isItem =
        child.position > parent.position && '-[,'.includes(text.slice(0, child.position).trimEnd().slice(-1));
      return isItem ? [parent.lines?.size ?? 0] : [];
    });
  }
}
