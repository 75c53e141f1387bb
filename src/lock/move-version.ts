import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import type { Kind } from '../kubernetes/resources.js';
import { createOrTakeBack } from '../kubernetes/take-back.js';
import { omit } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';

/** A label, since controllers copy annotations to other objects. */
const MARK = 'rollward/released';

export function withoutMark<T extends KubeObject>(object: T): T {
  const { metadata } = object;
  return metadata.labels?.[MARK]
    ? { ...object, metadata: { ...metadata, labels: omit(metadata.labels, MARK) } }
    : object;
}

/**
 * A write that changes nothing keeps its resourceVersion, so this puts a mark on and takes it off. Taking it off needs
 * no lock: another attempt may have ended the rollout in between, and nobody else would do it.
 */
export async function moveVersion(client: KubeApi, object: KubeObject): Promise<void> {
  const { kind, metadata } = object;
  const marked = { ...object, metadata: { ...metadata, labels: { ...metadata.labels, [MARK]: 'true' } } };
  await createOrTakeBack(
    client,
    (api) => unless([404, 409], api.replace(marked)),
    async (api) => {
      for (;;) {
        const live = await api.get(kind as Kind, metadata.namespace, metadata.name);
        if (!live?.metadata.labels?.[MARK] || (await unless([404, 409], api.replace(withoutMark(live))))) return true;
      }
    },
  );
}
