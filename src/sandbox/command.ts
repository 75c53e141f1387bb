import { type ChildProcess, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { problem } from '../model/findings.js';

export const ROLLWARD = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export interface WorkerProcess {
  process: ChildProcess;
  /** All that it has printed. */
  log(): string;
  kill(): Promise<void>;
}

/** `rollward worker` in a process of its own, so that it can be killed. Resolves when it is ready. */
export function startWorkerProcess(
  env: NodeJS.ProcessEnv,
  args: string[] = [],
  program: string = ROLLWARD,
): Promise<WorkerProcess> {
  // The IPC channel closes if this process dies, and the worker then stops too.
  const child = spawn(process.execPath, [program, 'worker', ...args], {
    env,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  const exited = new Promise((resolve) => child.once('exit', resolve));
  let log = '';
  const kill = async (): Promise<void> => {
    child.kill('SIGKILL');
    await exited;
  };
  return new Promise((resolve, reject) => {
    let ready = false;
    child.stderr?.setEncoding('utf8').on('data', (chunk: string) => {
      log += chunk;
      ready ||= log.includes('Worker ready');
      if (ready) resolve({ process: child, log: () => log, kill });
    });
    child.once('close', () => {
      reject(problem('SetupFailed', 'The worker stopped.', '', [log]));
    });
  });
}

/** An environment that reaches these servers, and none that the user's own settings name. */
export function environmentFor(kubeconfig: string, temporalAddress: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL|ROLLWARD)_/.test(name));
  return {
    ...Object.fromEntries(inherited),
    KUBECONFIG: kubeconfig,
    TEMPORAL_ADDRESS: temporalAddress,
    TEMPORAL_CONFIG_FILE: `${kubeconfig}.no-temporal-profiles`,
  };
}
