import { invalidInput } from '../model/findings.js';
import { installPrograms, KUBERNETES, KUBERNETES_VERSION } from './programs.js';

/** One patch release of each minor version that conda-forge has built. */
export const RELEASES = [
  '1.18.8',
  '1.20.3',
  '1.21.2',
  '1.22.4',
  '1.23.6',
  '1.24.3',
  '1.25.3',
  '1.29.4',
  '1.30.3',
  '1.31.4',
  '1.32.3',
  '1.33.4',
  KUBERNETES_VERSION,
];

const SERVERS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;

/** The release that stands for a version such as `1.23` or `v1.23.17`. */
export function releaseOf(version: string): string {
  const minor = /^v?(1\.\d+)(?:[.+-]|$)/.exec(version)?.[1];
  const release = RELEASES.find((candidate) => candidate.startsWith(`${minor ?? '?'}.`));
  if (release) return release;
  throw invalidInput(`There is no build of Kubernetes ${version} to run.`, `Use one of ${RELEASES.join(', ')}.`);
}

/** 23 for `1.23.6`. */
export function minorOf(release: string): number {
  return Number(release.split('.')[1]);
}

/** The paths of that version's control-plane programs, which are installed on first use. */
export function findServers(version: string): Promise<Record<(typeof SERVERS)[number], string>> {
  const release = releaseOf(version);
  if (release === KUBERNETES_VERSION) return installPrograms(KUBERNETES);
  const folder = `kubernetes-server-${release}`;
  return installPrograms({ folder, programs: SERVERS, condaPackages: [`kubernetes-server=${release}`] });
}
