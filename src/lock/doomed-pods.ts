import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import { annotate, type KubeObject, type Pod } from '../model/kubernetes.js';

/** It is on a pod only for a moment, because a write that changes nothing keeps its resourceVersion. */
const SPARED_ANNOTATION = 'rollward/spared';

/** So that the list stays far below the 256 KiB that an object's annotations may have. */
export const MOST_DOOMED = 200;

/** How a token names a pod that is about to be deleted, on this resourceVersion. */
export function doomOf({ metadata: { name, resourceVersion = '' } }: KubeObject): string {
  return `${name}@${resourceVersion}`;
}

/** Makes a deletion that may still be on its way fail. Nearly always the pod has gone, and nothing is written. */
export async function spare(api: KubeApi, namespace: string, doom: string): Promise<void> {
  const [name = ''] = doom.split('@');
  for (;;) {
    const pod = await api.get<Pod>('Pod', namespace, name);
    const marked = pod?.metadata.annotations?.[SPARED_ANNOTATION] !== undefined;
    if (!pod || (!marked && doomOf(pod) !== doom)) return;
    await unless([404, 409], api.replace(annotate(pod, { [SPARED_ANNOTATION]: marked ? undefined : 'true' })));
  }
}
