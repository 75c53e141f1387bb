import { mkdir } from 'node:fs/promises';
import { posix } from 'node:path';
import getPort from 'get-port';
import type { KubeApi } from '../kubernetes/api.js';
import { pathOf } from '../kubernetes/resources.js';
import type { Container, Pod } from '../model/kubernetes.js';
import { type Access, HOST, kubeconfigFor } from './access.js';
import { behaviourOf } from './behaviour.js';
import type { Launch } from './container-process.js';
import { findServers, minorOf, releaseOf } from './releases.js';
import { lastValue, type Relocation, rewriteConfig, rewriteFlags } from './scheduler-rewrite.js';
import { mountedFiles, under, writeUnder } from './volume-files.js';

/** The machine that real containers run on. */
export interface Host {
  folder: string;
  access: Access;
}

export interface Binary {
  program: string;
  minor: number;
}

const IMAGE = /^[^@]*kube-scheduler:([^@/]+)(?:@.*)?$/;
const MIRROR = 'kubernetes.io/config.mirror';
/** A year, since the sandbox does not renew a pod's token. */
const TOKEN_SECONDS = 365 * 24 * 3600;

/** A tag that asks for a failing pull is left to the simulation. */
export function isScheduler({ image = '' }: Container): boolean {
  return IMAGE.test(image) && !behaviourOf(image).pull;
}

/** Installs the scheduler of the image's version, where a kubelet would pull the image. */
export async function findBinary({ image = '' }: Container): Promise<Binary> {
  const release = releaseOf(IMAGE.exec(image)?.[1] ?? image);
  return { program: (await findServers(release))['kube-scheduler'], minor: minorOf(release) };
}

/** Lays out the container's files under `root`, and says how to run it there. */
export async function prepareLaunch(
  { api, access, root }: { api: KubeApi; access: Access; root: string },
  pod: Pod,
  container: Container,
  { program, minor }: Binary,
): Promise<Launch> {
  await mkdir(root, { recursive: true });
  const isStatic = pod.metadata.annotations?.[MIRROR] !== undefined;
  const token = isStatic ? access.schedulerToken : await accountToken(api, pod);
  const kubeconfig = await writeUnder(root, '/var/run/kubeconfig', kubeconfigFor(access, 'pod', token));
  const isMounted = (path: string): boolean =>
    (container.volumeMounts ?? []).some(({ mountPath }) => !posix.relative(mountPath, path).startsWith('..'));
  const ports = new Map<number, number>();
  const relocation: Relocation = {
    minor,
    path: (path) => under(root, path),
    // A static pod has no service account to fall back on.
    kubeconfig: (path) =>
      path === '' ? (isStatic ? '' : kubeconfig) : isMounted(path) ? kubeconfig : under(root, path),
    async port(wanted) {
      if (wanted > 0 && !ports.has(wanted)) ports.set(wanted, await getPort({ host: HOST }));
      return ports.get(wanted) ?? 0;
    },
  };

  const flags = flagsOf(container);
  const config = posix.resolve('/', lastValue(flags, 'config') ?? '');
  for (const [path, content] of await mountedFiles(api, pod, container)) {
    await writeUnder(root, path, path === config ? await rewriteConfig(content.toString(), relocation) : content);
  }
  // Making a certificate is a good part of what a start costs.
  const serving = [`--tls-cert-file=${access.certificate}`, `--tls-private-key-file=${access.key}`];
  return { program, args: [...(await rewriteFlags(flags, relocation)), ...serving], root, ports };
}

/** What follows the program's name, with `$(NAME)` filled in from plain variables. */
function flagsOf({ command = [], args = [], env = [] }: Container): string[] {
  const words = [...command, ...args];
  const program = words.findIndex((word) => /^[^-\s]\S*$/.test(word) && posix.basename(word) === 'kube-scheduler');
  const isProgram = program >= 0 && !words.slice(0, program).some((word) => word.startsWith('--'));
  return words
    .slice(isProgram ? program + 1 : 0)
    .map((word) => word.replace(/\$\((\w+)\)/g, (all, key) => env.find(({ name }) => name === key)?.value ?? all));
}

async function accountToken(api: KubeApi, { metadata: { namespace }, spec }: Pod): Promise<string> {
  const name = spec?.serviceAccountName ?? 'default';
  const path = `${pathOf('ServiceAccount', namespace, name)}/token`;
  const body = { spec: { expirationSeconds: TOKEN_SECONDS } };
  return (await api.call<{ status: { token: string } }>({ method: 'POST', path, body })).status.token;
}
