import { isObject } from '../model/json.js';
import { type KubeObject, type LabelSelector, ownerUidOf } from '../model/kubernetes.js';
import type { KubeApi } from './api.js';
import type { Kind } from './resources.js';

export interface Owner extends KubeObject {
  spec: { selector: LabelSelector | Record<string, string> };
}

/** The objects of one namespace, either straight from the API server or from the worker's watches. */
export interface Source {
  get<T extends KubeObject>(kind: Kind, name: string): Promise<T | undefined>;
  /** By owner and not by label, so that controllers with overlapping selectors are told apart. Pods that are set aside count. */
  ownedBy<T extends KubeObject>(kind: Kind, owner: Owner): Promise<T[]>;
}

export function liveSource(api: KubeApi, namespace: string): Source {
  return {
    get: (kind, name) => api.get(kind, namespace, name),
    async ownedBy<T extends KubeObject>(kind: Kind, owner: Owner): Promise<T[]> {
      const labelSelector = formatSelector(asLabelSelector(owner).matchLabels);
      const { items } = await api.list<T>({ kind, namespace, labelSelector });
      const { uid } = owner.metadata;
      return items.filter((item) => uid !== undefined && ownerUidOf(item) === uid);
    },
  };
}

/** A ReplicationController's selector is a plain map of labels. */
export function asLabelSelector({ spec: { selector } }: Owner): LabelSelector {
  const structured = isObject(selector.matchLabels) || Array.isArray(selector.matchExpressions);
  return structured ? selector : { matchLabels: selector as Record<string, string> };
}

/** The `labelSelector` of a list of the objects that have all these labels. */
export function formatSelector(labels: Record<string, string> | undefined): string {
  const terms = Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return terms.join(',');
}
