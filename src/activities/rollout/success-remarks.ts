import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError } from '../../kubernetes/api-error.js';
import { type Finding, warning } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import type { ChangeSummary } from '../../model/plan.js';
import type { ClusterNode } from '../../planning/preflight/situation.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { checkSpread, requiredSpreadOf } from '../../planning/spread.js';
import { PreflightReader } from './preflight-reader.js';
import type { OpenSession } from './session.js';

/** The warnings that go with a success. They need the pods as they will stay. */
export async function remarkOnSuccess({ record, fence }: OpenSession, observation: Observation): Promise<Finding[]> {
  const spread = await remarkOnSpread(fence.api, fence.ref.namespace, observation);
  return [...untested(record.change, observation.size.replicas), ...spread];
}

export function untested({ images, fields }: ChangeSummary, replicas: number): Finding[] {
  const changesPods = images.length > 0 || fields.some((path) => path.startsWith('spec.template'));
  if (replicas > 0 || !changesPods) return [];
  const message = 'The workload has no pods, so none has tested the new version.';
  return [warning('Untested', message, 'Watch it when it is next scaled up.')];
}

const SUBJECT = 'the topology spread';

/** The pods are serving by now, so what cannot be read is a remark and never a failure. */
async function remarkOnSpread(api: KubeApi, namespace: string, { new: fresh }: Observation): Promise<Finding[]> {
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
