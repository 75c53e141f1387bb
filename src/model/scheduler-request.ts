import { z } from 'zod';
import { digest } from './digest.js';
import { invalidInput } from './findings.js';
import { inputSchema } from './input-schema.js';
import { omit } from './json.js';
import { parseInput } from './parse.js';
import { oneOf, reading } from './schema-parts.js';
import { formatTarget, parseTarget, type Target } from './target.js';

/** As a number, 1.20 and 1.30 have already lost their zero. */
const version = reading('a Kubernetes version in quotes, such as "1.23"', (value) =>
  /^v?1\.\d{2,3}(\.\d+\S*)?$/.test(String(value)) ? String(value) : undefined,
);
const weight = reading('a whole weight, or 0 for a plugin that must not score', (value) =>
  /^\d{1,9}$/.test(String(value)) ? Number(value) : undefined,
);

export const schedulerInputSchema = z
  .strictObject(
    {
      ...inputSchema.pick({ target: true, namespace: true, image: true }).shape,
      ...inputSchema.pick({ progressDeadline: true, verifyFor: true, onFailure: true, onConflict: true }).shape,
      ...inputSchema.pick({ dryRun: true, force: true, reason: true, actor: true, labels: true }).shape,
      selector: z
        .string('a label selector')
        .regex(/^\S.{0,1000}$/, 'a label selector, such as component=kube-scheduler'),
      from: version,
      to: version,
      weights: oneOf('adopt', 'keep'),
      expect: z
        .record(z.string(), weight, 'a map from plugin to weight, such as {"TaintToleration": 3}')
        .refine((weights) => Object.keys(weights).length > 0, 'at least one weight'),
    },
    'one JSON object, such as {"target": "deployment/my-scheduler", "to": "1.23", "image": "..."}',
  )
  .partial();

/** The input of `schedulerUpgrade`, checked and in canonical form. */
export interface SchedulerRequest extends Omit<z.output<typeof schedulerInputSchema>, 'target'> {
  target?: Target;
  namespace: string;
  digest: string;
}

const ONLY_FOR_A_CHANGE = ['from', 'weights', 'verifyFor', 'onFailure', 'onConflict', 'dryRun', 'force'] as const;

export function onlyVerifies({ to, image }: Pick<SchedulerRequest, 'to' | 'image'>): boolean {
  return to === undefined && image === undefined;
}

export function parseSchedulerRequest(raw: unknown): SchedulerRequest {
  const given = Object.entries(parseInput(schedulerInputSchema, raw)).filter(([, value]) => value !== false);
  const input = Object.fromEntries(given) as z.output<typeof schedulerInputSchema>;
  if ((input.target === undefined) === (input.selector === undefined))
    throw invalidInput('Give either target or selector.', "Name the scheduler's Deployment, or its pods' labels.");
  const target = input.target === undefined ? undefined : parseTarget(input.target);

  if (onlyVerifies(input)) {
    if (!input.expect) throw invalidInput('The input asks for nothing.', 'Give to and image, or expect.');
    const idle = ONLY_FOR_A_CHANGE.find((field) => input[field] !== undefined);
    if (idle)
      throw invalidInput(`${idle} has no meaning with expect alone, which changes nothing.`, `Leave ${idle} out.`);
  } else if (target && target.kind !== 'Deployment') {
    throw invalidInput(
      `target: only a scheduler that runs as a Deployment can be upgraded, and this is ${formatTarget(target)}.`,
      'Convert its file with rollward scheduler convert, and verify it with expect alone.',
    );
  }
  const request = { ...input, target, namespace: input.namespace ?? 'default' };
  const meaning = { ...omit(request, 'actor', 'reason', 'labels', 'onConflict'), weights: input.weights ?? 'adopt' };
  return { ...request, digest: digest(meaning) };
}
