import { type Finding, warning } from '../model/findings.js';
import type { Pod, PodTemplate } from '../model/kubernetes.js';
import { groupBy } from '../model/json.js';
import { exclusion, selects } from './preflight/selectors.js';
import type { ClusterNode } from './preflight/situation.js';
import { isActive } from './scaling/readiness.js';

type Constraint = NonNullable<NonNullable<Pod['spec']>['topologySpreadConstraints']>[number];

const MOST_NAMED = 10;

export function requiredSpreadOf({ spec }: PodTemplate): Constraint[] {
  return (
    spec?.topologySpreadConstraints?.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule') ?? []
  );
}

/**
 * The scheduler keeps a spread only as it places each pod, and counts old pods that are about to go. This counts as it
 * does, once they have. `template` has the labels that its controller adds, and `pods` are those of the namespace.
 */
export function checkSpread(template: PodTemplate, pods: Pod[], nodes: ClusterNode[]): Finding[] {
  const own = template.metadata?.labels ?? {};
  return requiredSpreadOf(template).flatMap((constraint) => {
    const { topologyKey, maxSkew, minDomains = 1, labelSelector, matchLabelKeys = [] } = constraint;
    const counted = pods.filter(
      (pod) =>
        isActive(pod) &&
        selects(labelSelector, pod.metadata.labels) &&
        matchLabelKeys.every((key) => !(key in own) || pod.metadata.labels?.[key] === own[key]),
    );
    const byNode = groupBy(counted, ({ spec }) => spec?.nodeName);
    const domains = [
      ...groupBy(nodesThatCount(template, constraint, nodes), ({ metadata }) => metadata.labels?.[topologyKey]),
    ]
      .map(([name = '', members]) => ({
        name,
        pods: members.flatMap(({ metadata }) => byNode.get(metadata.name) ?? []).length,
      }))
      .sort((a, b) => b.pods - a.pods || a.name.localeCompare(b.name));
    const [fullest, emptiest] = [domains[0], domains.at(-1)];
    if (!fullest || !emptiest) return [];
    const skew = fullest.pods - (domains.length < minDomains ? 0 : emptiest.pods);
    if (skew <= maxSkew) return [];
    const named = domains.length > MOST_NAMED ? [...domains.slice(0, MOST_NAMED - 1), emptiest] : domains;
    return warning(
      'SpreadExceeded',
      `The pods ended with a skew of ${skew} over ${topologyKey}, and their topology spread constraint has maxSkew ${maxSkew}.`,
      `Delete a pod in ${fullest.name}, so that it is placed again. To keep old pods out of the count, add the label of the revision, such as pod-template-hash, to matchLabelKeys.`,
      named.map(({ name, pods }) => `${name}: ${pods}`),
    );
  });
}

function nodesThatCount({ spec }: PodTemplate, constraint: Constraint, nodes: ClusterNode[]): ClusterNode[] {
  const { nodeAffinityPolicy = 'Honor', nodeTaintsPolicy = 'Ignore' } = constraint;
  const pod: Pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: '' },
    spec: {
      containers: [],
      topologySpreadConstraints: spec?.topologySpreadConstraints,
      tolerations: nodeTaintsPolicy === 'Honor' ? spec?.tolerations : [{ operator: 'Exists' }],
      ...(nodeAffinityPolicy === 'Honor' && { nodeSelector: spec?.nodeSelector, affinity: spec?.affinity }),
    },
  };
  return nodes.filter((node) => !exclusion(pod, node));
}
