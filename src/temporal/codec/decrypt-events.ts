import { isObject, type JsonObject, valueAt } from '../../model/json.js';
import { fromJson, toJson } from './json-payload.js';
import { isEncryptedAs, type Keyring } from './keyring.js';

const fromBase64 = (text: unknown): string => (typeof text === 'string' ? Buffer.from(text, 'base64').toString() : '');
const encodingOf = (payload: unknown): string => fromBase64(valueAt(payload, ['metadata', 'encoding']));

/** Makes events in Temporal's JSON form what they would have been without a key, in place. */
export function decryptEvents(node: unknown, keys: Keyring): void {
  if (typeof node !== 'object' || node === null) return;
  const parent = node as JsonObject;
  for (const [name, child] of Object.entries(parent)) {
    if (!isObject(child) || !child.metadata || !isEncryptedAs(encodingOf(child))) {
      decryptEvents(child, keys);
      continue;
    }
    const payload = toJson(keys.decrypt(fromJson(child)));
    if (name === 'encodedAttributes') restoreFailure(parent, fromBase64(payload.data));
    else parent[name] = payload;
  }
}

function restoreFailure(failure: JsonObject, attributes: string): void {
  const { message, stack_trace: stackTrace } = JSON.parse(attributes) as JsonObject;
  Object.assign(failure, { message }, stackTrace ? { stackTrace } : {});
  delete failure.encodedAttributes;
}
