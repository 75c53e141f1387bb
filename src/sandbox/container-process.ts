import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { SUPERVISOR } from './child.js';
import { ContainerLog } from './container-log.js';

export interface Launch {
  program: string;
  args: string[];
  /** The folder that stands for the container's file system. */
  root: string;
  /** From the ports that the pod thinks it has to those on loopback. */
  ports: ReadonlyMap<number, number>;
}

/** One run of a real container. */
export class ContainerProcess {
  readonly log = new ContainerLog();
  readonly startedAt = Date.now();
  readonly ports: Launch['ports'];
  /** Resolves with the exit code, once the process has gone and its output has been read. */
  readonly exited: Promise<number>;
  readonly #shell: ChildProcessWithoutNullStreams;

  constructor({ program, args, root, ports }: Launch) {
    this.ports = ports;
    // It inherits no environment, so that nothing can point it at another cluster.
    this.#shell = spawn('/bin/sh', ['-c', SUPERVISOR, 'sh', program, ...args], { cwd: root, env: {}, detached: true });
    this.#shell.stdin.on('error', () => undefined);
    this.#shell.on('error', ({ message }) => this.log.add(message));
    for (const input of [this.#shell.stdout, this.#shell.stderr]) {
      createInterface({ input }).on('line', (line) => this.log.add(line));
    }
    this.exited = new Promise((resolve) => this.#shell.once('close', (code) => resolve(code ?? 137)));
  }

  /** SIGTERM, and SIGKILL when the grace period is over. */
  async stop(graceSeconds: number): Promise<void> {
    this.#shell.stdin.write('TERM\n');
    const timer = setTimeout(() => this.#shell.stdin.destroy(), graceSeconds * 1000);
    await this.exited;
    clearTimeout(timer);
  }
}
