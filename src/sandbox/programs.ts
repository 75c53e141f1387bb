import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import envPaths from 'env-paths';
import which from 'which';
import { problem } from '../model/findings.js';
import { messageOf } from '../model/wording.js';

const CACHE_FOLDER = envPaths('rollward', { suffix: '' }).cache;

export interface Toolset<Name extends string> {
  folder: string;
  programs: readonly Name[];
  condaPackages: readonly string[];
}

export const KUBERNETES_VERSION = '1.34.3';

export const KUBERNETES = {
  folder: `kubernetes-${KUBERNETES_VERSION}`,
  programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'],
  condaPackages: ['etcd', `kubernetes-server=${KUBERNETES_VERSION}`, `kubernetes-client=${KUBERNETES_VERSION}`],
} as const satisfies Toolset<string>;

export const TEMPORAL = {
  folder: 'temporal',
  programs: ['temporal'],
  condaPackages: ['temporalio-cli'],
} as const satisfies Toolset<string>;

export const TRAEFIK = {
  folder: 'traefik-3.7.1',
  programs: ['traefik'],
  condaPackages: ['traefik=3.7.1'],
} as const satisfies Toolset<string>;

/** This file is written last, and so marks an installation as complete. */
const RECEIPT = 'installed';
/** The installations under way in this process, by folder. */
const installations = new Map<string, Promise<void>>();

/** Takes the whole set from PATH if it is there, and else from conda-forge, so that its versions agree. */
export async function findPrograms<Name extends string>(toolset: Toolset<Name>): Promise<Record<Name, string>> {
  const onPath = toolset.programs.map((name) => which.sync(name, { nothrow: true }));
  if (!onPath.every(Boolean)) return installPrograms(toolset);
  return Object.fromEntries(toolset.programs.map((name, index) => [name, onPath[index]])) as Record<Name, string>;
}

/** For a set whose version matters, which rules out whatever is on PATH. */
export async function installPrograms<Name extends string>(toolset: Toolset<Name>): Promise<Record<Name, string>> {
  const prefix = join(CACHE_FOLDER, toolset.folder);
  const installation = installations.get(prefix) ?? install(toolset, prefix);
  installations.set(prefix, installation);
  await installation.finally(() => installations.delete(prefix));
  const paths = toolset.programs.map((name) => [name, join(prefix, 'bin', name)]);
  return Object.fromEntries(paths) as Record<Name, string>;
}

async function install({ programs, condaPackages }: Toolset<string>, prefix: string): Promise<void> {
  if (existsSync(join(prefix, RECEIPT))) return;
  const installer = ['micromamba', 'mamba', 'conda'].map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (!installer) {
    throw problem(
      'SetupFailed',
      `This needs ${programs.join(', ')} on PATH, or micromamba, mamba or conda to install them with.`,
      `Install micromamba and try again. It will fetch ${condaPackages.join(', ')} from conda-forge.`,
    );
  }
  process.stderr.write(`Installing ${condaPackages.join(', ')} from conda-forge into ${prefix}\n`);
  await mkdir(dirname(prefix), { recursive: true });
  // Made aside and then moved, so that processes which install at the same time do not spoil each other's work.
  const aside = await mkdtemp(`${prefix}.part-`);
  const draft = join(aside, 'prefix');
  const args = ['create', '--yes', '--quiet', '--prefix', draft, '--override-channels', '--channel', 'conda-forge'];
  try {
    await promisify(execFile)(installer, [...args, ...condaPackages], { maxBuffer: 64 * 1024 * 1024 });
    await writeFile(join(draft, RECEIPT), '');
    await moveIn(draft, prefix);
  } catch (thrown) {
    const remedy = `Put ${programs.join(', ')} on PATH in another way.`;
    const evidence = [messageOf(thrown).slice(-1000)];
    throw problem('SetupFailed', `Could not install ${condaPackages.join(', ')}.`, remedy, evidence);
  } finally {
    await rm(aside, { recursive: true, force: true });
  }
}

async function moveIn(draft: string, prefix: string): Promise<void> {
  try {
    await rename(draft, prefix);
  } catch {
    if (existsSync(join(prefix, RECEIPT))) return;
    await rm(prefix, { recursive: true, force: true });
    await rename(draft, prefix);
  }
}
