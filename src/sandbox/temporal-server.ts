import { closeSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common/time';
import { findingsOf } from '../model/findings.js';
import { SEARCH_ATTRIBUTES } from '../model/workflow-contract.js';
import { type Child, startChild, untilUp } from './child.js';
import { lockDatabase } from './database-lock.js';
import { findPrograms, TEMPORAL } from './programs.js';
import { freePort } from './free-port.js';

export interface TemporalServerOptions {
  /** The SQLite file. */
  database: string;
  /** A free one is chosen by default. */
  port?: number;
  /** Without it there is no web UI. */
  uiPort?: number;
  namespace?: string;
  /** Registers Rollward's search attributes. */
  searchable?: boolean;
  /** Further flags for the server. */
  tuning?: string[];
}

export interface TemporalServer extends Child {
  address: string;
  port: number;
  program: string;
}

const HOST = '127.0.0.1';
const TRIES = 3;
const RETENTION = '30 days';
const TUNING = [
  // One sync of the disk for each commit, in place of three.
  '--sqlite-pragma=journal_mode=WAL',
  // Partitions spread a queue over servers. In one process they only pass tasks to each other.
  '--dynamic-config-value=matching.numTaskqueueReadPartitions=1',
  '--dynamic-config-value=matching.numTaskqueueWritePartitions=1',
];

/** Refuses as `Busy` if another server has the database. */
export async function startTemporal(options: TemporalServerOptions): Promise<TemporalServer> {
  await mkdir(dirname(options.database), { recursive: true, mode: 0o700 });
  const lock = await lockDatabase(options.database);
  try {
    const server = await startWithRetries(options, lock.descriptor);
    lock.announce(server.port);
    return server;
  } finally {
    // From here on the server alone has the lock.
    closeSync(lock.descriptor);
  }
}

async function startWithRetries(options: TemporalServerOptions, lock: number): Promise<TemporalServer> {
  for (let tries = 1; ; tries++) {
    try {
      return await startOnce(options, lock);
    } catch (thrown) {
      // The server picks ports for its own services, and any connection may take one before it listens there.
      const lastLines = findingsOf(thrown).flatMap(({ evidence }) => evidence);
      const lostPort = lastLines.some((line) => line.includes('address already in use'));
      if (!lostPort || tries === TRIES) throw thrown;
    }
  }
}

async function startOnce(options: TemporalServerOptions, lock: number): Promise<TemporalServer> {
  const { database, namespace = 'default' } = options;
  const port = await freePort(options.port, '--port');
  const ui =
    options.uiPort === undefined ? { headless: true } : { 'ui-port': await freePort(options.uiPort, '--ui-port') };
  const { temporal: program } = await findPrograms(TEMPORAL);

  const flags = { ip: HOST, port, ...ui, 'db-filename': database, namespace, 'log-level': 'error' };
  const args = ['server', 'start-dev', ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)];
  args.push(...TUNING, ...(options.tuning ?? []));
  if (options.searchable)
    args.push(...Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => `--search-attribute=${name}=${type}`));
  const child = startChild(program, args, `${database}.log`, { held: lock });
  const address = `${HOST}:${port}`;
  try {
    await untilUp('Temporal', [child], () => setRetention(address, namespace));
  } catch (thrown) {
    await child.stop();
    throw thrown;
  }
  return { ...child, address, port, program };
}

/** The dev server has no flag for this, and by itself forgets a closed workflow after a day. */
async function setRetention(address: string, namespace: string): Promise<void> {
  const channelArgs = { 'grpc.enable_http_proxy': 0 };
  const connection = await Connection.connect({ address, connectTimeout: '300ms', channelArgs });
  try {
    await connection.workflowService.updateNamespace({
      namespace,
      config: { workflowExecutionRetentionTtl: msToTs(RETENTION) },
    });
  } finally {
    await connection.close();
  }
}
