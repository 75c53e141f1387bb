import { z } from 'zod';
import { readApprovers } from './approvals.js';
import { invalidInput } from './findings.js';
import { EVERY_NAMESPACE, type Policy } from './policy.js';
import { matching, wholeNumber } from './schema-parts.js';
import { DNS_LABEL } from './target.js';

const names = (what: string) =>
  z
    .array(matching(/^\S(.{0,254}\S)?$/, `${what}; put a number in quotes`), `a list, each ${what}`)
    .max(100, 'at most 100')
    .optional();

export const approversSchema = z.strictObject(
  {
    users: names('a verified email address or a subject'),
    groups: names("a group's name"),
    count: wholeNumber(1, 20).optional(),
  },
  'a map with users or groups, and perhaps count',
);

const NAMESPACE = `a namespace's name, or "${EVERY_NAMESPACE}" for all`;
const FILE = "a file's path";

const policySchema = z.strictObject(
  {
    namespaces: z
      .array(
        z.string(NAMESPACE).refine((name) => name === EVERY_NAMESPACE || DNS_LABEL.test(name), NAMESPACE),
        'a list of namespaces, such as [prod]',
      )
      .min(1, 'at least one namespace'),
    approvers: approversSchema,
  },
  'a map with namespaces and approvers',
);

/** The field `approvals` of the worker's configuration. */
export interface ApprovalsConfig {
  publicKeyFiles: string[];
  /** What those files hold, in PEM. Whoever reads the configuration fills this in. */
  publicKeys: string[];
  policies: Policy[];
}

export const approvalsSchema = z
  .strictObject(
    {
      publicKeyFiles: z
        .array(z.string(FILE).min(1, FILE), "a list of files with consoles' public keys, such as [console.pub]")
        .min(1, 'at least one file'),
      policies: z.array(policySchema, 'a list of policies').optional(),
    },
    'a map with publicKeyFiles',
  )
  .transform(
    ({ publicKeyFiles, policies = [] }): ApprovalsConfig => ({
      publicKeyFiles,
      publicKeys: [],
      policies: policies.map(({ namespaces, approvers }) => ({ namespaces, approvers: readApprovers(approvers) })),
    }),
  );

/** A gate with `approvers` could never open on a worker that has no key. */
export function checkVerifiable(gates: { approval?: string; approvers?: unknown }[], config?: ApprovalsConfig): void {
  const guarded = gates.find(({ approvers }) => approvers);
  if (!guarded || config?.publicKeys.length) return;
  throw invalidInput(
    `Gate ${guarded.approval ?? ''} has approvers, and the worker has no key to verify an approval with.`,
    "Give the console's public key in approvals.publicKeyFiles of the worker's configuration, or leave approvers out. No console reaches --embedded.",
  );
}
