import type { LabelSelector, Pod } from '../../model/kubernetes.js';
import type { ClusterNode, Service } from './situation.js';

type Labels = Record<string, string> | undefined;

interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return Number(value) > Number(values[0]);
    case 'Lt':
      return Number(value) < Number(values[0]);
    default:
      return true;
  }
}

/** An absent selector selects nothing, and an empty one everything. */
export function selects(selector: LabelSelector | undefined, labels: Labels): boolean {
  if (!selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => labels?.[key] === value) &&
    matchExpressions.every((requirement) => meets(labels, requirement))
  );
}

/** A Service with no selector selects no pod. */
export function serviceSelects({ spec }: Service, labels: Labels): boolean {
  return Object.keys(spec?.selector ?? {}).length > 0 && selects({ matchLabels: spec?.selector }, labels);
}

/** Why a pod may never run on a node, whatever else runs there. */
export function exclusion({ spec }: Pod, node: ClusterNode): string | undefined {
  const { name, labels } = node.metadata;
  if (spec?.nodeName) return spec.nodeName === name ? undefined : 'not the node that it names';

  const cordon = node.spec?.unschedulable
    ? [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', value: '' }]
    : [];
  const taint = [...cordon, ...(node.spec?.taints ?? [])].find(
    ({ key, value = '', effect }) =>
      effect !== 'PreferNoSchedule' &&
      !spec?.tolerations?.some(
        (toleration) =>
          (!toleration.effect || toleration.effect === effect) &&
          (!toleration.key || toleration.key === key) &&
          ((toleration.operator ?? 'Equal') !== 'Equal' || (toleration.value ?? '') === value),
      ),
  );
  if (!selects({ matchLabels: spec?.nodeSelector }, labels)) return 'not matching its nodeSelector';
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const matches = terms?.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((requirement) => meets(labels, requirement)) &&
      matchFields.every((requirement) => meets({ 'metadata.name': name }, requirement)),
  );
  if (matches === false) return 'not matching its node affinity';
  if (taint) return `tainted ${taint.key}`;
  const spread = spec?.topologySpreadConstraints?.find(
    ({ whenUnsatisfiable, topologyKey }) =>
      whenUnsatisfiable === 'DoNotSchedule' && labels?.[topologyKey] === undefined,
  );
  return spread && `without the label ${spread.topologyKey}`;
}

type Affinity = NonNullable<NonNullable<Pod['spec']>['affinity']>;
export type AffinityTerm = NonNullable<
  NonNullable<Affinity['podAffinity']>['requiredDuringSchedulingIgnoredDuringExecution']
>[number];

export function requiredTerms({ spec }: Pod, kind: 'podAffinity' | 'podAntiAffinity'): AffinityTerm[] {
  return spec?.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

/** Whether a term of `owner` is about `other`. `undefined` where that depends on the labels of namespaces. */
export function termSelects(term: AffinityTerm, owner: Pod, other: Pod): boolean | undefined {
  const { labelSelector, namespaces = [], namespaceSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  const [ours = {}, theirs = {}] = [owner.metadata.labels, other.metadata.labels];
  if (!selects(labelSelector, theirs)) return false;
  if (matchLabelKeys.some((key) => key in ours && ours[key] !== theirs[key])) return false;
  if (mismatchLabelKeys.some((key) => key in ours && ours[key] === theirs[key])) return false;

  const { namespace = '' } = other.metadata;
  if (namespaces.includes(namespace)) return true;
  if (!namespaceSelector) return namespaces.length === 0 && namespace === owner.metadata.namespace;
  return Object.keys(namespaceSelector).length === 0 ? true : undefined;
}

/** The topology keys under which two pods may not be together. The rule binds both, whichever of them has it. */
export function keysThatSeparate(a: Pod, b: Pod): string[] {
  const keys = (owner: Pod, other: Pod): string[] =>
    requiredTerms(owner, 'podAntiAffinity')
      .filter((term) => termSelects(term, owner, other))
      .map(({ topologyKey }) => topologyKey);
  return [...keys(a, b), ...keys(b, a)];
}
