import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { environmentFor, startWorkerProcess, type WorkerProcess } from '../../src/sandbox/command.js';
import { type Proxy, startProxy } from './proxy.js';

const PRELOAD = fileURLToPath(new URL('lean-worker.cjs', import.meta.url));

/** The same environment, for a worker that is tuned for a short life. */
export function lean(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, NODE_OPTIONS: `${env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(PRELOAD)}` };
}

/** A worker that serves one test after another, until one sends it a signal. It is behind the proxy of each in turn. */
export class LentWorker {
  /** Each is the only worker of its cluster. */
  static readonly idle: LentWorker[] = [];

  readonly cluster: string;
  worker!: WorkerProcess;
  proxy: Proxy | undefined;
  readonly #front: Proxy;
  readonly #earlierNamespaces: string[] = [];

  static async start(kubeconfig: string, address: string, cluster: string, proxy?: Proxy) {
    const front = await startProxy(kubeconfig, join(dirname(kubeconfig), `lent-${randomUUID()}`));
    const lent = new LentWorker(cluster, front, proxy);
    lent.worker = await startWorkerProcess(lean(environmentFor(front.kubeconfig, address)), [`--cluster=${cluster}`]);
    return lent;
  }

  private constructor(cluster: string, front: Proxy, proxy?: Proxy) {
    this.cluster = cluster;
    this.proxy = proxy;
    this.#front = front;
    front.rule((seen, response, forward) => {
      front.requests.length = 0;
      // A watch outlives its rollout by a minute.
      if (this.#earlierNamespaces.some((namespace) => seen.url.includes(namespace))) return false;
      return this.proxy?.intercept(seen, response, forward) ?? false;
    });
  }

  /** Keeps one of a test's workers for the next test, if any is untouched, and ends the others. */
  static async takeBack(all: LentWorker[], namespace: string) {
    const kept = all.find(({ worker }) => worker.process.connected && !worker.process.killed);
    for (const lent of all.filter((other) => other !== kept)) {
      await lent.worker.kill();
      lent.#front.close();
    }
    if (!kept) return;
    kept.proxy = undefined;
    kept.#earlierNamespaces.push(namespace);
    LentWorker.idle.push(kept);
  }
}
