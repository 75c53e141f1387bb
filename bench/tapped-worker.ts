import { once } from 'node:events';
import { startWorkerProcess } from '../src/sandbox/command.js';
import type { Lab } from './lab.js';

/** Since the worker started, except `watches`, `megabytes` and `heapMegabytes`, which are as of now. */
export type Reading = Record<
  'reads' | 'writes' | 'watches' | 'cpuSeconds' | 'megabytes' | 'heapMegabytes' | 'peakMegabytes',
  number
>;

export type TappedWorker = Awaited<ReturnType<typeof startTappedWorker>>;

export async function startTappedWorker(lab: Lab) {
  const tap = new URL('tap.js', import.meta.url);
  const worker = await startWorkerProcess({
    ...lab.env,
    NODE_OPTIONS: `${lab.env.NODE_OPTIONS ?? ''} --import=${tap}`,
  });
  return {
    ...worker,
    async read(): Promise<Reading> {
      worker.process.send('read');
      return (await once(worker.process, 'message'))[0];
    },
  };
}
