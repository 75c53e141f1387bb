import { setTimeout as sleep } from 'node:timers/promises';
import type { V1EndpointSlice } from '@kubernetes/client-node';
import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import type { KubeObject, Wire } from '../model/kubernetes.js';
import { groupBy } from '../model/json.js';

type Slice = KubeObject & Partial<Pick<Wire<V1EndpointSlice>, 'endpoints'>>;

const SERVICE_LABEL = 'kubernetes.io/service-name';
export const POLL_MS = 200;
/** For the EndpointSlice controller, or a gateway's status. Where waiting longer would cure nothing, it ends after this. */
export const PATIENCE_MS = 30_000;

/** The ready pods of each of these Services. One that has no EndpointSlice at all is left out. */
export async function readyEndpoints(
  api: KubeApi,
  namespace: string,
  services: string[],
): Promise<Map<string, string[]>> {
  const labelSelector = `${SERVICE_LABEL} in (${services.join(',')})`;
  const { items } = await api.list<Slice>({ kind: 'EndpointSlice', namespace, labelSelector });
  const podsIn = ({ endpoints }: Slice): string[] =>
    (endpoints ?? []).flatMap(({ conditions, targetRef }) =>
      conditions?.ready === false ? [] : (targetRef?.name ?? []),
    );
  const byService = groupBy(items, ({ metadata }) => metadata.labels?.[SERVICE_LABEL] ?? '');
  return new Map([...byService].map(([service, slices]) => [service, slices.flatMap(podsIn)]));
}

/** Waits for something that a gateway has to follow, and then for the time that this takes. */
export async function settle(
  { signal }: KubeApi,
  propagationMs: number,
  hasHappened: () => Promise<boolean>,
): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline && !(await hasHappened()); )
    await sleep(POLL_MS, undefined, { signal });
  await sleep(propagationMs, undefined, { signal });
}

/** Settles once these Services list only pods that `belongs`. A role that may not read endpoints gets only the wait. */
export function settleEndpoints(
  api: KubeApi,
  namespace: string,
  services: string[],
  propagationMs: number,
  belongs: (pod: string) => boolean,
): Promise<void> {
  return settle(api, propagationMs, async () => {
    const endpoints = await unless([403, 404], readyEndpoints(api, namespace, services));
    return [...(endpoints?.values() ?? [])].flat().every(belongs);
  });
}
