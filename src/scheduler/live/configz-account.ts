import type { V1RoleBinding, V1SubjectRulesReviewStatus } from '@kubernetes/client-node';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { pathOf } from '../../kubernetes/resources.js';
import { type Account, allowsConfigz, otherRights } from '../configz-rights.js';

/** The shortest life that the API server grants. */
const TOKEN_SECONDS = 600;

/**
 * A token that is safe to show to a pod. A scheduler accepts only tokens for the API server's own audience, so
 * whoever receives one could use it there. It is therefore given out only if the account may do nothing else.
 */
export async function configzToken(api: KubeApi, account: Account, podNamespace: string): Promise<string> {
  const path = `${pathOf('ServiceAccount', account.namespace, account.name)}/token`;
  const body = { spec: { expirationSeconds: TOKEN_SECONDS } };
  const issued = await unless([404], api.call<{ status: { token: string } }>({ method: 'POST', path, body }));
  const who = `ServiceAccount ${account.namespace}/${account.name}`;
  if (!issued) throw new Error(`there is no ${who}`);

  const { token } = issued.status;
  const asAccount = api.withToken(token);
  const namespaces = [account.namespace, podNamespace, 'kube-system', 'default', ...(await boundIn(api, account))];
  for (const namespace of new Set(namespaces)) {
    const rules = await rulesIn(asAccount, namespace);
    const others = otherRights(rules);
    if (others.length > 0) {
      const rights = others.slice(0, 3).join('; ');
      throw new Error(`${who} may also ${rights} (seen in namespace ${namespace}), so its token was not sent`);
    }
    if (rules.incomplete) throw new Error(`the cluster cannot list the rights of ${who}, so its token was not sent`);
    if (!allowsConfigz(rules)) throw new Error(`${who} may not get /configz`);
  }
  return token;
}

async function rulesIn(api: KubeApi, namespace: string): Promise<V1SubjectRulesReviewStatus> {
  const path = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
  const body = { spec: { namespace } };
  return (await api.call<{ status: V1SubjectRulesReviewStatus }>({ method: 'POST', path, body })).status;
}

/** A review covers one namespace. These are the others in which the account has a role, if the caller may know. */
async function boundIn(api: KubeApi, { namespace, name }: Account): Promise<string[]> {
  const path = '/apis/rbac.authorization.k8s.io/v1/rolebindings';
  const bindings = await unless([403], api.call<{ items: V1RoleBinding[] }>({ method: 'GET', path }));
  const aliases = [
    `system:serviceaccount:${namespace}:${name}`,
    `system:serviceaccounts:${namespace}`,
    'system:serviceaccounts',
    'system:authenticated',
  ];
  return (bindings?.items ?? [])
    .filter(({ subjects }) => subjects?.some((subject) => subject.name === name || aliases.includes(subject.name)))
    .flatMap(({ metadata }) => metadata?.namespace ?? []);
}
