import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { asLabelSelector, type Owner } from '../../kubernetes/source.js';
import { type Finding, warning } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { KubeObject, Pod } from '../../model/kubernetes.js';
import { identityOf, labelOfObject } from '../../model/object-kinds.js';
import { someOf } from '../../model/wording.js';
import { selects } from '../../planning/preflight/selectors.js';
import { isTerminating } from '../../planning/scaling/readiness.js';

/** A container's start is recorded in whole seconds. */
const ROUNDING_MS = 1000;
const MOST_FINDINGS = 10;

/**
 * A rollback replaces no pod of a workload whose turn had not come. One that started meanwhile, as after an eviction, has
 * read the configuration that was then taken back. Gives those workloads, by `identityOf`.
 */
export async function findStalePods(
  api: KubeApi,
  workloads: KubeObject[],
  since: string,
): Promise<{ stale: string[]; findings: Finding[] }> {
  const isRecent = ({ status }: Pod): boolean =>
    (status?.containerStatuses ?? []).some(
      (each) =>
        Date.parse(valueAt(each, ['state', 'running', 'startedAt']) as string) + ROUNDING_MS > Date.parse(since),
    );
  const recent: Pod[] = [];
  for (const namespace of new Set(workloads.map(({ metadata }) => metadata.namespace))) {
    const { items = [] } = (await unless([403], api.list<Pod>({ kind: 'Pod', namespace }))) ?? {};
    recent.push(...items.filter((pod) => isRecent(pod) && !isTerminating(pod)));
  }
  const found = workloads.flatMap((workload) => {
    const isOwn = ({ metadata }: Pod): boolean =>
      metadata.namespace === workload.metadata.namespace &&
      selects(asLabelSelector(workload as Owner), metadata.labels);
    const names = valueAt(workload, ['spec', 'selector']) ? recent.filter(isOwn).map((pod) => pod.metadata.name) : [];
    return names.length > 0 ? { workload, names } : [];
  });
  return {
    stale: found.map(({ workload }) => identityOf(workload)),
    findings: found
      .slice(0, MOST_FINDINGS)
      .map(({ workload, names }) =>
        warning(
          'NotUndone',
          `${labelOfObject(workload)}: ${someOf(names, 5)} started during the run, and may have the configuration that was taken back.`,
          'The next deploy restarts the workload.',
        ),
      ),
  };
}
