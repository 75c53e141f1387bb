import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { returnFields } from '../../kubernetes/field-ownership.js';
import { formatSelector } from '../../kubernetes/source.js';
import { hasToken, withoutToken } from '../../lock/fence.js';
import { type LockRecord, listLocks } from '../../lock/lease.js';
import { type Finding, warning } from '../../model/findings.js';
import type { Pod, PodTemplate } from '../../model/kubernetes.js';
import { selects } from '../../planning/preflight/selectors.js';
import type { Service } from '../../planning/preflight/situation.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { PIN_ANNOTATION, pinned, servicesOf } from './pins.js';
import { VERSION_LABELS } from '../../planning/routing/versions.js';

/** Release 0.1.0 left only its token on a Service that it narrowed, by one of the labels that controllers add. */
function pinOf(service: Service): string | undefined {
  // Another router's copy of a Service has a token and a version's label too.
  if (service.metadata.labels?.['app.kubernetes.io/managed-by'] === 'rollward') return undefined;
  const noted = service.metadata.annotations?.[PIN_ANNOTATION];
  return noted ?? VERSION_LABELS.find((label) => hasToken(service) && service.spec?.selector?.[label] !== undefined);
}

/** The Service as its owner wrote it. */
export function unpinned(service: Service): Service {
  const label = pinOf(service);
  return label === undefined ? service : withoutToken(pinned(service, label, undefined));
}

/** Widens each Service of these pods that a rollout narrowed to one version, and whose lock has been deleted since. */
export async function mendServices(
  api: KubeApi,
  namespace: string,
  templates: PodTemplate[],
  services: Service[],
): Promise<Finding[]> {
  const narrowed = services.filter((service) => {
    const matchLabels = unpinned(service).spec?.selector;
    return pinOf(service) !== undefined && templates.some(({ metadata }) => selects({ matchLabels }, metadata?.labels));
  });
  if (narrowed.length === 0) return [];
  const inUse = (await listLocks(api, namespace)).flatMap(({ resolution, id }) =>
    narrowed.filter((service) => hasToken(service, id) && servicesOf(resolution.pins).includes(service.metadata.name)),
  );
  const findings: Finding[] = [];
  for (const service of narrowed.filter((candidate) => !inUse.includes(candidate))) {
    const written = await unless([404, 409], api.replace(unpinned(service)));
    if (!written) {
      const { items } = await api.list<Service>({ kind: 'Service', namespace });
      return [...findings, ...(await mendServices(api, namespace, templates, items))];
    }
    await returnFields(api, written, (live) => !hasToken(live));
    findings.push(widened(service));
  }
  return findings;
}

/** Says so if a lock keeps its Service on a version that has no pod left, as when someone has let the rollout run on. */
export async function strandedService(
  api: KubeApi,
  namespace: string,
  { resolution: { pins } }: LockRecord,
): Promise<Finding | undefined> {
  const service = pins && (await api.get<Service>('Service', namespace, pins.active));
  const selector = service?.spec?.selector ?? {};
  if (!service || selector[pins.label] === undefined) return undefined;
  const { items } = await api.list<Pod>({ kind: 'Pod', namespace, labelSelector: formatSelector(selector) });
  return items.some(isActive) ? undefined : widened(service);
}

function widened({ metadata, spec }: Service): Finding {
  const message = `An abandoned blue-green rollout had narrowed Service ${metadata.name} to one version. It has its own selector again.`;
  return warning('Restored', message, '', [`it had ${JSON.stringify(spec?.selector)}`]);
}
