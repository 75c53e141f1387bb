import { z } from 'zod';
import { LONGEST_DURATION_MS, parseDuration } from './duration.js';
import { DNS_LABEL } from './target.js';

/** Each schema's error text says what is expected; `parse.ts` adds the field and the value that was given. */
export function reading<T>(expected: string, read: (value: string | number) => T | undefined): z.ZodType<T> {
  return z.union([z.string(), z.number()], expected).transform((value, context): T => {
    const result = read(value);
    if (result !== undefined) return result;
    context.issues.push({ code: 'custom', message: expected, input: value });
    return z.NEVER;
  });
}

function integer(value: string | number, least: number, most: number): number | undefined {
  const number = /^[-+]?\d+$/.test(String(value)) ? Number(value) : Number.NaN;
  return number >= least && number <= most ? number : undefined;
}

const MOST_PODS = 1_000_000;
const podCount = reading('a whole number of pods, such as 3', (value) => integer(value, 0, MOST_PODS));

function amount(mostPercent: number, expected: string) {
  return reading(expected, (value): number | string | undefined => {
    if (!String(value).endsWith('%')) return integer(value, 0, MOST_PODS);
    const percent = integer(String(value).slice(0, -1), 0, mostPercent);
    return percent === undefined ? undefined : `${percent}%`;
  });
}

function duration(leastMs: number) {
  const expected = `a duration${leastMs > 0 ? ' above 0' : ''} such as 500ms, 30s, 1h30m or 2d, up to 365d`;
  return reading(expected, (value) => {
    const milliseconds = parseDuration(value) ?? -1;
    return milliseconds >= leastMs && milliseconds <= LONGEST_DURATION_MS ? milliseconds : undefined;
  });
}

export const oneOf = <const T extends readonly string[]>(...values: T): z.ZodType<T[number]> =>
  z.enum(values, `one of ${values.join(', ')}`);
const text = (most: number) => z.string('text').max(most, `text of at most ${most} characters`);
const flag = z.boolean('true or false');
const IMAGE = 'an image name without spaces, such as web:v2';
const image = z.string(IMAGE).regex(/^\S{1,1024}$/, IMAGE);
const NAMESPACE = 'a namespace name of lower-case letters, digits and "-"';

const COMMAND = 'a list of words, such as [./migrate, --all]';
const hookSchema = z.strictObject(
  {
    command: z.array(z.string('text; put a number in quotes'), COMMAND).min(1, COMMAND),
    container: z.string("a container's name").optional(),
    onFailure: oneOf('abort', 'ignore', 'retry').optional(),
    env: z
      .array(z.looseObject({ name: z.string('a name') }, 'a map with a name'), 'a list, as in a container')
      .optional(),
    volumes: z.array(z.string("a volume's name"), 'a list of names').optional(),
    timeout: duration(1).optional(),
  },
  'a map with a command',
);

export const inputSchema = z
  .strictObject(
    {
      target: z.string('kind/name, such as deployment/web'),
      namespace: z.string(NAMESPACE).regex(DNS_LABEL, NAMESPACE),
      image,
      images: z
        .record(z.string(), image, 'a map from container name to image')
        .refine((images) => Object.keys(images).length > 0, 'at least one container'),
      manifest: z.looseObject(
        {
          apiVersion: z.string('an API version, such as apps/v1'),
          kind: z.string('a kind, such as Deployment'),
          metadata: z.looseObject(
            {
              name: z.string('a name'),
              namespace: z.string(NAMESPACE).regex(DNS_LABEL, NAMESPACE).nullish(),
            },
            'a map with a name',
          ),
          spec: z.looseObject({}, 'a map'),
        },
        'one Kubernetes object',
      ),
      restart: flag,
      toRevision: reading('a revision number, or 0 for the one before the latest', (value) =>
        integer(value, 0, 2 ** 31),
      ),
      newController: z.string('a name or kind/name'),
      replicas: podCount,
      strategy: oneOf('rolling', 'recreate'),
      maxSurge: amount(10_000, 'a count or a whole percentage, such as 1 or 25%'),
      maxUnavailable: amount(100, 'a count or a whole percentage up to 100%, such as 1 or 25%'),
      updatePercent: reading(
        'a whole number from 1 to 100 to scale up first, or from -1 to -100 to scale down first',
        (value) => {
          const percent = integer(value, -100, 100);
          return percent === 0 ? undefined : percent;
        },
      ),
      minimumReplicas: podCount,
      leaveOld: flag,
      rollDelay: duration(0),
      settle: duration(0),
      progressDeadline: duration(1),
      onFailure: oneOf('rollback', 'hold'),
      onConflict: oneOf('refuse', 'wait', 'replace'),
      hooks: z
        .strictObject({ pre: hookSchema, mid: hookSchema, post: hookSchema }, 'a map with pre, mid or post')
        .partial(),
      dryRun: flag,
      force: flag,
      reason: text(1000),
      actor: text(200),
      labels: z
        .record(z.string().max(200), text(200), 'a map from short names to text')
        .refine((labels) => Object.keys(labels).length <= 50, 'at most 50 labels'),
    },
    'one JSON object, such as {"target": "deployment/web", "image": "web:v2"}',
  )
  .partial();

/** A valid input, with durations in milliseconds. */
export type Input = z.output<typeof inputSchema>;
