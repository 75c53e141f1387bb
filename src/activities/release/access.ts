import type { Planner } from '../pipeline/planner.js';

/** A release keeps its revisions in Secrets, and its lock in a Lease. */
export function checkAccess(planner: Planner, namespace: string): Promise<unknown> {
  const verbs = ['get', 'create', 'update', 'delete'];
  return planner.checker.check(planner, { namespace, permissions: { Secret: [...verbs, 'list'], Lease: verbs } });
}
