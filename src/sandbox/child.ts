import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Problem, problem } from '../model/findings.js';

/**
 * A shell script that runs a program, and kills it when standard input closes. That happens even if this process gets SIGKILL.
 * Each line of input names a signal for the program, and the exit code is the program's.
 */
export const SUPERVISOR = `
exec 3<&0
"$@" 3<&- & program=$!
(while read -r signal <&3; do kill -s "$signal" $program; done; kill -9 $program) >/dev/null 2>&1 & reader=$!
wait $program 2>/dev/null; code=$?
kill $reader 2>/dev/null
exit $code`;

const START_TIMEOUT_MS = 90_000;

export interface Child {
  /** Resolves, with the reason, if the program ends without having been asked to. */
  died: Promise<Problem>;
  stop(): Promise<void>;
}

/** The program inherits the descriptor `held`, and so keeps a lock on that file for as long as it lives. */
export function startChild(
  program: string,
  args: string[],
  logFile: string,
  { held, env }: { held?: number; env?: NodeJS.ProcessEnv } = {},
): Child {
  const log = openSync(logFile, 'w');
  // In a group of its own, so that Ctrl-C reaches only us and things stop in order.
  const shell = spawn('/bin/sh', ['-c', SUPERVISOR, 'sh', program, ...args], {
    // The supervisor uses descriptor 3.
    stdio: ['pipe', log, log, 'ignore', held ?? 'ignore'],
    detached: true,
    // These servers are written in Go, and have small heaps. By default they collect them many times a second.
    env: { GOGC: '400', ...(env ?? process.env) },
  });
  closeSync(log);
  let stopping = false;
  const exited = new Promise((resolve) => shell.once('exit', resolve));
  return {
    died: new Promise((resolve) =>
      shell.once('exit', () => {
        if (stopping) return;
        const lastLines = readFileSync(logFile, 'utf8').trim().split('\n').slice(-5);
        resolve(problem('SetupFailed', `${basename(program)} has stopped.`, 'Its last output says why.', lastLines));
      }),
    ),
    async stop() {
      stopping = true;
      shell.stdin?.destroy();
      await exited;
    },
  };
}

/** Tries `probe` until it resolves. Fails at once if one of the children dies. */
export async function untilUp(what: string, children: Child[], probe: () => Promise<unknown>): Promise<void> {
  const death = Promise.race(children.map(({ died }) => died));
  for (const deadline = Date.now() + START_TIMEOUT_MS; Date.now() < deadline; ) {
    const up = probe().then(
      () => true,
      () => sleep(100, false),
    );
    const outcome = await Promise.race([death, up]);
    if (outcome instanceof Error) throw outcome;
    if (outcome) return;
  }
  throw problem('SetupFailed', `${what} did not come up in ${START_TIMEOUT_MS / 1000}s.`, 'Is the machine overloaded?');
}
