import type { Pod } from '../model/kubernetes.js';

type Condition = NonNullable<NonNullable<Pod['status']>['conditions']>[number];

/** The conditions that others have set for the pod's gates. A kubelet writes them back as they are. */
export function gateConditions({ spec, status }: Pod): Condition[] {
  return (status?.conditions ?? []).filter(({ type }) =>
    spec?.readinessGates?.some(({ conditionType }) => conditionType === type),
  );
}

/** What a kubelet says of the gates that are not open. It is empty when all are. */
export function closedGates(pod: Pod): string {
  const conditions = gateConditions(pod);
  return (pod.spec?.readinessGates ?? [])
    .flatMap(({ conditionType }) => {
      const gate = `pod readiness gate "${conditionType}"`;
      const status = conditions.find(({ type }) => type === conditionType)?.status;
      if (status === undefined) return `corresponding condition of ${gate} does not exist.`;
      return status === 'True' ? [] : `the status of ${gate} is not "True", but ${status}`;
    })
    .join(', ');
}
