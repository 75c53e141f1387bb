import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import { z } from 'zod';
import { CredentialError } from './credential-error.js';
import type { Cluster, Exec } from './kubeconfig-file.js';
import type { Expiring } from './renewable.js';

export interface Issued {
  token?: string;
  cert?: string;
  key?: string;
}

const TIMEOUT_MS = 30_000;
/** Time for a person to log in. */
const INTERACTIVE_TIMEOUT_MS = 300_000;
const LONGEST_OUTPUT = 1024 * 1024;
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';
const SEE_WHY =
  'Its output may hold secrets, and is not logged. To see it, run with the same kubeconfig: kubectl version';

const answerSchema = z.object({
  apiVersion: z.string(),
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
  }),
});

/** Runs a credential plugin. Errors name its command alone, since its arguments and output may be secret. */
export async function runPlugin(
  exec: Exec,
  cluster: Cluster,
  ca: Buffer | undefined,
  timeoutMs?: number,
): Promise<Expiring<Issued>> {
  const { apiVersion, interactiveMode, provideClusterInfo } = exec;
  const interactive = interactiveMode !== 'Never' && isatty(0) && isatty(2);
  if (interactiveMode === 'Always' && !interactive)
    throw failure(
      exec,
      'needs a terminal (interactiveMode: Always), and there is none',
      'Use credentials that need no person.',
    );
  const spec = { interactive, cluster: provideClusterInfo ? describeCluster(cluster, ca) : undefined };
  const info = JSON.stringify({ kind: 'ExecCredential', apiVersion, spec });
  const output = await outputOf(
    exec,
    info,
    interactive,
    timeoutMs ?? (interactive ? INTERACTIVE_TIMEOUT_MS : TIMEOUT_MS),
  );
  return readAnswer(exec, output);
}

function failure({ command = '' }: Exec, what: string, remedy = SEE_WHY): CredentialError {
  return new CredentialError(`The kubeconfig's credential plugin ${command} ${what}.`, remedy);
}

function describeCluster(cluster: Cluster, ca: Buffer | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

function outputOf(exec: Exec, info: string, interactive: boolean, timeoutMs: number): Promise<string> {
  const { command = '', args = [], env = [], installHint } = exec;
  const terminal = interactive ? 'inherit' : 'ignore';
  const child = spawn(command, args, {
    env: {
      ...process.env,
      ...Object.fromEntries(env.map(({ name, value = '' }) => [name, value])),
      KUBERNETES_EXEC_INFO: info,
    },
    stdio: [terminal, 'pipe', terminal],
    // A plugin is often a script. In a group of its own, what it has started can be ended with it.
    detached: !interactive,
  });
  const kill = (): void => {
    try {
      if (child.pid) process.kill(interactive ? child.pid : -child.pid, 'SIGKILL');
    } catch {
      // It has ended meanwhile.
    }
  };
  process.once('exit', kill);
  let timer: NodeJS.Timeout;
  return new Promise<string>((resolve, reject) => {
    const stop = (why: string): void => {
      kill();
      child.stdout.destroy();
      reject(failure(exec, why));
    };
    timer = setTimeout(stop, timeoutMs, `gave no answer in ${timeoutMs / 1000}s`);
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
      output += chunk;
      if (output.length > LONGEST_OUTPUT) stop('printed more than 1 MiB');
    });
    child.on('error', ({ code = '' }: NodeJS.ErrnoException) => {
      const what = code === 'ENOENT' ? 'was not found' : `could not be started (${code})`;
      reject(failure(exec, what, installHint?.trim() ?? 'Install it where Rollward runs, or correct exec.command.'));
    });
    child.on('close', (code, signal) => {
      if (code === 0) resolve(output);
      else reject(failure(exec, signal ? `was ended by ${signal}` : `failed with exit code ${code ?? ''}`));
    });
  }).finally(() => {
    clearTimeout(timer);
    process.off('exit', kill);
  });
}

function readAnswer(exec: Exec, output: string): Expiring<Issued> {
  let answer: z.output<typeof answerSchema>;
  try {
    answer = answerSchema.parse(JSON.parse(output));
  } catch {
    throw failure(exec, 'did not print an ExecCredential');
  }
  if (answer.apiVersion !== exec.apiVersion)
    throw failure(exec, `answered in another version than ${exec.apiVersion ?? ''}`);
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp: expiry } = answer.status;
  if (!cert !== !key) throw failure(exec, 'gave only one of a certificate and its key');
  if (!token && !cert) throw failure(exec, 'gave neither a token nor a certificate');
  return {
    value: { token: token || undefined, cert: cert || undefined, key: key || undefined },
    expiresAt: expiry ? Date.parse(expiry) : Infinity,
  };
}
