import { z } from 'zod';
import { amount, duration, flag, hookSchema, integer, oneOf, podCount, reading, text } from './schema-parts.js';
import { blueGreenSchema, checksSchema, stepsSchema, trafficSchema } from './steps-schema.js';
import { DNS_LABEL } from './target.js';

const IMAGE = 'an image name without spaces, such as web:v2';
const image = z.string(IMAGE).regex(/^\S{1,1024}$/, IMAGE);
const NAMESPACE = 'a namespace name of lower-case letters, digits and "-"';
const namespace = z.string(NAMESPACE).regex(DNS_LABEL, NAMESPACE);
const manifest = z.looseObject(
  {
    apiVersion: z.string('an API version, such as apps/v1'),
    kind: z.string('a kind, such as Deployment'),
    metadata: z.looseObject({ name: z.string('a name'), namespace: namespace.nullish() }, 'a map with a name'),
    spec: z.looseObject({}, 'a map'),
  },
  'one Kubernetes object',
);

export const inputSchema = z
  .strictObject(
    {
      target: z.string('kind/name, such as deployment/web'),
      namespace,
      image,
      images: z
        .record(z.string(), image, 'a map from container name to image')
        .refine((images) => Object.keys(images).length > 0, 'at least one container'),
      manifest,
      restart: flag,
      toRevision: reading('a revision number, or 0 for the one before the latest', (value) =>
        integer(value, 0, 2 ** 31),
      ),
      newController: z.string('a name or kind/name'),
      replicas: podCount,
      strategy: oneOf('rolling', 'recreate', 'blue-green'),
      maxSurge: amount(10_000, 'a count or a whole percentage, such as 1 or 25%'),
      maxUnavailable: amount(100, 'a count or a whole percentage up to 100%, such as 1 or 25%'),
      updatePercent: reading(
        'a whole number from 1 to 100 to scale up first, or from -1 to -100 to scale down first',
        (value) => integer(value, -100, 100) || undefined,
      ),
      minimumReplicas: podCount,
      leaveOld: flag,
      rollDelay: duration(0),
      drain: duration(0),
      settle: duration(0),
      verifyFor: duration(0),
      progressDeadline: duration(1),
      onFailure: oneOf('rollback', 'hold'),
      onConflict: oneOf('refuse', 'wait', 'replace'),
      steps: stepsSchema,
      checks: checksSchema,
      blueGreen: blueGreenSchema,
      traffic: trafficSchema,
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
