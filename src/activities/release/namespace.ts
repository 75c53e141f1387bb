import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { invalidInput } from '../../model/findings.js';
import { annotate, type KubeObject } from '../../model/kubernetes.js';
import { isA } from '../../model/object-kinds.js';
import type { ReleaseName } from '../../model/release.js';

/** Whether the release's namespace has to be created before its objects can be stored. Throws if it may not be. */
export async function lacksNamespace(
  api: KubeApi,
  name: string,
  objects: KubeObject[],
  mayCreate: boolean,
): Promise<boolean> {
  // An account that is confined to one namespace may not read it.
  if ((await unless([403], api.get('Namespace', undefined, name).then(Boolean))) !== false) return false;
  if (mayCreate || objects.some((object) => isA(object, 'Namespace') && object.metadata.name === name)) return true;
  throw invalidInput(`Namespace ${name} does not exist.`, 'Check its name, or pass --create-namespace.');
}

export function namespaceObject(name: string): KubeObject {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

/** Only a namespace that was created for a release may be adopted by its chart, whose uninstall would delete it. */
const CREATED_FOR = 'rollward/created-for';

export async function createNamespace(api: KubeApi, { name, namespace }: ReleaseName): Promise<void> {
  await unless([409], api.create(annotate(namespaceObject(namespace), { [CREATED_FOR]: name })));
}

export function wasCreatedFor(live: KubeObject, { name, namespace }: ReleaseName): boolean {
  return (
    isA(live, 'Namespace') && live.metadata.name === namespace && live.metadata.annotations?.[CREATED_FOR] === name
  );
}
