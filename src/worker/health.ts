import { setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from '@temporalio/worker';
import type { KubeApi } from '../kubernetes/api.js';
import { messageOf } from '../model/wording.js';
import { shared } from './sharing.js';

/** Each value is `ok`, or says what is wrong. */
export type Checks = Record<'worker' | 'temporal' | 'kubernetes', string>;

export const OK = 'ok';
/** Less than the probe's timeout, so that the kubelet gets an answer. */
const TIMEOUT_MS = 3000;

/** Whether the worker could do work now. The servers are asked when a probe comes, and never in the background. */
export class Health {
  readonly #api: KubeApi;
  #worker: Worker | undefined;

  constructor(api: KubeApi) {
    this.#api = api;
  }

  follow(worker: Worker): void {
    this.#worker = worker;
  }

  async check(): Promise<Checks> {
    const [temporal, kubernetes] = await this.#askServers();
    const state = this.#worker?.getState() ?? 'INITIALIZED';
    const worker = state === 'RUNNING' ? OK : state === 'INITIALIZED' ? 'It is starting.' : 'It is stopping.';
    return { worker, temporal, kubernetes };
  }

  readonly #askServers = shared(500, () =>
    Promise.all([
      verdictOn(this.#askTemporal()),
      verdictOn(this.#api.call({ method: 'GET', path: '/version', timeoutMs: TIMEOUT_MS })),
    ]),
  );

  async #askTemporal(): Promise<void> {
    const client = this.#worker?.client;
    if (!client) throw new Error('Not connected yet.');
    const { namespace } = client.options;
    await client.withDeadline(Date.now() + TIMEOUT_MS, () => client.workflowService.describeNamespace({ namespace }));
  }
}

function verdictOn(call: Promise<unknown>): Promise<string> {
  const verdict = call.then(() => OK).catch((thrown: unknown) => messageOf(thrown).slice(0, 300));
  return Promise.race([verdict, sleep(TIMEOUT_MS, `No answer in ${TIMEOUT_MS / 1000}s.`, { ref: false })]);
}
