import { type ChildProcess, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { type Finished, finished } from './programs.js';

const HOST = fileURLToPath(new URL('command-host.js', import.meta.url));
const idleHosts: ChildProcess[] = [];

/**
 * Runs the built command in a process that has run others before, since a start costs more than most commands do.
 * A test of signals, standard input or the working directory needs a process of its own: see `run`.
 */
export function runCommand(args: string[], env: NodeJS.ProcessEnv) {
  const host =
    idleHosts.pop() ??
    fork(HOST, [ROLLWARD], { execArgv: ['--no-opt'], stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const output = { stdout: '', stderr: '' };
  const ended = new Promise<Finished>((resolve, reject) => {
    const onExit = () => reject(new Error(`rollward ${args.join(' ')} has crashed.\n${output.stderr}`));
    const onMessage = ({ stdout = '', stderr = '', code }: Partial<Finished>) => {
      output.stdout += stdout;
      output.stderr += stderr;
      if (code === undefined) return;
      idleHosts.push(host.off('message', onMessage).off('exit', onExit));
      resolve(finished({ code, ...output }));
    };
    host.on('message', onMessage).on('exit', onExit).send({ args, env });
  });
  return Object.assign(ended, { stderr: () => output.stderr });
}
