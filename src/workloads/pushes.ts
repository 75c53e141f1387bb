import type { KubeObject } from '../model/kubernetes.js';
import { formatTarget } from '../model/target.js';
import type { Push } from '../planning/scaling/stand.js';
import { writerOf } from './common.js';

export function subjectOf({ kind, metadata }: KubeObject): string {
  return formatTarget({ kind, name: metadata.name });
}

export function resized(workload: KubeObject): Push {
  return {
    by: writerOf(workload, ['spec', 'replicas']),
    what: `changed the size of ${subjectOf(workload)}`,
    inferred: true,
  };
}

/** `parts` are the paths within the field that differ, where others may have managers of their own. */
export function changed(workload: KubeObject, field: string, parts: string[][] = [[]]): Push {
  const by = writerOf(workload, ...parts.map((part) => ['spec', field, ...part]));
  return { by, what: `changed spec.${field} of ${subjectOf(workload)}` };
}

/** The removal of a field leaves no manager behind. */
export function resumed(workload: KubeObject): Push {
  const by = writerOf(workload, ['spec', 'paused']);
  return { by, what: `resumed ${subjectOf(workload)}${by ? '' : ', as kubectl rollout resume does'}` };
}
