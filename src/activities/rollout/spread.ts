import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError } from '../../kubernetes/api-error.js';
import { type Finding, warning } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import type { ClusterNode } from '../../planning/preflight/situation.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { checkSpread, requiredSpreadOf } from '../../planning/spread.js';
import { PreflightReader } from './preflight-reader.js';

const SUBJECT = 'the topology spread';

/** The pods are serving by now, so what cannot be read is a remark and never a failure. */
export async function remarkOnSpread(api: KubeApi, namespace: string, { new: fresh }: Observation): Promise<Finding[]> {
  const pod = fresh?.pods.find(isActive);
  const template = { metadata: pod?.metadata, spec: fresh?.controller.spec.template.spec };
  if (!pod || requiredSpreadOf(template).length === 0) return [];
  const reader = new PreflightReader(api, namespace);
  try {
    const [pods, nodes] = await Promise.all([
      reader.listHere<Pod>(SUBJECT, 'Pod'),
      reader.list<ClusterNode>(SUBJECT, { kind: 'Node' }),
    ]);
    return pods && nodes ? checkSpread(template, pods, nodes) : reader.findings();
  } catch (thrown) {
    if (!(thrown instanceof ApiError)) throw thrown;
    const message = `The API server did not answer, so ${SUBJECT} went unchecked.`;
    return [warning('Unchecked', message, 'See where the pods are with kubectl get pods -o wide.', [thrown.message])];
  }
}
