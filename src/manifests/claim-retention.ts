import type { StatefulSet } from '../model/in-place.js';
import { valueAt, withValueAt } from '../model/json.js';
import type { Workload } from '../model/kubernetes.js';

type Occasion = 'whenDeleted' | 'whenScaled';

const pathOf = (occasion: Occasion): string[] => ['spec', 'persistentVolumeClaimRetentionPolicy', occasion];

/** Whether a StatefulSet's policy has its controller delete claims. */
export function deletesClaims(workload: Workload, occasion: Occasion): boolean {
  const templates = (workload as StatefulSet).spec.volumeClaimTemplates ?? [];
  return templates.length > 0 && valueAt(workload, pathOf(occasion)) === 'Delete';
}

export function withRetention<T extends Workload>(workload: T, occasion: Occasion, policy: 'Retain' | 'Delete'): T {
  return withValueAt(workload, pathOf(occasion), policy);
}

export function shrinkDeletesClaims(from: Workload, to: Workload): boolean {
  return to.spec.replicas < from.spec.replicas && deletesClaims(to, 'whenScaled');
}

/** The claims of a StatefulSet's pods from the `first` on, as a phrase. */
export function describeClaims(workload: Workload, first = 0, end = workload.spec.replicas): string {
  const { metadata, spec } = workload as StatefulSet;
  const [from, to] = [first, end - 1].map((place) => place + (spec.ordinals?.start ?? 0));
  return (spec.volumeClaimTemplates ?? [])
    .map((template) => `${template.metadata?.name ?? ''}-${metadata.name}-`)
    .map((stem) => `${stem}${from ?? 0}${end - first > 1 ? ` to ${stem}${to ?? 0}` : ''}`)
    .join(', ');
}
