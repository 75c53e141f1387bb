import type { ClusterIdentity } from '../model/cluster-identity.js';
import type { KubeApi } from './api.js';
import { unless } from './api-error.js';

/** The API server adds this to every answer, so it identifies the cluster even to an account with no rights left. */
const FLOW_HEADER = 'x-kubernetes-pf-flowschema-uid';

export async function identify(api: KubeApi, namespace: string): Promise<ClusterIdentity> {
  // A Role is enough to get the Namespace that it is in.
  const uidOf = async (name: string): Promise<string | undefined> =>
    (await unless([403], api.get('Namespace', undefined, name)))?.metadata.uid;
  const [namespaceUid, systemUid, headers] = await Promise.all([
    uidOf(namespace),
    uidOf('kube-system'),
    unless([403], api.headers({ method: 'GET', path: '/version' })),
  ]);
  return { server: api.server, namespace, namespaceUid, systemUid, flowUid: headers?.[FLOW_HEADER]?.toString() };
}
