import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import type { Finding } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isA } from '../../model/object-kinds.js';
import { needsOf, provides, unmetNeed } from '../../planning/dependencies.js';

/** Names what the Jobs and Pods among `objects`, which are in order, need and will not have in time. */
export async function checkTaskNeeds(
  api: KubeApi,
  objects: KubeObject[],
  earlier: KubeObject[],
  all: KubeObject[],
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [index, task] of objects.entries()) {
    if (!isA(task, 'Job', 'Pod')) continue;
    const before = [...earlier, ...objects.slice(0, index)];
    const { namespace } = task.metadata;
    for (const need of needsOf(task)) {
      if (before.some((other) => provides(other, need, namespace))) continue;
      // What Rollward may not read may well be there.
      const isThere = await unless([403], api.get(need.kind, namespace, need.name).then(Boolean));
      if (isThere === false) findings.push(unmetNeed(task, need, before, all));
    }
  }
  return findings;
}
