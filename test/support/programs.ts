import { type ChildProcess, spawn } from 'node:child_process';

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
  readonly json: any;
}

export type Running = Promise<Finished> & { child: ChildProcess; stderr(): string };

export function finished(result: Omit<Finished, 'json'>) {
  return Object.defineProperty(result as Finished, 'json', { get: () => JSON.parse(result.stdout) });
}

export function run(program: string, args: string[], env: NodeJS.ProcessEnv, stdin: string | Buffer = ''): Running {
  const child = spawn(program, args, { env });
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const text = (stream: 'stdout' | 'stderr') => Buffer.concat(chunks[stream]).toString();
  child.stdout.on('data', (chunk) => chunks.stdout.push(chunk));
  child.stderr.on('data', (chunk) => chunks.stderr.push(chunk));
  child.stdin.on('error', () => undefined).end(stdin);
  const ended = new Promise<Finished>((resolve, reject) => {
    child.on('error', reject).on('close', (code) => {
      resolve(finished({ code, stdout: text('stdout'), stderr: text('stderr') }));
    });
  });
  return Object.assign(ended, { child, stderr: () => text('stderr') });
}
