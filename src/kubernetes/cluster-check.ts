import { problem } from '../model/findings.js';
import { apiGroupOf } from '../model/object-kinds.js';
import type { KubeApi } from './api.js';
import { ApiError } from './api-error.js';
import { type Kind, pathOf, RESOURCES, type Resource } from './resources.js';

/** Verbs by kind. A subresource follows its verb, as in `get log`. */
export type Permissions = Partial<Record<Kind, string[]>>;

const OLDEST_MINOR = 20;
const PROMPT_ANSWER_MS = 5000;

/** The server's version. Fails within seconds if there is no server, or it does not accept our credentials. */
export async function reachCluster(api: KubeApi): Promise<string> {
  try {
    const call = { method: 'GET', path: '/version', timeoutMs: PROMPT_ANSWER_MS } as const;
    return (await api.call<{ gitVersion?: string }>(call)).gitVersion ?? '';
  } catch (thrown) {
    if (!(thrown instanceof ApiError) || (thrown.status !== 0 && thrown.status !== 401)) throw thrown;
    const { message, remedy } = thrown.toFinding();
    throw problem('ClusterUnreachable', message, remedy);
  }
}

/** This must come before any dry run: a server that does not know the parameter makes the write for real. */
export function checkVersion(version: string): void {
  const [, major, minor] = /^v(\d+)\.(\d+)/.exec(version)?.map(Number) ?? [];
  if (major !== undefined && minor !== undefined && (major > 1 || minor >= OLDEST_MINOR)) return;
  throw problem(
    'UnsupportedCluster',
    `The cluster runs Kubernetes ${version || 'of an unknown version'}, and Rollward needs 1.${OLDEST_MINOR} or later.`,
    'Upgrade the cluster.',
  );
}

/** With no namespace, the question is about the whole cluster. */
export async function missingPermissions(
  api: KubeApi,
  namespace: string | undefined,
  needed: Permissions,
): Promise<string[]> {
  const reviews = (Object.entries(needed) as [Kind, string[]][]).map(([kind, verbs]) =>
    missingVerbs(api, namespace, RESOURCES[kind], verbs),
  );
  return (await Promise.all(reviews)).flat();
}

export async function missingVerbs(
  api: KubeApi,
  namespace: string | undefined,
  subject: Resource,
  verbs: string[],
): Promise<string[]> {
  const { apiVersion, kind } = RESOURCES.SelfSubjectAccessReview;
  const reviews = verbs.map(async (words) => {
    const [verb = '', subresource] = words.split(' ');
    const attributes = { namespace, verb, subresource, group: apiGroupOf(subject), resource: subject.plural };
    const { status } = await api.call<{ status: { allowed: boolean } }>({
      method: 'POST',
      path: pathOf('SelfSubjectAccessReview'),
      body: { apiVersion, kind, spec: { resourceAttributes: attributes } },
    });
    const resource = [attributes.resource, subresource].filter(Boolean).join('/');
    return status.allowed ? [] : [`${verb} ${resource}${attributes.group && `.${attributes.group}`}`];
  });
  return (await Promise.all(reviews)).flat();
}

/** A permission that turned out to be missing half way could leave a rollout unable to go back. */
export async function checkPermissions(api: KubeApi, namespace: string, needed: Permissions): Promise<void> {
  const missing = await missingPermissions(api, namespace, needed);
  if (missing.length === 0) return;
  throw problem(
    'Forbidden',
    `Rollward's Kubernetes account may not ${missing.join(', ')} in namespace ${namespace}.`,
    'Grant that with a Role and a RoleBinding; deploy/worker/role.yaml lists all that a worker needs.',
  );
}
