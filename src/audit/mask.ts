import { isObject, type JsonObject } from '../model/json.js';
import { LAST_APPLIED } from '../model/kubernetes.js';
import type { HistoryEvent } from './history.js';

export const MASK = '(masked)';

const toBase64 = (text: string): string => Buffer.from(text).toString('base64');
const JSON_ENCODING = toBase64('json/plain');
/** A manifest that was passed as text by mistake. The run is refused, but the text is in its history. */
const MANIFEST_TEXT = /^\s*(- )?(env|kind|stringData):\s[^]*\n|"env"\s*:/m;

/** The events, with env values, Template parameters and the data of Secrets masked in every payload. */
export function maskEvents(events: HistoryEvent[]): HistoryEvent[] {
  return maskPayloadsIn(events) as HistoryEvent[];
}

function maskPayloadsIn(node: unknown): unknown {
  if (isObject(node) && typeof node.data === 'string') return maskPayload(node, node.data);
  return mapChildren(node, maskPayloadsIn);
}

/** What cannot be read cannot be searched for secrets, so it is withheld whole, and stays undecodable. */
function maskPayload(payload: JsonObject, data: string): JsonObject {
  const withheld = (): JsonObject => ({ ...payload, data: toBase64(MASK) });
  if (!isObject(payload.metadata) || payload.metadata.encoding !== JSON_ENCODING) return withheld();
  try {
    const value: unknown = JSON.parse(Buffer.from(data, 'base64').toString());
    const masked = typeof value === 'string' && MANIFEST_TEXT.test(value) ? MASK : maskValue(value);
    return masked === value ? payload : { ...payload, data: toBase64(JSON.stringify(masked)) };
  } catch {
    return withheld();
  }
}

/** Gives the value itself where there is nothing to mask. */
export function maskValue(value: unknown): unknown {
  if (typeof value === 'string') return maskEmbedded(value) ?? value;
  if (!isObject(value)) return mapChildren(value, maskValue);
  return mapChildren(value, (child, key) => maskField(value, key, child));
}

function maskField(parent: JsonObject, key: string, value: unknown): unknown {
  if (typeof value === 'string' && (key === 'manifest' || key === 'manifests' || key === LAST_APPLIED))
    return maskEmbedded(value) ?? MASK;
  if (key === 'env' || key === 'parameters') return maskVariables(value);
  if (parent.kind === 'Secret') return maskSecretField(value, key);
  // The API server leaves the kind out of a list's items.
  if (parent.kind === 'SecretList' && key === 'items')
    return mapChildren(value, (item) => mapChildren(item, maskSecretField));
  return maskValue(value);
}

function maskSecretField(value: unknown, key: string): unknown {
  if (key !== 'data' && key !== 'stringData') return maskValue(value);
  return isObject(value) ? mapChildren(value, () => MASK) : MASK;
}

/** Besides Kubernetes' list of names and values, Compose's two forms, which a refused input may hold. */
function maskVariables(variables: unknown): unknown {
  if (isObject(variables)) return mapChildren(variables, () => MASK);
  if (!Array.isArray(variables)) return maskValue(variables);
  return mapChildren(variables, (variable) =>
    isObject(variable)
      ? mapChildren(variable, (value, key) => (key === 'name' || key === 'valueFrom' ? value : MASK))
      : MASK,
  );
}

/** `undefined` if the text is not a JSON object or list. */
function maskEmbedded(text: string): string | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  const masked = maskValue(value);
  return masked === value ? text : JSON.stringify(masked);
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
