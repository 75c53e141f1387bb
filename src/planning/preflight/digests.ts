import { omit } from '../../model/json.js';
import type { Container, Pod } from '../../model/kubernetes.js';
import { requiredTerms } from './selectors.js';
import type { ClusterNode } from './situation.js';

/**
 * Gives a function that cuts another workload's pod down to what a prediction reads of it: where it is, what it takes,
 * whom it keeps away, and whether it is ready. Replicas share those parts, so the pods must not be changed.
 */
export function podDigester(): (pod: Pod) => Pod {
  const parts = new Map<string, unknown>();
  const shared = <T>(part: T): T => {
    const key = JSON.stringify(part);
    if (!parts.has(key)) parts.set(key, part);
    return parts.get(key) as T;
  };
  return (pod) => {
    const { apiVersion, kind, metadata, spec = { containers: [] }, status } = pod;
    const { name, namespace, uid, labels, deletionTimestamp } = metadata;
    const { nodeName, priority, priorityClassName, restartPolicy, activeDeadlineSeconds, hostNetwork } = spec;
    const required = (of: 'podAffinity' | 'podAntiAffinity'): object => ({
      requiredDuringSchedulingIgnoredDuringExecution: requiredTerms(pod, of),
    });
    const demands = shared({
      containers: spec.containers.map(digestContainer),
      initContainers: spec.initContainers?.map(digestContainer),
      affinity: { podAffinity: required('podAffinity'), podAntiAffinity: required('podAntiAffinity') },
      resources: spec.resources,
      overhead: spec.overhead,
    });
    const conditions = status?.conditions
      ?.filter(({ type }) => type === 'Ready')
      .map(({ type, status }) => ({ type, status }));
    return {
      apiVersion,
      kind,
      metadata: { name, namespace, uid, labels: shared(labels), deletionTimestamp },
      spec: { nodeName, priority, priorityClassName, restartPolicy, activeDeadlineSeconds, hostNetwork, ...demands },
      status: shared({ phase: status?.phase, conditions }),
    };
  };
}

function digestContainer({ name, resources, ports, restartPolicy }: Container): Container {
  return { name, resources, ports, restartPolicy };
}

/** Most of a node is the list of its images. */
export function digestNode(node: ClusterNode): ClusterNode {
  const { allocatable, conditions } = node.status ?? {};
  return { ...node, metadata: omit(node.metadata, 'managedFields'), status: { allocatable, conditions } };
}
