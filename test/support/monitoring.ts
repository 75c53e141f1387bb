import getPort from 'get-port';
import type { WorkerProcess } from '../../src/sandbox/command.js';
import type { World } from './world.js';

/** Every line must be JSON. The last may be on its way. */
export const linesOf = (...workers: WorkerProcess[]): any[] =>
  workers.flatMap((worker) =>
    worker
      .log()
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line)),
  );

/** A worker of the test's own, with its port open. */
export async function startWatchedWorker(world: World, ...args: string[]) {
  const port = await getPort({ host: '127.0.0.1' });
  const worker = await world.startWorker(...args, `--http-port=${port}`);
  const get = async (path: string) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`);
    return { status: response.status, body: await response.text() };
  };
  /** The samples of one metric that are not 0, each as the values of its own labels and then its value. */
  const samples = async (name: string) =>
    [...(await get('/metrics')).body.matchAll(new RegExp(`^${name}\\{(.*)\\} (?!0$)(\\S+)$`, 'gm'))]
      .map(([, labels, value]) => {
        const own = [...labels!.matchAll(/(\w+)="([^"]*)"/g)].filter(([, key]) => key !== 'rollward_cluster');
        return [...own.map((label) => label[2]), value].join(' ');
      })
      .sort();
  return { ...worker, port, get, samples };
}
