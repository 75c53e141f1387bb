// A worker's policies: which apply to a change, and whether the approvals at hand meet them.
import { type Approvers, describeApprovers, isSamePerson, mayApprove } from './approvals.js';
import { type Finding, info } from './findings.js';
import { groupBy } from './json.js';
import type { KubeObject } from './kubernetes.js';
import { isA } from './object-kinds.js';
import type { ChangeSummary } from './plan.js';
import type { Statement } from './statement.js';
import { someOf } from './wording.js';

export const EVERY_NAMESPACE = '*';

export interface Policy {
  namespaces: string[];
  approvers: Approvers;
}

/** A namespace that is written, or `null` for an object that is in none. */
export type Written = string | null;

/** Where a gate's Event goes. Without a workload as its `target`, it is on the namespace. */
export interface Place {
  namespace: string;
  target?: string;
}

/** A stored format: an activity's answer in place of a change that has not been approved. */
export interface Demand {
  version: 1;
  /** The policies that are not met, each with only those of its namespaces that are written. */
  policies: Policy[];
  change: ChangeSummary;
  digest: string;
  places: Place[];
  consoleUrl?: string;
}

/** No gate of an input can have a colon in its name. */
const GATE_PREFIX = 'policy:';

export function isPolicyGate(name: string | undefined): boolean {
  return name?.startsWith(GATE_PREFIX) ?? false;
}

/** `object` has a namespace only if its kind does. A Namespace counts as being in itself. */
export function writtenBy(object: KubeObject): Written {
  return isA(object, 'Namespace') ? object.metadata.name : (object.metadata.namespace ?? null);
}

export function covers({ namespaces }: Policy, namespace: string): boolean {
  return namespaces.includes(namespace) || namespaces.includes(EVERY_NAMESPACE);
}

/** An object in no namespace, such as a ClusterRoleBinding, can act on any. So every policy applies to it. */
export function policiesFor(policies: Policy[], written: Written[]): Policy[] {
  return policies.filter((policy) => written.some((namespace) => namespace === null || covers(policy, namespace)));
}

/** The same policy, as a demand names it. */
export function narrowedTo(policy: Policy, written: Written[]): Policy {
  const namespaces = [...new Set(written)].filter((name): name is string => name !== null && covers(policy, name));
  return namespaces.length > 0 ? { ...policy, namespaces } : policy;
}

/** Whether enough different people have approved one change of one run. The statements have been verified. */
export function isMet({ approvers }: Policy, statements: Statement[]): boolean {
  const eligible = statements.filter(({ person }) => mayApprove(person, approvers));
  return [...groupBy(eligible, ({ workflow, change }) => `${workflow.firstRunId} ${change ?? ''}`).values()].some(
    (alike) => {
      const people = alike.map(({ person }) => person);
      const distinct = people.filter((person, at) => people.findIndex((other) => isSamePerson(person, other)) === at);
      return distinct.length >= approvers.count;
    },
  );
}

/** A gate that several clusters ask for has the digest of each in its `change`. */
const BETWEEN_DIGESTS = '.';

export function isApprovalOf({ change = '' }: Statement, digest: string): boolean {
  return change.split(BETWEEN_DIGESTS).includes(digest);
}

export interface PolicyGate {
  name: string;
  approvers: Approvers;
  change: string;
  /** The cluster whose worker verifies the approvals. Absent for the run's own. */
  cluster?: string;
}

/** One gate for each set of approvers, however many namespaces and clusters ask for them. */
export function gatesFor(demands: (Demand & { cluster?: string })[]): PolicyGate[] {
  const asked = demands.flatMap(({ policies, digest, cluster }) =>
    policies.map((one) => ({ ...one, digest, cluster })),
  );
  const stems: string[] = [];
  return [...groupBy(asked, ({ approvers }) => JSON.stringify(approvers)).values()].map((alike) => {
    const [{ namespaces, approvers, cluster }] = alike as [(typeof asked)[number]];
    const stem = GATE_PREFIX + (namespaces[0] ?? '');
    stems.push(stem);
    const number = stems.filter((other) => other === stem).length;
    const change = [...new Set(alike.map(({ digest }) => digest))].join(BETWEEN_DIGESTS);
    return { name: number > 1 ? `${stem}:${number}` : stem, approvers, change, cluster };
  });
}

export function describePolicy({ namespaces, approvers }: Policy): string {
  const where = namespaces.includes(EVERY_NAMESPACE) ? 'any namespace' : `namespace ${someOf(namespaces, 5)}`;
  return `A change in ${where} needs the approval of ${describeApprovers(approvers)}.`;
}

/** What a plan says of the gates that the real run would wait at. */
export function foretell(policies: Policy[]): Finding[] {
  return policies.map((policy) => info('ApprovalNeeded', `${describePolicy(policy)} It will wait at a gate first.`));
}

const MOST_LINES = 300;

/** Several changes as one. */
export function joinChanges(changes: ChangeSummary[]): ChangeSummary {
  const images = changes.flatMap((change) => change.images);
  const fields = changes.flatMap((change) => change.fields);
  const more = Math.max(0, images.length - MOST_LINES) + Math.max(0, fields.length - MOST_LINES);
  return {
    images: images.slice(0, MOST_LINES),
    fields: [...fields.slice(0, MOST_LINES), ...(more > 0 ? [`and ${more} more`] : [])],
  };
}

/** A change that says whose it is, for a list that has those of others too. */
export function labelled(label: string, { images, fields }: ChangeSummary): ChangeSummary {
  return {
    images: images.map((image) => ({ ...image, container: `${image.container} of ${label}` })),
    fields: fields.map((field) => `${label}: ${field}`),
  };
}
