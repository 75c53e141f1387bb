import { useMemo } from 'react';
import { useSearch } from 'wouter/use-browser-location';
import type { AuditRecord } from '../../../model/audit.js';
import { PATHS } from '../../api.js';

/** The router's own hook decodes the query twice, which spoils a value that has a percent sign. */
export function useAddressQuery(): URLSearchParams {
  const search = useSearch();
  return useMemo(() => new URLSearchParams(search), [search]);
}

/** Empty values are left out. */
export function queryOf(entries: Iterable<[string, string | null]>): URLSearchParams {
  return new URLSearchParams([...entries].flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

export function withQuery(path: string, query: URLSearchParams): string {
  return query.size > 0 ? `${path}?${query.toString()}` : path;
}

export type Workload = Pick<AuditRecord, 'target' | 'namespace' | 'cluster'>;

export function workloadQuery({ target, namespace, cluster }: Workload): URLSearchParams {
  return queryOf(Object.entries({ target, namespace, cluster }));
}

export const historyPath = (workload: Workload): string => withQuery('/history', workloadQuery(workload));

export function runStream(id: string, run: string | null): string {
  return withQuery(PATHS.run, queryOf(Object.entries({ id, run })));
}
