import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { inform } from '../src/kubernetes/informer.js';
import { environmentFor } from '../src/sandbox/command.js';
import { startSandbox } from '../src/sandbox/sandbox.js';
import { startTemporal } from '../src/sandbox/temporal-server.js';

export type Lab = Awaited<ReturnType<typeof openLab>>;

const isReady = ({ status }) => status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** A sandbox, by default with the controller manager's own rate limits, and a Temporal server. */
export async function openLab(requestsPerSecond?: number, tuning?: string[]) {
  const sandbox = await startSandbox({ requestsPerSecond });
  const temporal = await startTemporal({ database: join(sandbox.folder, 'temporal.db'), tuning });
  const client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
  const stopping = new AbortController();
  const listeners = new Set<(object: any) => void>();
  const readyByImage = new Map<string, Set<string>>();
  const readyPods = (image: string) => readyByImage.get(image) ?? readyByImage.set(image, new Set()).get(image)!;
  let lastEventAt = Date.now();

  for (const kind of ['Pod', 'ReplicaSet', 'ReplicationController', 'Event'] as const) {
    const onChange = (object, deleted: boolean) => {
      lastEventAt = Date.now();
      if (kind === 'Pod')
        readyPods(object.spec.containers[0].image)[!deleted && isReady(object) ? 'add' : 'delete'](object.metadata.uid);
      for (const listener of listeners) listener(object);
    };
    void inform(
      sandbox.api,
      { kind },
      { onList: (all) => all.forEach((object) => onChange(object, false)), onChange },
      stopping.signal,
    );
  }

  /** Resolves with the time of the first watch event that meets the condition. */
  const when = (condition: (object: any) => boolean) =>
    new Promise<number>((resolve) => {
      const listener = (object) => {
        if (!condition(object)) return;
        listeners.delete(listener);
        resolve(performance.now());
      };
      listeners.add(listener);
    });

  return {
    api: sandbox.api,
    client,
    folder: sandbox.folder,
    kubeconfig: sandbox.kubeconfig,
    temporal: temporal.program,
    env: environmentFor(sandbox.kubeconfig, temporal.address),
    listeners,
    when,
    readyPods,
    whenReady: (image: string, count: number) => when(() => readyPods(image).size === count),
    /** Lets the controller manager work off its Events and refill its burst, so that no run pays for the one before. */
    async quiet() {
      while (Date.now() - lastEventAt < 2500) await sleep(100);
    },
    async close() {
      stopping.abort();
      await temporal.stop();
      await sandbox.stop();
    },
  };
}
