import { HOOK_PHASES } from '../model/hooks.js';
import { isObject, type JsonObject, omit, valueAt } from '../model/json.js';
import * as harmless from './harmless.js';
import type { HistoryEvent, RunHistory } from './history.js';
import { harmlessParts, MASK, Quotations, withoutCredentials } from './quotations.js';

export { MASK };

const toBase64 = (text: string): string => Buffer.from(text).toString('base64');
const JSON_ENCODING = toBase64('json/plain');
const HOOKS: string[] = [...HOOK_PHASES, 'job'];
/** What a payload that is only text stands for, by the field of the event that holds it. */
const TEXT_UNDER: Record<string, string | undefined> = {
  userMetadata: 'message',
  searchAttributes: 'name',
  header: 'input',
  workflowExecutionSignaledEventAttributes: 'reason',
};

/** The runs of one chain, with nothing in them but what is known to be harmless. Every field keeps its name and place. */
export function maskRuns(runs: RunHistory[]): RunHistory[] {
  return twice((masker) => runs.map((run) => ({ ...run, events: masker.event(run.events) as HistoryEvent[] })));
}

/** Like `maskRuns`, for one payload's value, or for a record. */
export function maskValue<T>(value: T): T {
  return twice((masker) => masker.field(value, 'input') as T);
}

/** A sentence may quote a value that comes later, so the first round only learns what there is to quote. */
function twice<T>(walk: (masker: Masker) => T): T {
  const masker = new Masker();
  walk(masker);
  masker.hasLearnt = true;
  return walk(masker);
}

class Masker {
  hasLearnt = false;
  readonly #quotations = new Quotations();

  /** An event's fields are Temporal's own and stay, except for payloads, callbacks, failures and reasons. */
  event(node: unknown, textAs?: string): unknown {
    if (isObject(node) && typeof node.data === 'string') return this.#payload(node, node.data, textAs);
    return mapChildren(node, (child, key) => {
      // Their headers may hold a caller's token.
      if (key === 'completionCallbacks') return [];
      if (typeof child !== 'string')
        return this.event(child, Object.hasOwn(TEXT_UNDER, key) ? TEXT_UNDER[key] : textAs);
      if (key === 'message') return this.#failureMessage(node, child);
      if (key === 'stackTrace') return child.replace(/^(?!\s+at \S).*\n?/gm, '');
      return key === 'reason' || key === 'cause' ? withoutCredentials(child, { keepPath: true }) : child;
    });
  }

