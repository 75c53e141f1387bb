import type { PullFailure } from './behaviour.js';
import { type Notice, notice } from './notices.js';

/** A container that cannot be created yet, and why. */
export interface Stuck {
  waiting: { reason: string; message?: string };
  notices: Notice[];
  until: number;
}

/** A kubelet looks at a stuck pod about this often. */
const SYNC_MS = 13_000;

function errorOf(failure: Exclude<PullFailure, 'hangs'>, image: string): string {
  const start = `failed to pull and unpack image "${image}": failed to resolve reference "${image}"`;
  const tag = image.slice(image.lastIndexOf(':') + 1);
  return {
    missing: `rpc error: code = NotFound desc = ${start}: ${image}: not found`,
    denied: `${start}: pulling from host registry failed with status code [manifests ${tag}]: 403 Forbidden`,
    refused: `${start}: failed to do request: dial tcp: connect: connection refused`,
  }[failure];
}

export function invalidName(image: string, born: number): Stuck | undefined {
  const name = /(?:^|\/)([^/:@]*[A-Z][^/:@]*)(?=[/:@]|$)/.exec(image)?.[1];
  if (!name) return undefined;
  const message = `Failed to apply default image tag "${image}": couldn't parse image name "${image}": invalid reference format: repository name (${name}) must be lowercase`;
  return {
    waiting: { reason: 'InvalidImageName', message },
    notices: [notice('InspectFailed', message, born), notice('Failed', 'Error: InvalidImageName', born)],
    until: Infinity,
  };
}

/** The status goes to and fro between the error and the back-off, and both give the cause. */
export function failingPull(failure: PullFailure, image: string, born: number, now: number, why?: string): Stuck {
  const pulling = `Pulling image "${image}"`;
  if (failure === 'hangs')
    return { waiting: { reason: 'ContainerCreating' }, notices: [notice('Pulling', pulling, born)], until: Infinity };
  const cause = errorOf(failure, image) + (why ? `: ${why}` : '');
  const backOff = `Back-off pulling image "${image}"`;
  const syncs = Math.floor((now - born) / SYNC_MS);
  const tries = Math.ceil(syncs / 2) + 1;
  return {
    waiting:
      syncs % 2 === 0
        ? { reason: 'ErrImagePull', message: cause }
        : { reason: 'ImagePullBackOff', message: `${backOff}: ErrImagePull: ${cause}` },
    notices: [
      notice('Failed', `Failed to pull image "${image}": ${cause}`, now, tries),
      notice('Pulling', pulling, now, tries),
      notice('Failed', 'Error: ErrImagePull', now, tries),
      notice('BackOff', backOff, now, tries),
      notice('Failed', 'Error: ImagePullBackOff', now, tries),
    ],
    until: born + (syncs + 1) * SYNC_MS,
  };
}
