import type { Pod } from '../../model/kubernetes.js';

/** Labels that only a provisioner puts on the nodes that it makes, or that name a group which can be scaled to zero. */
const POOL_LABEL =
  /^karpenter\.(sh|k8s\.aws|azure\.com)\/|^eks\.amazonaws\.com\/|^cloud\.google\.com\/(gke-nodepool|compute-class)$|^kubernetes\.azure\.com\/agentpool$/;

/** The label by which a pod asks for a node pool, whose first node may come only once that pod is pending. */
export function poolAskedBy({ spec }: Pod): string | undefined {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const required = terms
    .flatMap(({ matchExpressions = [] }) => matchExpressions)
    .filter(({ operator }) => operator !== 'NotIn' && operator !== 'DoesNotExist')
    .map(({ key }) => key);
  return [...Object.keys(spec?.nodeSelector ?? {}), ...required].find((key) => POOL_LABEL.test(key));
}
