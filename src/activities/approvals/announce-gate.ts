import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError } from '../../kubernetes/api-error.js';
import { recordEvent } from '../../kubernetes/events.js';
import type { GateNotice } from '../../model/approvals.js';
import type { KubeObject } from '../../model/kubernetes.js';
import type { Place } from '../../model/policy.js';
import { findKind, WORKLOAD_KINDS } from '../../model/target.js';

/** Records one Event in each place, however often it is repeated. An Event that is refused is done without. */
export async function announceGate(api: KubeApi, places: Place[], notice: GateNotice): Promise<void> {
  for (const place of places) {
    try {
      const key = `${notice.key}/${place.target ?? ''}`;
      await recordEvent(api, await objectAt(api, place), { ...notice, key, reason: 'WaitingForApproval' });
    } catch (thrown) {
      if (!(thrown instanceof ApiError)) throw thrown;
    }
  }
}

/** A workload that does not exist yet has no uid, and `kubectl get events` still shows its Event. */
async function objectAt(api: KubeApi, { namespace, target = '' }: Place): Promise<KubeObject> {
  const [given = '', name = ''] = target.split('/');
  const kind = findKind(given);
  if (!kind) return { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, namespace } };
  const { apiVersion } = WORKLOAD_KINDS[kind];
  return (await api.get(kind, namespace, name)) ?? { apiVersion, kind, metadata: { name, namespace } };
}
