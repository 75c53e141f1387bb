import { type KubeApi, pathOfObject } from '../kubernetes/api.js';
import { hasStatus } from '../kubernetes/api-error.js';
import { inform } from '../kubernetes/informer.js';
import { digest } from '../model/digest.js';
import type { Pod } from '../model/kubernetes.js';
import { podAt, shutdownMs } from './pod-life.js';
import { KUBERNETES_VERSION } from './programs.js';

const RETRY_MS = 500;

export async function addNode(api: KubeApi, name: string, labels: Record<string, string> = {}): Promise<void> {
  const capacity = { cpu: '16', memory: '64Gi', pods: '500' };
  const node = {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels } },
    status: {
      capacity,
      allocatable: capacity,
      nodeInfo: { kubeletVersion: `v${KUBERNETES_VERSION}-simulated` },
      conditions: [{ type: 'Ready', status: 'True', reason: 'KubeletReady' }],
    },
  };
  await api.create(node);
}

/** Stands in for the kubelet of every node: it writes the status of bound pods, and completes their deletion. */
export async function runKubelets(client: KubeApi, signal: AbortSignal): Promise<void> {
  const api = client.until(signal);
  const pods = new Map<string, SimulatedPod>();
  const onChange = (pod: Pod, deleted: boolean): void => {
    const { uid = '' } = pod.metadata;
    if (deleted) {
      pods.get(uid)?.forget();
      pods.delete(uid);
    } else if (pod.spec?.nodeName) {
      const simulated = pods.get(uid) ?? new SimulatedPod(api, pod);
      pods.set(uid, simulated);
      simulated.update(pod);
    }
  };
  const onList = (all: Pod[]): void => {
    const present = new Set(all.map(({ metadata }) => metadata.uid));
    for (const [uid, simulated] of pods) if (!present.has(uid)) onChange(simulated.pod, true);
    for (const pod of all) onChange(pod, false);
  };
  await inform<Pod>(api, { kind: 'Pod' }, { onList, onChange }, signal);
  for (const simulated of pods.values()) simulated.forget();
}

class SimulatedPod {
  pod: Pod;
  readonly #api: KubeApi;
  readonly #born = Date.now();
  #goneAt: number | undefined;
  #written = '';
  #timer: NodeJS.Timeout | undefined;
  #forgotten = false;
  #work = Promise.resolve();

  constructor(api: KubeApi, pod: Pod) {
    this.#api = api;
    this.pod = pod;
  }

  update(pod: Pod): void {
    this.pod = pod;
    if (pod.metadata.deletionTimestamp) this.#goneAt ??= Date.now() + shutdownMs(pod);
    // One at a time, so that an older status cannot land on a newer one.
    this.#work = this.#work.then(async () => {
      clearTimeout(this.#timer);
      const next = await this.#sync().catch((thrown: unknown) =>
        hasStatus(thrown, 404, 409) ? Infinity : Date.now() + RETRY_MS,
      );
      if (next === Infinity || this.#forgotten) return;
      this.#timer = setTimeout(
        () => {
          this.update(this.pod);
        },
        Math.min(next - Date.now(), 2 ** 31 - 1),
      );
    });
  }

  forget(): void {
    this.#forgotten = true;
    clearTimeout(this.#timer);
  }

  /** Gives the time of the next change. */
  async #sync(): Promise<number> {
    if (this.#forgotten) return Infinity;
    const { uid } = this.pod.metadata;
    const path = pathOfObject(this.pod);
    if (this.#goneAt !== undefined) {
      if (Date.now() < this.#goneAt) return this.#goneAt;
      await this.#api.call({ method: 'DELETE', path, body: { gracePeriodSeconds: 0, preconditions: { uid } } });
      this.forget();
      return Infinity;
    }
    const { status, until } = podAt(this.pod, this.#born, Date.now());
    const essence = digest([status.phase, status.containerStatuses, status.initContainerStatuses]);
    if (essence !== this.#written) {
      this.pod = await this.#api.call<Pod>({
        method: 'PATCH',
        path: `${path}/status`,
        body: { metadata: { uid }, status },
      });
      this.#written = essence;
    }
    return until;
  }
}
