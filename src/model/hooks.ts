import type { Container, Pod } from './kubernetes.js';

export const HOOK_PHASES = ['pre', 'mid', 'post'] as const;
export type HookPhase = (typeof HOOK_PHASES)[number];

/** A command that runs once, in a pod made from the new template. This is the form of the `hooks` input. */
export interface Hook {
  command: string[];
  /** May be left out if the template has one container. */
  container?: string;
  onFailure?: 'abort' | 'ignore' | 'retry';
  /** These win over the container's own. */
  env?: NonNullable<Container['env']>;
  /** Names of the template's volumes to mount. */
  volumes?: string[];
  /** For the pod. */
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** In milliseconds, once the input has been read. */
  timeout?: number;
}

export type Hooks = Partial<Record<HookPhase, Hook>>;

/** All of a hook that is stored outside the workload: its command and env may hold secrets. */
export type HookPolicies = Partial<Record<HookPhase, Pick<Hook, 'onFailure' | 'timeout'>>>;

export const HOOK_CONTAINER = 'lifecycle';
export const DEFAULT_HOOK_TIMEOUT_MS = 6 * 3_600_000;
export const DEFAULT_JOB_TIMEOUT_MS = 10 * 60_000;

/** By name, since a webhook may have added a sidecar, which also keeps the pod from ending. */
export function hookExit({ status }: Pod): { exitCode: number; reason?: string } | undefined {
  return status?.containerStatuses?.find(({ name }) => name === HOOK_CONTAINER)?.state?.terminated;
}
