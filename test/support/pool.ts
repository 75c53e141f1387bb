export interface NodeOptions {
  cpu?: string;
  labels?: Record<string, string>;
  taints?: object[];
  unschedulable?: boolean;
}

/** A node of a pool that no other pod tolerates, so that many scenarios can share one control plane. */
export function poolNode(
  pool: string,
  index: number,
  { cpu = '4', labels, taints = [], unschedulable }: NodeOptions = {},
) {
  const name = `${pool}-${index}`;
  const capacity = { cpu, memory: '16Gi', pods: '110' };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, pool, ...labels } },
    spec: { unschedulable, taints: [{ key: 'pool', value: pool, effect: 'NoSchedule' }, ...taints] },
    status: { capacity, allocatable: capacity, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** The part of a pod's spec that keeps it in a pool. */
export function inPool(pool: string) {
  return { nodeSelector: { pool }, tolerations: [{ key: 'pool', value: pool }] };
}
