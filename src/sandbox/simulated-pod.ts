import { type KubeApi, pathOfObject } from '../kubernetes/api.js';
import { hasStatus } from '../kubernetes/api-error.js';
import { digest } from '../model/digest.js';
import { containersOf, type Pod } from '../model/kubernetes.js';
import { eventRecorder, type Notice, notice } from './notices.js';
import { closedGates, deadlineOf, expiredAt, podAt, type Supplies, shutdownMs, stoppedAt } from './pod-life.js';
import { RealContainer } from './real-container.js';
import { type Host, isScheduler } from './scheduler-launch.js';
import { missingForEnvironment, missingForVolumes, singleNodeVolumes } from './supplies.js';

const RETRY_MS = 500;

/** What the simulated pods share. */
export interface Fleet {
  pods: Map<string, SimulatedPod>;
  downNodes: Set<string>;
  host: Host;
  /** Real processes that are still stopping, although their pods have gone. */
  leaving: Set<Promise<void>>;
}

export class SimulatedPod {
  pod: Pod;
  /** The containers that are real processes, by name. */
  readonly real = new Map<string, RealContainer>();
  readonly #api: KubeApi;
  readonly #fleet: Fleet;
  readonly #recordEvents: ReturnType<typeof eventRecorder>;
  readonly #supplies: Supplies = { configErrors: {}, heldUntil: {}, real: this.real };
  /** The containers whose environment has been resolved. Deleting a ConfigMap or Secret no longer affects them. */
  readonly #supplied = new Set<string>();
  /** Its single-node volumes, once all its volumes are mounted. */
  #attached: string[] | undefined;
  #born: number | undefined;
  #goneAt: number | undefined;
  #written = '';
  #timer: NodeJS.Timeout | undefined;
  #forgotten = false;
  #work = Promise.resolve();

  constructor(api: KubeApi, fleet: Fleet, pod: Pod) {
    this.#api = api;
    this.#fleet = fleet;
    this.#recordEvents = eventRecorder(api);
    this.pod = pod;
    for (const { name } of pod.spec?.containers.filter(isScheduler) ?? []) {
      const onChange = (): void => this.update(this.pod);
      this.real.set(name, new RealContainer({ api, host: fleet.host, pod: () => this.pod, name, onChange }));
    }
  }

  update(pod: Pod): void {
    this.pod = pod;
    for (const container of this.real.values()) container.followImage();
    // One at a time, so that an older status cannot land on a newer one.
    this.#work = this.#work.then(async () => {
      clearTimeout(this.#timer);
      const next = await this.#sync().catch((thrown: unknown) =>
        hasStatus(thrown, 404, 409) ? Infinity : Date.now() + RETRY_MS,
      );
      if (next === Infinity || this.#forgotten) return;
      this.#timer = setTimeout(() => this.update(this.pod), Math.min(next - Date.now(), 2 ** 31 - 1));
    });
  }

  forget(): void {
    this.#forgotten = true;
    this.#attached = [];
    clearTimeout(this.#timer);
    for (const container of this.real.values()) {
      const gone: Promise<void> = container.remove().finally(() => this.#fleet.leaving.delete(gone));
      this.#fleet.leaving.add(gone);
    }
  }

  /** Gives the time of the next change. */
  async #sync(): Promise<number> {
    if (this.#forgotten || this.#fleet.downNodes.has(this.pod.spec?.nodeName ?? '')) return Infinity;
    if (this.pod.metadata.deletionTimestamp) return this.#stop();
    this.#born ??= Date.now();
    if (this.pod.status?.reason === 'DeadlineExceeded') return Infinity;
    const deadline = ['Succeeded', 'Failed'].includes(this.pod.status?.phase ?? '')
      ? Infinity
      : deadlineOf(this.pod, this.#born);
    if (Date.now() >= deadline) return this.#write(this.pod, expiredAt(this.pod, Date.now())).then(() => Infinity);
    const lacking = await this.#supply();
    const { pod } = this;
    const { status, notices, until } = podAt(pod, this.#born, Date.now(), this.#supplies);
    if (status.phase === 'Succeeded' || status.phase === 'Failed') this.#attached = [];
    // As on a real node, an Event is there before the status that it explains.
    await this.#recordEvents(pod, notices);
    await this.#write(pod, status);
    return Math.min(until, deadline, lacking ? Date.now() + RETRY_MS : Infinity);
  }

  async #stop(): Promise<number> {
    const lastsMs = shutdownMs(this.pod);
    this.#goneAt ??= Date.now() + lastsMs;
    const graceSeconds = this.pod.metadata.deletionGracePeriodSeconds ?? 0;
    await Promise.all([...this.real.values()].map((container) => container.stop(graceSeconds)));
    if (Date.now() < this.#goneAt) return this.#goneAt;
    // Nobody could see the last status of a pod that goes at once, so that write is saved.
    if (lastsMs > 0) await this.#write(this.pod, stoppedAt(this.pod, Date.now()));
    const body = { gracePeriodSeconds: 0, preconditions: { uid: this.pod.metadata.uid } };
    await this.#api.call({ method: 'DELETE', path: pathOfObject(this.pod), body });
    this.forget();
    return Infinity;
  }

  async #write(pod: Pod, status: NonNullable<Pod['status']>): Promise<void> {
    const essence = digest([status.phase, status.containerStatuses, status.initContainerStatuses, closedGates(pod)]);
    if (essence === this.#written) return;
    const { uid, resourceVersion } = pod.metadata;
    // Others set the conditions of gates, and this write replaces them all.
    const body = { metadata: { uid, ...(pod.spec?.readinessGates && { resourceVersion }) }, status };
    const written = await this.#api.call<Pod>({ method: 'PATCH', path: `${pathOfObject(this.pod)}/status`, body });
    if (!pod.spec?.readinessGates) this.pod = { ...this.pod, status: written.status };
    this.#written = essence;
  }

  /** Looks for what the pod still lacks, and gives whether there is anything. */
  async #supply(): Promise<boolean> {
    const supplies = this.#supplies;
    const containers = containersOf({ spec: this.pod.spec }).filter(({ name }) => !this.#supplied.has(name));
    const unmounted = supplies.volumeTrouble !== undefined;
    if (!this.#attached) supplies.volumeTrouble = await this.#mount();
    if (supplies.volumeTrouble) return true;
    for (const container of containers) {
      const { name } = container;
      const missing = await missingForEnvironment(this.#api, this.pod, container);
      if (unmounted || supplies.configErrors[name]) supplies.heldUntil[name] = Date.now();
      supplies.configErrors[name] = missing;
      if (!missing) this.#supplied.add(name);
    }
    return containers.some(({ name }) => !this.#supplied.has(name));
  }

  async #mount(): Promise<Notice | undefined> {
    const missing = await missingForVolumes(this.#api, this.pod);
    if (missing) return notice('FailedMount', missing, Date.now());
    const volumes = await singleNodeVolumes(this.#api, this.pod);
    // Nothing is awaited from here on, so two pods cannot both find a volume free.
    for (const volume of volumes) {
      const users = [...this.#fleet.pods.values()]
        .filter((other) => other.#attached?.includes(volume) && other.pod.spec?.nodeName !== this.pod.spec?.nodeName)
        .map(({ pod }) => pod.metadata.name);
      const message = `Multi-Attach error for volume "${volume}" Volume is already used by pod(s) ${users.join(', ')}`;
      if (users.length > 0) return notice('FailedAttachVolume', message, Date.now());
    }
    this.#attached = volumes;
    return undefined;
  }
}
