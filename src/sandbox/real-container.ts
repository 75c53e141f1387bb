import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../kubernetes/api.js';
import { Problem } from '../model/findings.js';
import type { Container, ContainerStatus, Pod } from '../model/kubernetes.js';
import { messageOf } from '../model/wording.js';
import { backOffNotice, backOffSeconds, crashLoop, type Moment, type Setting, unmade } from './container-life.js';
import type { ContainerLog } from './container-log.js';
import { ContainerProcess } from './container-process.js';
import { failingPull, type Stuck } from './image-pull.js';
import { type Notice, notice, timestamp } from './notices.js';
import { type Probed, verdicts } from './probes.js';
import { findBinary, type Host, prepareLaunch } from './scheduler-launch.js';

interface Place {
  api: KubeApi;
  host: Host;
  pod: () => Pod;
  name: string;
  onChange: () => void;
}

const RESTART_MS = 1000;
const PULL_AGAIN_MS = 13_000;

/** A container that is a real kube-scheduler: it is started, probed and restarted as a kubelet would. */
export class RealContainer {
  /** Set while it runs. */
  process: ContainerProcess | undefined;
  /** The log of the latest run, and that of the latest run to have ended. */
  readonly logs: { current?: ContainerLog; previous?: ContainerLog } = {};
  readonly #place: Place;
  readonly #root: string;
  readonly #stopping = new AbortController();
  readonly #notices = new Map<string, Notice>();
  #stuck: Stuck = { waiting: { reason: 'ContainerCreating' }, notices: [], until: Infinity };
  #status: ContainerStatus | undefined;
  #started = false;

  constructor(place: Place) {
    this.#place = place;
    this.#root = join(place.host.folder, 'pods', place.pod().metadata.uid ?? '', place.name);
  }

