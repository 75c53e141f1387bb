import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import type { Cluster } from '@kubernetes/client-node';
import { z } from 'zod';
import { parseJson } from '../../model/json.js';
import { CredentialError, type Issued } from './issued.js';
import type { Entry } from './kubeconfig-file.js';

export const EXEC_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const TIMEOUT_MS = 30_000;
/** Time for a person to log in. */
const INTERACTIVE_TIMEOUT_MS = 300_000;
const LONGEST_OUTPUT = 1024 * 1024;
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';
const SEE_WHY =
  'Its output may hold secrets, and is not logged. To see it, run with the same kubeconfig: kubectl version';

export const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string().min(1),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string().nullish() })).nullish(),
  installHint: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
  interactiveMode: z.literal(['Never', 'IfAvailable', 'Always', '']).nullish(),
});
type Exec = z.output<typeof execSchema>;

const extensionSchema = z.object({ name: z.string().nullish(), extension: z.unknown().optional() });
const answerSchema = z.object({
  apiVersion: z.string(),
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
  }),
});

/**
 * Errors name the plugin's command alone, since its arguments and output may be secret. The client library's runner
 * quotes that output, has no timeout, sets no KUBERNETES_EXEC_INFO, and runs a plugin that gives no expiry for each request.
 */
export async function runPlugin(exec: Exec, cluster?: object, timeoutMs?: number): Promise<Issued> {
  const interactive = exec.interactiveMode !== 'Never' && isatty(0) && isatty(2);
  if (exec.interactiveMode === 'Always' && !interactive) {
    const remedy = 'Use credentials that need no person.';
    throw failure(exec, 'needs a terminal (interactiveMode: Always), and there is none', remedy);
  }
  const info = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec: { interactive, cluster } });
  timeoutMs ??= interactive ? INTERACTIVE_TIMEOUT_MS : TIMEOUT_MS;
  return readAnswer(exec, await outputOf(exec, info, interactive, timeoutMs));
}

/** What a plugin with `provideClusterInfo` is told. */
export function clusterInfo(cluster: Cluster, entry: Entry, ca: Buffer | undefined): object {
  const { extensions } = entry.read(z.object({ extensions: z.array(extensionSchema).nullish() }));
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
    config: extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

function failure({ command }: Exec, what: string, remedy = SEE_WHY): CredentialError {
  return new CredentialError(`The kubeconfig's credential plugin ${command} ${what}.`, remedy);
}

function outputOf(exec: Exec, info: string, interactive: boolean, timeoutMs: number): Promise<string> {
  const env = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? '']));
  const terminal = interactive ? 'inherit' : 'ignore';
  const child = spawn(exec.command, exec.args ?? [], {
    env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: info },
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
      const remedy = exec.installHint?.trim() || 'Install it where Rollward runs, or correct exec.command.';
      reject(failure(exec, what, remedy));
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

function readAnswer(exec: Exec, output: string): Issued {
  const { data: answer } = answerSchema.safeParse(parseJson(output));
  if (!answer) throw failure(exec, 'did not print an ExecCredential');
  if (answer.apiVersion !== exec.apiVersion) throw failure(exec, `answered in another version than ${exec.apiVersion}`);
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp: expiry } = answer.status;
  if (!cert !== !key) throw failure(exec, 'gave only one of a certificate and its key');
  if (!token && !cert) throw failure(exec, 'gave neither a token nor a certificate');
  const expiresAt = expiry ? Date.parse(expiry) : Infinity;
  return { token: token ?? undefined, cert: cert ?? undefined, key: key ?? undefined, expiresAt };
}
