import type { KubeApi } from '../kubernetes/api.js';
import type { LockRecord } from '../lock/lease.js';
import type { Finding } from '../model/findings.js';
import type { PodTemplate } from '../model/kubernetes.js';
import type { Request } from '../model/request.js';
import type { Router } from './router.js';
import { serviceSelectors } from './service-selector/index.js';
import { unless } from '../kubernetes/api-error.js';
import type { Service } from '../planning/preflight/situation.js';
import { gatewayRoutes } from './gateway/index.js';

const ROUTERS: Router[] = [serviceSelectors, gatewayRoutes];

export function routerFor(request: Request): Router | undefined {
  return ROUTERS.find((router) => router.isAskedFor(request));
}

export function routerOf({ resolution }: Pick<LockRecord, 'resolution'>): Router | undefined {
  return ROUTERS.find((router) => router.isPlannedIn(resolution));
}

/** The Services as they would be with no rollout under way. */
export function originalServices(services: Service[]): Service[] {
  return ROUTERS.reduce((left, router) => left.flatMap((service) => router.original(service) ?? []), services);
}

/** Every router looks, since with no lock nothing says which of them a lost rollout used. */
export async function mendRoutes(api: KubeApi, namespace: string, templates: PodTemplate[]): Promise<Finding[]> {
  // Before any router reads the locks, since a Service is made or narrowed only after its lock.
  const services = (await unless([403], api.list<Service>({ kind: 'Service', namespace })))?.items ?? [];
  return (await Promise.all(ROUTERS.map((router) => router.mend(api, namespace, templates, services)))).flat();
}