  /** The first call starts it. */
  moment(container: Container, setting: Setting): Moment {
    if (!this.#started) void this.#live(setting);
    this.#started = true;
    if (!this.#status) return unmade(container, { ...this.#stuck, until: Infinity });
    return { status: this.#status, notices: [...this.#notices.values()], until: Infinity };
  }

  /** A pod's image can be changed in place, which restarts the container. */
  followImage(): void {
    if (this.#status?.image !== this.#container.image) void this.process?.stop(this.#graceSeconds);
  }

  /** Resolves when the process has gone. */
  async stop(graceSeconds: number): Promise<void> {
    this.#stopping.abort();
    await this.process?.stop(graceSeconds);
  }

  async remove(): Promise<void> {
    await this.stop(0);
    await rm(this.#root, { recursive: true, force: true }).catch(() => undefined);
  }

  get #container(): Container {
    const { pod, name } = this.#place;
    return pod().spec?.containers.find((container) => container.name === name) ?? { name };
  }

  get #graceSeconds(): number {
    return this.#place.pod().spec?.terminationGracePeriodSeconds ?? 30;
  }

  async #live(setting: Setting): Promise<void> {
    const { signal } = this.#stopping;
    const pause = (ms: number): Promise<unknown> => sleep(ms, undefined, { signal }).catch(() => undefined);
    const born = Date.now();
    for (let restartCount = 0; !signal.aborted; ) {
      const container = this.#container;
      try {
        await this.#run(container, restartCount);
      } catch (thrown) {
        this.#cannotStart(container, thrown, born);
        await pause(thrown instanceof Problem ? PULL_AGAIN_MS : RESTART_MS);
        continue;
      }
      if (setting.role === 'task') return;
      await pause(RESTART_MS);
      const seconds = container.image === this.#container.image ? backOffSeconds(restartCount) : 0;
      if (seconds > 0) {
        this.#notices.set('BackOff', backOffNotice(container.name, setting, Date.now(), restartCount));
        this.#report({ state: crashLoop(container.name, setting, seconds), lastState: this.#status?.state });
        await pause(seconds * 1000);
      }
      restartCount++;
    }
  }

  #cannotStart({ image = '' }: Container, thrown: unknown, born: number): void {
    const why = messageOf(thrown);
    this.#stuck =
      thrown instanceof Problem
        ? failingPull('missing', image, born, Date.now(), why)
        : { waiting: { reason: 'ContainerCreating' }, notices: [notice('FailedMount', why, born)], until: Infinity };
    this.#report({ state: { waiting: this.#stuck.waiting } });
  }

  async #run(container: Container, restartCount: number): Promise<void> {
    const { api, host, pod } = this.#place;
    const binary = await findBinary(container);
    if (this.#stopping.signal.aborted) return;
    const launch = await prepareLaunch({ api, access: host.access, root: this.#root }, pod(), container, binary);
    // eslint-disable-next-line @typescript-eslint/no-unnecessary-condition -- it may have been stopped in the meantime
    if (this.#stopping.signal.aborted) return;

    const process = new ContainerProcess(launch);
    this.process = process;
    this.logs.current = process.log;
    const { name, image = '' } = container;
    const startedAt = timestamp(process.startedAt);
    const lastState = this.#status?.state?.terminated ? this.#status.state : this.#status?.lastState;
    const state = { running: { startedAt } };
    this.#status = { name, image, imageID: `simulated://${image}`, restartCount, ready: false, state, lastState };
    const probing = new AbortController();
    void this.#probe(process, { container, ports: process.ports, signal: probing.signal });

    const exitCode = await process.exited;
    probing.abort();
    this.process = undefined;
    this.logs.previous = process.log;
    const quotesLog = exitCode !== 0 && container.terminationMessagePolicy === 'FallbackToLogsOnError';
    const terminated = {
      exitCode,
      reason: exitCode === 0 ? 'Completed' : 'Error',
      startedAt,
      finishedAt: timestamp(Date.now()),
      ...(quotesLog && { message: process.log.read({ tailLines: 80 }).subarray(-2048).toString() }),
    };
    this.#report({ ready: false, started: false, state: { terminated } });
  }

  async #probe(process: ContainerProcess, probed: Probed): Promise<void> {
    const { startupProbe, livenessProbe, readinessProbe } = probed.container;
    if (startupProbe) {
      this.#report({ started: false });
      const { value: failure } = (await verdicts(startupProbe, probed).next()) as { value?: string };
      if (failure) return this.#kill(process, 'Startup', failure);
      if (probed.signal.aborted) return;
    }
    this.#report({ started: true, ready: !readinessProbe });
    const live = async (): Promise<void> => {
      for await (const failure of livenessProbe ? verdicts(livenessProbe, probed) : []) {
        if (failure) return this.#kill(process, 'Liveness', failure);
      }
    };
    void live();
    for await (const failure of readinessProbe ? verdicts(readinessProbe, probed) : []) {
      const isNews = failure !== undefined && !this.#notices.has('Readiness');
      if (isNews) this.#notices.set('Readiness', notice('Unhealthy', `Readiness probe failed: ${failure}`, Date.now()));
      if (isNews || this.#status?.ready !== !failure) this.#report({ ready: !failure });
    }
  }

  #kill(process: ContainerProcess, kind: string, failure: string): Promise<void> {
    const count = (this.#notices.get(kind)?.count ?? 0) + 1;
    const killing = `Container ${this.#place.name} failed ${kind.toLowerCase()} probe, will be restarted`;
    this.#notices.set(kind, notice('Unhealthy', `${kind} probe failed: ${failure}`, Date.now(), count));
    this.#notices.set('Killing', notice('Killing', killing, Date.now(), count));
    return process.stop(this.#graceSeconds);
  }

  #report(changes: Partial<ContainerStatus>): void {
    this.#status &&= { ...this.#status, ...changes };
    if (!this.#stopping.signal.aborted) this.#place.onChange();
  }
}
