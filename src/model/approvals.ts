import { invalidInput } from './findings.js';
import type { Permit } from './permit.js';

/** Who may open a gate: `count` different people, each of whom is among `users` or in one of `groups`. */
export interface Approvers {
  /** Verified email addresses, or subjects. */
  users: string[];
  groups: string[];
  count: number;
}

/** In one form, so that two rules that mean the same are equal. */
export function readApprovers({ users = [], groups = [], count = 1 }: Partial<Approvers>): Approvers {
  return { users: [...new Set(users)].sort(), groups: [...new Set(groups)].sort(), count };
}

/** Throws if nobody could ever open the gate. `at` names the field. */
export function checkApprovers(at: string, given: Partial<Approvers>): void {
  const { users, groups, count } = readApprovers(given);
  const people = new Set(users.map((user) => user.toLowerCase())).size;
  if (groups.length > 0 || people >= count) return;
  throw people === 0
    ? invalidInput(`${at} names nobody.`, 'Give users or groups.')
    : invalidInput(`${at}.count is ${count}, which is more than its users.`, 'Lower it, or add users or groups.');
}

/** Someone whom an OIDC provider has vouched for. `issuer` and `subject` together say who it is. */
export interface Person {
  issuer: string;
  subject: string;
  /** Only for showing. People can often choose it, so it grants nothing. */
  name: string;
  /** Only if the provider says that it is verified. */
  email?: string;
  groups: string[];
}

/** What a record keeps of a person. */
export type Verified = Omit<Person, 'groups'>;

export function verifiedOf({ issuer, subject, name, email }: Person): Verified {
  return { issuer, subject, name: name.slice(0, 200), email };
}

export function mayApprove({ subject, email, groups }: Person, approvers: Approvers): boolean {
  const isNamed = (user: string): boolean => user === subject || user.toLowerCase() === email?.toLowerCase();
  return approvers.users.some(isNamed) || approvers.groups.some((group) => groups.includes(group));
}

/** Two accounts with one verified email address are one person. */
export function isSamePerson(one: Verified, other: Verified): boolean {
  const shareEmail = one.email !== undefined && one.email.toLowerCase() === other.email?.toLowerCase();
  return shareEmail || (one.issuer === other.issuer && one.subject === other.subject);
}

/** "2 of group sre, user ops@example.com" */
export function describeApprovers({ users, groups, count }: Approvers): string {
  return `${count} of ${[...groups.map((group) => `group ${group}`), ...users.map((user) => `user ${user}`)].join(', ')}`;
}

export interface WaitingGate {
  name: string;
  deadline: string | null;
  /** With these, only approvals that a console has signed count. */
  approvers?: Approvers;
  /** Those of them who have approved so far. */
  approvedBy?: Verified[];
  /** The console's page of the run. */
  link?: string;
  /** An opaque digest of the change that the gate is for. An approval names it. */
  change?: string;
  /** With `approvers`: when the wait began. An approval names it, and so is of no use at a later wait. */
  since?: string;
  /** The cluster whose worker verifies the approvals, if it is not the run's own. */
  cluster?: string;
}

/** A sentence for whoever meets a gate that has `approvers`. */
export function whereToApprove({ link }: Pick<WaitingGate, 'link'>): string {
  return link
    ? `Approve it in the console: ${link}`
    : "Approve it in the console. With consoleUrl in the worker's configuration, this would be a link.";
}

/** A waiting gate's Kubernetes Event. Notices with the same key make one. */
export interface GateNotice {
  key: string;
  message: string;
}

export interface GateState {
  /** Every gate of the rollout, in order. */
  names: string[];
  /** In a pipeline, several may wait at once. */
  waiting: WaitingGate[];
  opened: string[];
  /** Who approved with `all`. */
  blanket?: Pick<Decision, 'actor' | 'reason'>;
  /** The worker's `consoleUrl`. A run that release 0.1.0 began has not even the field. */
  console?: { url?: string };
  permit?: Permit;
}

/** What became of one approval. It is stored in the history, as the memo field `rollwardApproval`. */
export interface Decision {
  accepted: boolean;
  step: string | null;
  message: string;
  actor?: string;
  reason?: string;
  /** Which of the run's `approve` signals it answers, from 0. Absent for a gate that an earlier `all` opened. */
  signal?: number;
  /** Chosen by the sender, to find its own decision. */
  id?: string;
  /** Who signed it, if the worker has verified that. Otherwise `actor` is only a claim. */
  verified?: Verified;
  /** The approval has been counted, and the gate waits for this many more. */
  missing?: number;
}

export const APPROVAL_KEY = 'rollwardApproval';
/** The same, for a pipeline's `retry` and `skip`. */
export const DECISION_KEY = 'rollwardDecision';
/** The same, for the verified sender of any other signal. `step` is then the signal's name. */
export const SIGNER_KEY = 'rollwardSigner';

/** Why an approval opens no gate, if so. A refused approval is dropped, so that it cannot open a later gate unseen. */
export function refusalOf(step: string | undefined, { names, waiting, opened }: GateState): string | undefined {
  const now = waiting.map(({ name }) => `Gate ${name} is waiting.`).join(' ') || 'No gate is waiting.';
  if (step === undefined) {
    if (names.length > 1) return `There are several gates, so it must name one as step. ${now}`;
    return waiting.length > 0 ? undefined : now;
  }
  if (waiting.some(({ name }) => name === step)) return undefined;
  if (opened.includes(step)) return `Gate ${step} has been approved already. ${now}`;
  return names.includes(step) ? `Gate ${step} is not waiting. ${now}` : `There is no gate ${step}. ${now}`;
}