  field(value: unknown, key: string, parent = ''): unknown {
    if (key === 'objects' && Array.isArray(value) && value.every(isLabel)) return value;
    if (key === 'object' || key === 'objects') {
      const items = [value].flat();
      if (harmless.WITH_PLACES.has(parent) && items.every(Number.isInteger)) return value;
      if (Array.isArray(value) && items.every(isReference))
        return mapChildren(value, (item) => mapChildren(item, (name) => this.#name(name as string)));
    }
    if (harmless.KUBERNETES.has(key) || (isObject(value) && 'metadata' in value)) return this.#kubernetes(value, '');
    if (key === 'env') return this.#kubernetes(value, 'spec.containers.env');
    if (harmless.NUMBER_MAPS.has(key))
      return mapChildren(isObject(value) ? value : this.#withhold(value), (child) => this.field(child, 'value'));
    const each = harmless.MAPS.get(key);
    if (each && isObject(value)) return mapChildren(value, (child) => this.field(child, each));
    // A run's labels are there to find its record by. A hook's are a pod's.
    if (key === 'labels' && !HOOKS.includes(parent) && isObject(value))
      return mapChildren(value, (child) => (typeof child === 'string' ? child : this.#withhold(child)));
    if (Array.isArray(value)) return mapChildren(value, (item) => this.field(item, key, parent));
    if (key === 'removed' && typeof value === 'string') return value.replace(/[= ].*/s, `=${MASK}`);
    if (!isKnown(key)) return this.#withhold(value);
    if (typeof value === 'string') return this.#text(value, key);
    if (!isObject(value)) return value;

    this.#quotations.noteFinding(value);
    return mapChildren('log' in value ? omit(value, 'log') : value, (child, name) => {
      if (name !== 'evidence' || harmless.PLAIN_EVIDENCE.has(String(value.code)))
        return this.field(child, key === 'images' && typeof child === 'string' ? 'image' : name, key);
      return mapChildren(Array.isArray(child) ? child : this.#withhold(child), (line) =>
        typeof line === 'string' ? this.#sentence(harmlessParts(line)) : this.#withhold(line),
      );
    });
  }

  #text(text: string, key: string): unknown {
    if (harmless.SENTENCES.has(key)) return this.#sentence(text);
    if (harmless.STATEMENTS.has(key)) return withoutCredentials(text, { keepPath: true });
    if (harmless.NAMES.has(key)) return this.#name(text);
    return harmless.AMOUNT.test(text) ? text : this.#withhold(text);
  }

  #name(name: string): string {
    if (!this.hasLearnt) this.#quotations.noteName(name);
    return withoutCredentials(name, { keepPath: true });
  }

  #sentence(text: string): string {
    return this.hasLearnt ? this.#quotations.mask(text) : text;
  }

  /** Rollward's own failures come with findings. Any other error may quote whatever it tripped over. */
  #failureMessage(failure: unknown, message: string): string {
    const info = valueAt(failure, ['applicationFailureInfo']);
    if (isObject(info) && !info.details) this.#quotations.noteForeign(message);
    return this.#sentence(message);
  }

  #kubernetes(node: unknown, path: string): unknown {
    if (Array.isArray(node)) return mapChildren(node, (item) => this.#kubernetes(item, path));
    if (isObject(node))
      return mapChildren(node, (child, key) => this.#kubernetes(child, path ? `${path}.${key}` : key));
    if (!harmless.KUBERNETES_PATH.test(path)) return this.#withhold(node);
    return typeof node === 'string' ? this.#name(node) : node;
  }

  #withhold(node: unknown): unknown {
    if (typeof node !== 'string' && typeof node !== 'number')
      return mapChildren(node, (child) => this.#withhold(child));
    if (!this.hasLearnt) this.#quotations.noteValue(String(node));
    return MASK;
  }

  /** What cannot be read is withheld whole, and stays undecodable. */
  #payload(payload: JsonObject, data: string, textAs = 'input'): JsonObject {
    const withheld = (): JsonObject => ({ ...payload, data: toBase64(MASK) });
    if (!isObject(payload.metadata) || payload.metadata.encoding !== JSON_ENCODING) return withheld();
    try {
      const value: unknown = JSON.parse(Buffer.from(data, 'base64').toString());
      const masked = this.field(value, isObject(value) ? 'input' : textAs);
      return masked === value || !this.hasLearnt ? payload : { ...payload, data: toBase64(JSON.stringify(masked)) };
    } catch {
      return withheld();
    }
  }
}

function isLabel(value: unknown): boolean {
  return typeof value === 'string' && harmless.OBJECT_LABEL.test(value);
}

function isReference(value: unknown): boolean {
  const isName = ([field, text]: [string, unknown]): boolean =>
    harmless.REFERENCE_FIELDS.has(field) && (field === 'object' ? isLabel(text) : typeof text === 'string');
  return isObject(value) && Object.entries(value).every(isName);
}

function isKnown(key: string): boolean {
  const { NAMES, STATEMENTS, SENTENCES, STRUCTURE, STRUCTURE_PATTERN } = harmless;
  return [NAMES, STATEMENTS, SENTENCES, STRUCTURE].some((known) => known.has(key)) || STRUCTURE_PATTERN.test(key);
}

/** Copies only on a change: most of a history has nothing to mask, and must stay byte for byte as it was. */
function mapChildren(node: unknown, change: (child: unknown, key: string) => unknown): unknown {
  if (typeof node !== 'object' || node === null) return node;
  let copy: JsonObject | undefined;
  for (const key of Object.keys(node)) {
    const child = (node as JsonObject)[key];
    const changed = change(child, key);
    if (changed === child) continue;
    copy ??= (Array.isArray(node) ? [...(node as unknown[])] : { ...node }) as JsonObject;
    copy[key] = changed;
  }
  return copy ?? node;
}
