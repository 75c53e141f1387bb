// Who may do what. Nothing is allowed that no grant allows.
import type { Person } from '../../model/approvals.js';
import { EVERYWHERE, type Right, type Session } from '../api.js';
import type { Grant } from './config.js';

export type Rights = Session['rights'];

/** Whoever has a session. */
export interface User {
  name: string;
  rights: Rights;
  /** Absent for the holder of a printed link, for whom nobody has vouched. */
  person?: Person;
}

export const ALL_RIGHTS: Rights = { view: [EVERYWHERE], steer: [EVERYWHERE], approve: [EVERYWHERE] };

/** Whoever may steer or approve may also view. */
export function rightsOf(groups: string[], access: Grant[]): Rights {
  const grants = access.filter((grant) => grant.groups.some((group) => groups.includes(group)));
  const namespacesFor = (right: Right): string[] => {
    const names = grants
      .filter(({ allow }) => right === 'view' || allow.includes(right))
      .flatMap(({ namespaces }) => namespaces);
    return names.includes(EVERYWHERE) ? [EVERYWHERE] : [...new Set(names)].sort();
  };
  return { view: namespacesFor('view'), steer: namespacesFor('steer'), approve: namespacesFor('approve') };
}

/** A run needs the right in each of its namespaces. One whose namespaces are unknown needs it everywhere. */
export function may(rights: Rights, right: Right, namespaces: string[]): boolean {
  const granted = rights[right];
  return granted.includes(EVERYWHERE) || (namespaces.length > 0 && namespaces.every((name) => granted.includes(name)));
}

export function seesAll(rights: Rights): boolean {
  return rights.view.includes(EVERYWHERE);
}
