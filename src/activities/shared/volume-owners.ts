import type { KubeApi } from '../../kubernetes/api.js';
import { hasStatus, unless } from '../../kubernetes/api-error.js';
import { discover, readLive, scoped } from '../../kubernetes/discovery.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isCustom, labelOfObject } from '../../model/object-kinds.js';

/** What would go with an object. */
export interface Dependents {
  /** Claims and volumes, by label. */
  volumes: string[];
  /** What Rollward may not read, and so cannot rule out. */
  unseen?: string;
}

/** Every application has these, so they do not show that an operator looks after a claim. */
const COMMON_LABEL = /^(app|release|name|app\.kubernetes\.io\/.*)$/;

/** The claims and volumes that would be deleted with an object: it owns them, or an owner of theirs, and so on. */
export async function volumesUnder(api: KubeApi, subject: KubeObject): Promise<Dependents> {
  const { namespace } = subject.metadata;
  const found: Dependents = { volumes: [] };
  const list = async (kind: 'PersistentVolumeClaim' | 'PersistentVolume'): Promise<KubeObject[]> => {
    const listed = await unless([403], api.list({ kind, namespace }));
    if (!listed) found.unseen = `list ${kind}s`;
    return listed?.items ?? [];
  };
  const seen = new Map<string, boolean>();
  const goesWith = async (object: KubeObject): Promise<boolean> => {
    const home = object.metadata.namespace;
    // Only an object in no namespace can own a Namespace.
    const container = !namespace && home ? [{ apiVersion: 'v1', kind: 'Namespace', name: home, uid: home }] : [];
    for (const { apiVersion, kind, name, uid } of [...(object.metadata.ownerReferences ?? []), ...container]) {
      if (uid === subject.metadata.uid) return true;
      if (!seen.has(uid)) {
        // Owners may form a cycle.
        seen.set(uid, false);
        const owner = await readOwner(api, { apiVersion, kind, metadata: { name, namespace: home } }).catch(
          (thrown: unknown) => {
            if (!hasStatus(thrown, 403)) throw thrown;
            found.unseen = `get ${kind} ${name}, which owns ${labelOfObject(object)}`;
          },
        );
        seen.set(uid, owner ? await goesWith(owner) : false);
      }
      if (seen.get(uid)) return true;
    }
    return false;
  };
  const claims = (await list('PersistentVolumeClaim')).filter((claim) => !isEphemeral(claim));
  for (const volume of [...claims, ...(namespace ? [] : await list('PersistentVolume'))])
    if (isOperatedBy(volume, subject) || (await goesWith(volume))) found.volumes.push(labelOfObject(volume));
  return found;
}

async function readOwner(api: KubeApi, owner: KubeObject): Promise<KubeObject | undefined> {
  const resource = await discover(api, owner);
  return resource && readLive(api, resource, scoped(owner, resource));
}

/** A generic ephemeral volume is scratch space, and goes with its pod in every rollout. */
function isEphemeral({ metadata }: KubeObject): boolean {
  return (
    metadata.ownerReferences?.some(({ kind, name }) => kind === 'Pod' && metadata.name.startsWith(`${name}-`)) ?? false
  );
}

/** Some operators own no claim, but find theirs by a label, and delete them when the resource goes. */
function isOperatedBy({ metadata: { labels = {} } }: KubeObject, subject: KubeObject): boolean {
  const { name, finalizers = [] } = subject.metadata;
  const names = ([key, value]: [string, string]): boolean =>
    value === name && (finalizers.length > 0 || !COMMON_LABEL.test(key));
  return isCustom(subject) && Object.entries(labels).some(names);
}

/** Why an undo must not delete the object, if that is so. A doubt counts for the kinds that usually own claims. */
export async function reasonToKeep(api: KubeApi, object: KubeObject): Promise<string | undefined> {
  const { volumes, unseen } = await volumesUnder(api, object);
  if (volumes.length > 0)
    return `deleting it would delete ${volumes.slice(0, 10).join(', ')}${volumes.length > 10 ? ' and more' : ''}`;
  return unseen && isCustom(object) ? `deleting it might delete a volume, and Rollward may not ${unseen}` : undefined;
}
