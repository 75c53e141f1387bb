import { Connection } from '@temporalio/client';
import getPort from 'get-port';
import { startChild, untilUp } from '../../../src/sandbox/child.js';
import { findPrograms, TEMPORAL } from '../../../src/sandbox/programs.js';

const HOST = '127.0.0.1';
const TRIES = 3;
const DYNAMIC_CONFIG = [
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  'system.enableActivityEagerExecution=true',
];

async function reach(address: string) {
  const connection = await Connection.connect({ address, connectTimeout: '300ms' });
  await connection.workflowService.describeNamespace({ namespace: 'default' }).finally(() => connection.close());
}

/** A Temporal dev server in memory, on one thread. It takes half the processor time of the sandbox's, which lasts. */
export async function startServer(logFile: string) {
  const { temporal: program } = await findPrograms(TEMPORAL);
  for (let tries = 1; ; tries++) {
    const port = await getPort({ host: HOST });
    const address = `${HOST}:${port}`;
    const command = [program, 'server', 'start-dev', `--ip=${HOST}`, `--port=${port}`, '--headless'];
    const settings = ['--log-level=error', ...DYNAMIC_CONFIG.map((value) => `--dynamic-config-value=${value}`)];
    const child = startChild('env', ['GOMAXPROCS=1', 'GOGC=400', ...command, ...settings], logFile);
    try {
      await untilUp('Temporal', [child], () => reach(address));
      return { ...child, address };
    } catch (thrown) {
      // The server picks ports for its own services, and any connection may take one before it listens there.
      await child.stop();
      if (tries === TRIES) throw thrown;
    }
  }
}
