import { spawnSync } from 'node:child_process';
import { closeSync, constants, ftruncateSync, openSync, readFileSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Problem, problem } from '../model/findings.js';

export interface DatabaseLock {
  /** The kernel keeps the lock while any process has this open, so a kill leaves none that is stale. */
  descriptor: number;
  /** Tells those who are refused where the server listens. */
  announce(port: number): void;
}

/** The server of a command that has just been killed takes a moment to go. */
const GRACE_MS = 1000;
const READ_WRITE = constants.O_RDWR | constants.O_CREAT;
/** macOS has no flock program, and locks a file as it opens it. */
const O_EXLOCK = 0x20;

/** Two Temporal servers on one SQLite file would take each other's work, and neither checks for the other. */
export async function lockDatabase(database: string): Promise<DatabaseLock> {
  const path = `${database}.lock`;
  for (const deadline = Date.now() + GRACE_MS; Date.now() < deadline; await sleep(200)) {
    const descriptor = process.platform === 'darwin' ? openLocked(path) : openAndLock(path);
    if (descriptor === undefined) continue;
    ftruncateSync(descriptor);
    return { descriptor, announce: (port) => void writeSync(descriptor, String(port), 0) };
  }
  throw inUse(database, readFileSync(path, 'utf8'));
}

/** Node has no flock. The program locks the open file that it inherits, and the lock outlasts it. */
function openAndLock(path: string): number | undefined {
  const descriptor = openSync(path, READ_WRITE, 0o600);
  const { status, stderr, error } = spawnSync('flock', ['-n', '3'], {
    stdio: ['ignore', 'ignore', 'pipe', descriptor],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
    encoding: 'utf8',
  });
  if (status === 0) return descriptor;
  closeSync(descriptor);
  if (status === 1 && stderr === '') return undefined;
  const remedy = 'This needs the flock program of util-linux or BusyBox, and a file system that has locks.';
  throw problem('SetupFailed', `Could not lock ${path}.`, remedy, [error?.message ?? stderr.trim()]);
}

function openLocked(path: string): number | undefined {
  try {
    return openSync(path, READ_WRITE | constants.O_NONBLOCK | O_EXLOCK, 0o600);
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code === 'EAGAIN') return undefined;
    throw thrown;
  }
}

function inUse(database: string, port: string): Problem {
  const sharing = port && ` To use its server while it runs, give --local-port ${port} in place of --embedded.`;
  return problem(
    'Busy',
    `Another command, rollward dev or one with --embedded, runs Temporal on ${database}.`,
    `Try again when that one has ended.${sharing}`,
  );
}
