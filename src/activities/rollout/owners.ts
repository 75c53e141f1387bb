import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { liveSource } from '../../kubernetes/source.js';
import { findLock, type LockOwner } from '../../lock/lease.js';
import type { Pod } from '../../model/kubernetes.js';
import type { Result } from '../../model/result.js';
import type { Target } from '../../model/target.js';
import { hasEnded } from '../../planning/scaling/readiness.js';
import { awaitResult, isRunning, latestRunOf } from '../../temporal/runs.js';
import type { Context } from '../shared/context.js';

/** `unknown`: perhaps a workflow on another Temporal server, which may well be running. */
export type Standing = 'running' | 'ended' | 'unknown';

export async function standingOf(client: Client, owner: LockOwner): Promise<Standing> {
  if (owner.type === 'recover') return Date.parse(owner.aliveUntil) > Date.now() ? 'running' : 'ended';
  const run = await latestRunOf(client, owner);
  if (!run) return 'unknown';
  return isRunning(run) ? 'running' : 'ended';
}

/** Whoever is in the way: a lock's owner, or OpenShift's own deployer pod. */
export type Rival = LockOwner | { type: 'pod'; name: string };

export interface OwnerWait {
  namespace: string;
  target: Target;
  owner: Rival;
}

const POLL_MS = 1000;

/** Returns when it is worth trying for the lock again. */
export async function awaitOwner(
  context: Context,
  client: Client,
  { namespace, target, owner }: OwnerWait,
): Promise<{ result?: Result }> {
  if (owner.type === 'workflow' && (await standingOf(client, owner)) !== 'unknown') {
    return { result: await client.withAbortSignal(context.signal, () => awaitResult(client, owner)) };
  }
  const lockOwner = async (): Promise<LockOwner | undefined> =>
    (await findLock(liveSource(context.api, namespace), target))?.record.owner;
  const isWorthWaiting = async (current: LockOwner | undefined): Promise<boolean> =>
    current !== undefined &&
    (await standingOf(client, current)) === (current.type === 'recover' ? 'running' : 'unknown');
  const isInTheWay = async (): Promise<boolean> => {
    if (owner.type !== 'pod') return isWorthWaiting(await lockOwner());
    const pod = await context.api.get<Pod>('Pod', namespace, owner.name);
    return pod !== undefined && !hasEnded(pod);
  };
  do await sleep(POLL_MS, undefined, { signal: context.signal });
  while (await isInTheWay());
  return {};
}
