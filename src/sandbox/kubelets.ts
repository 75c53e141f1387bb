import type { KubeApi } from '../kubernetes/api.js';
import { inform } from '../kubernetes/informer.js';
import type { KubeObject, Pod } from '../model/kubernetes.js';
import { HOST } from './access.js';
import { type Fleet, SimulatedPod } from './simulated-pod.js';

interface Node extends KubeObject {
  status?: { conditions?: { type: string; status: string }[] };
}

export async function addNode(api: KubeApi, name: string, release: string, kubeletPort: number): Promise<void> {
  const capacity = { cpu: '16', memory: '64Gi', pods: '500' };
  const node = {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux' } },
    status: {
      capacity,
      allocatable: capacity,
      nodeInfo: { kubeletVersion: `v${release}-simulated` },
      addresses: [{ type: 'InternalIP', address: HOST }],
      daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } },
      conditions: [{ type: 'Ready', status: 'True', reason: 'KubeletReady' }],
    },
  };
  await api.create(node);
}

/** Stands in for the kubelet of every node: it writes the status of bound pods, and completes their deletion. */
export async function runKubelets(client: KubeApi, fleet: Fleet, signal: AbortSignal): Promise<void> {
  const api = client.until(signal);
  const { pods, downNodes } = fleet;
  const onChange = (pod: Pod, deleted: boolean): void => {
    const { uid = '' } = pod.metadata;
    if (deleted) {
      pods.get(uid)?.forget();
      pods.delete(uid);
    } else if (pod.spec?.nodeName) {
      const simulated = pods.get(uid) ?? new SimulatedPod(api, fleet, pod);
      pods.set(uid, simulated);
      simulated.update(pod);
    }
  };
  const onList = (all: Pod[]): void => {
    const present = new Set(all.map(({ metadata }) => metadata.uid));
    for (const [uid, simulated] of pods) if (!present.has(uid)) onChange(simulated.pod, true);
    for (const pod of all) onChange(pod, false);
  };
  // Nothing collects the pods of a deleted node here, so they are treated as if it were up.
  const onNode = ({ metadata: { name }, status }: Node, deleted: boolean): void => {
    if (!deleted && !status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True')) {
      downNodes.add(name);
    } else if (downNodes.delete(name)) {
      for (const simulated of pods.values()) if (simulated.pod.spec?.nodeName === name) simulated.update(simulated.pod);
    }
  };
  const onNodes = (all: Node[]): void => {
    for (const node of all) onNode(node, false);
  };
  await Promise.all([
    inform<Node>(api, { kind: 'Node' }, { onList: onNodes, onChange: onNode }, signal),
    inform<Pod>(api, { kind: 'Pod' }, { onList, onChange }, signal),
  ]);
  for (const simulated of pods.values()) simulated.forget();
  await Promise.all(fleet.leaving);
}
