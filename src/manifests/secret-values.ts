import { isObject, type JsonObject, omit, type Path, valueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { isA } from '../model/object-kinds.js';

export const VALUE_FIELDS = ['data', 'stringData'];

const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
/** A shorter value would be found in any sentence, and the gaps would give it away. */
const SHORTEST_HIDDEN = 4;

function entriesAt(object: unknown, field: string): [string, unknown][] {
  const map = valueAt(object, [field]);
  return isObject(map) ? Object.entries(map) : [];
}

/** Checked here, because an API server that cannot parse a value may quote it. */
export function faultInValues(secret: JsonObject): [Path, message: string, remedy: string] | undefined {
  for (const field of VALUE_FIELDS) {
    if (!isObject(secret[field] ?? {})) return [[field], 'expected a map', 'Give each value under a name.'];
    for (const [name, value] of entriesAt(secret, field)) {
      if (value === null) continue;
      if (typeof value !== 'string') return [[field, name], 'expected text', 'Put it in quotes.'];
      const packed = value.replace(/[\r\n]/g, '');
      if (field === 'data' && (packed.length % 4 !== 0 || !BASE64.test(packed)))
        return [[field, name], 'expected base64', 'Encode it, or give it under stringData.'];
    }
  }
  return undefined;
}

/** A Secret with its values as the server stores them, so that it can be compared with the live one. */
export function withStoredValues<T extends Partial<KubeObject>>(secret: T): T {
  const encoded = (field: string, from: BufferEncoding): [string, unknown][] =>
    entriesAt(secret, field).map(([name, value]) => [
      name,
      typeof value === 'string' ? Buffer.from(value, from).toString('base64') : value,
    ]);
  const data = [...encoded('data', 'base64'), ...encoded('stringData', 'utf8')];
  return { ...omit(secret, ...VALUE_FIELDS), ...(data.length > 0 && { data: Object.fromEntries(data) }) };
}

/** For the last-applied annotation, which is shown where a Secret's values are not. A merge needs only the names. */
export function withBlankValues(object: KubeObject): KubeObject {
  const names = isA(object, 'Secret') ? entriesAt(object, 'data').map(([name]) => [name, ''] as const) : [];
  return { ...object, ...(names.length > 0 && { data: Object.fromEntries(names) }) };
}

/** For what a webhook or a policy says of a Secret, which may quote it in either form. */
export function hideValues(object: KubeObject, text: string): string {
  return (isA(object, 'Secret') ? entriesAt(object, 'data') : [])
    .flatMap(([, value]) => (typeof value === 'string' ? [value] : []))
    .flatMap((value) => {
      const plain = Buffer.from(value, 'base64').toString().trim();
      return [value, plain, JSON.stringify(plain).slice(1, -1)];
    })
    .filter((form) => form.length >= SHORTEST_HIDDEN)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, form) => rest.replaceAll(form, '(masked)'), text);
}
