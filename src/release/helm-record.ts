// Helm's record of one revision, and what Rollward changes in it.
import type { ReleaseName } from '../model/release.js';

/** The fields that Rollward reads. All others are kept as they are. */
export interface HelmRecord extends ReleaseName {
  version: number;
  info: { status: string; description?: string; first_deployed?: string; last_deployed?: string };
  chart?: {
    metadata?: { name?: string; version?: string };
    values?: unknown;
    templates?: { name: string }[] | null;
    files?: { name: string }[] | null;
  };
  config?: unknown;
  manifest?: string;
  hooks?: { path: string; manifest: string }[] | null;
  /** Helm 4 writes `ssa` if it applies on the server. */
  apply_method?: string;
}

export type Operation = 'install' | 'upgrade' | 'rollback';

export function withStatus(record: HelmRecord, status: string, description = record.info.description): HelmRecord {
  return { ...record, info: { ...record.info, status, description } };
}

/** Helm's own words for a revision that has succeeded. The dry run has none, and the user's `--description` stays. */
export function descriptionOf({ info, version }: HelmRecord, operation: Operation): string {
  if (operation === 'rollback') return `Rollback to ${version}`;
  const given = info.description === 'Dry run complete' ? undefined : info.description;
  return given ?? (operation === 'install' ? 'Install complete' : 'Upgrade complete');
}

/** The record of a revision that is beginning. Until it is settled, Helm refuses to change the release. */
export function asPending(record: HelmRecord, version: number, operation: Operation, now: string): HelmRecord {
  const info = { status: `pending-${operation}`, description: descriptionOf(record, operation), last_deployed: now };
  return { ...record, version, info: { ...record.info, ...info } };
}

export function isPending(status: string): boolean {
  return status.startsWith('pending-') || status === 'uninstalling';
}
