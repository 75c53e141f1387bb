import { type Finding, info, warning } from '../model/findings.js';
import type { LeaderLock } from '../model/scheduler.js';
import type { Config } from './config.js';
import type { Dialect } from './dialect.js';
import { at } from './origins.js';

export function lockOf({ leaderElection = {} }: Config, { defaultLock }: Dialect): LeaderLock | null {
  if (leaderElection.leaderElect === false) return null;
  const { resourceLock, resourceNamespace, resourceName } = leaderElection as Record<string, string | undefined>;
  return {
    type: resourceLock || defaultLock,
    namespace: resourceNamespace || 'kube-system',
    name: resourceName || 'kube-scheduler',
  };
}

/** Keeps the lock type if the target takes it, even where it was only the source's default. */
export function convertLock(config: Config, source: Dialect, target: Dialect): Finding[] {
  const old = lockOf(config, source)?.type;
  if (!old) return [];
  const type = [old, `${old}leases`].find((candidate) => target.locks.includes(candidate)) ?? 'leases';
  const place = at(config.leaderElection, 'resourceLock');
  const isWritten = type !== lockOf(config, target)?.type;
  if (isWritten) (config.leaderElection ??= {}).resourceLock = type;
  if (type === old)
    return isWritten ? [info('Converted', `The lock type ${old} is no longer the default, and is written out.`)] : [];
  const sharesLock = type.startsWith(old) || old.endsWith(type);
  const remedy = sharesLock
    ? 'Old and new replicas still exclude each other.'
    : 'An old and a new replica would both lead: stop all the old ones first.';
  const message = `${place}1.${target.minor} has no lock type ${old}; it becomes ${type}.`;
  return [
    warning('LockChanged', message, `${remedy} The scheduler's account needs get, create and update on the Lease.`),
  ];
}
