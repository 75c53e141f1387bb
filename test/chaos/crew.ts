import { join } from 'node:path';
import { environmentFor, startWorkerProcess } from '../../src/sandbox/command.js';
import { type Rule, startProxy } from '../support/proxy.js';
import type { Lab } from './lab.js';
import { type Break, sabotage } from './sabotage.js';

export type Crew = Awaited<ReturnType<typeof hireCrew>>;
export interface Hand {
  signal(signal: NodeJS.Signals): void;
  /** SIGKILL, and then a new worker. */
  replace(): Promise<void>;
}
export type Interceptor = (hand: Hand, ...request: Parameters<Rule>) => boolean;

/** Workers on one task queue. Each has its own proxy, so that a fault can hit the one that made a request. */
export async function hireCrew(lab: Lab, { size = 2, broken }: { size?: number; broken?: Break } = {}) {
  const { folder, kubeconfig } = lab.sandbox;
  const cluster = broken ? `broken-${broken}` : 'chaos';
  const program = broken && sabotage(broken, join(folder, cluster));
  /** By namespace. */
  const interceptors = new Map<string, Interceptor>();

  const hire = async (_: unknown, index: number) => {
    const proxy = await startProxy(kubeconfig, join(folder, `${cluster}-${index}.kubeconfig`));
    const env = environmentFor(proxy.kubeconfig, lab.address);
    const start = () => startWorkerProcess(env, [`--cluster=${cluster}`], program);
    let worker = await start();
    const hand = {
      signal: (signal: NodeJS.Signals) => void worker.process.kill(signal),
      async replace() {
        await worker.kill();
        worker = await start();
      },
      /** Its last words, if it has ended although no fault asked it to. */
      crash() {
        const { connected, signalCode, exitCode } = worker.process;
        return connected || lab.isBusy()
          ? undefined
          : `${worker.log().slice(-2000)}It ended with ${signalCode ?? exitCode}.`;
      },
      async dismiss() {
        await worker.kill();
        proxy.close();
      },
    };
    proxy.rule((seen, response, forward) => {
      // Nobody reads them here, and a long session would keep them all.
      proxy.requests.length = 0;
      const namespace = /\/namespaces\/([^/?]+)/.exec(seen.url)?.[1] ?? '';
      return interceptors.get(namespace)?.(hand, seen, response, forward) ?? false;
    });
    return hand;
  };
  const hands = await Promise.all(Array.from({ length: size }, hire));

  return {
    taskQueue: `rollward-${cluster}`,
    hands,
    interceptors,
    async dismiss() {
      await lab.calm();
      await Promise.all(hands.map((hand) => hand.dismiss()));
    },
  };
}
