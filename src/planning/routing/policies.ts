// What is attached to a Service or a rule by its name, and so would not apply to a copy.
import { error, type Finding } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { copiesOf, type Reference, type Route } from './rules.js';

export interface Policy extends KubeObject {
  spec?: { targetRefs?: Reference[]; targetRef?: Reference; targetReference?: Reference; host?: string };
}

/** The API groups of gateways and meshes, and the kinds in them that attach to something. */
export const POLICY_GROUPS = /gateway|^networking\.(gke|istio)\.io$/;
export const POLICY_KINDS = /Policy$|^DestinationRule$|^TargetGroupConfiguration$/;

/** `copiesRules`: a header step copies the route's rules too. */
export function checkPolicies(policies: Policy[], route: Route, service: string, copiesRules: boolean): Finding[] {
  const { name: routeName, namespace = '' } = route.metadata;
  const copies = Object.values(copiesOf(service));
  return policies.flatMap(({ kind, metadata, spec = {} }) => {
    const targets = [...(spec.targetRefs ?? []), spec.targetRef ?? [], spec.targetReference ?? []].flat();
    const [host, hostNamespace = namespace] = spec.host?.split('.') ?? [];
    const subject = `${kind} ${metadata.name}`;
    const names = (wanted: string): boolean =>
      targets.some(({ kind = 'Service', name }) => kind === 'Service' && name === wanted);
    const isLeftBehind = names(service) && !copies.every(names);
    if (isLeftBehind || (host === service && hostNamespace === namespace))
      return error(
        'UnsafeRouting',
        `${subject} names Service ${service}, and would not apply to the copies that get its traffic.`,
        isLeftBehind
          ? `Make it name ${copies.join(' and ')} too.`
          : `Add the same for ${copies.join(' and ')} and use force.`,
      );
    const rule = targets.find(
      ({ kind, name, sectionName }) => kind === route.kind && name === routeName && sectionName,
    );
    if (!copiesRules || !rule) return [];
    return error(
      'UnsafeRouting',
      `${subject} names rule ${rule.sectionName ?? ''} of ${route.kind} ${routeName}, and would not apply to the copy that a header step adds.`,
      'Attach it to the whole route, or leave the header step out.',
    );
  });
}
