import { error, type Finding } from '../../model/findings.js';
import type { Reference, Route } from './rules.js';

/** Set unless every gateway that the route names has accepted it as it is now. `isRefusal`: one has said no. */
export function objectionTo({
  kind,
  metadata,
  spec,
  status,
}: Route): { finding: Finding; isRefusal: boolean } | undefined {
  const subject = `${kind} ${metadata.name}`;
  const remedy = `See why with: kubectl describe ${kind.toLowerCase()} ${metadata.name} -n ${metadata.namespace ?? ''}`;
  const object = (message: string, isRefusal: boolean, evidence: string[] = []): ReturnType<typeof objectionTo> => ({
    finding: error('RouteNotAccepted', message, remedy, evidence),
    isRefusal,
  });
  const keyOf = ({ namespace = metadata.namespace, name, sectionName }: Reference): string =>
    [namespace, name, sectionName].join('/');

  if (!spec.parentRefs?.length) return object(`${subject} names no gateway.`, true);
  for (const parent of spec.parentRefs) {
    const accepted = (status?.parents ?? [])
      .filter(({ parentRef }) => keyOf(parentRef) === keyOf(parent))
      .flatMap(({ conditions = [] }) => conditions)
      .find(
        ({ type, observedGeneration = Infinity }) =>
          type === 'Accepted' && observedGeneration >= (metadata.generation ?? 0),
      );
    if (!accepted) return object(`Gateway ${parent.name} has not reported on ${subject} as it is now.`, false);
    if (accepted.status === 'True') continue;
    const said = [accepted.reason, accepted.message].filter(Boolean).join(': ');
    return object(`Gateway ${parent.name} has not accepted ${subject}.`, accepted.status === 'False', [said]);
  }
  return undefined;
}
