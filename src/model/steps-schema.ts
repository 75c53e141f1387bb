import { z } from 'zod';
import { duration, hookSchema, integer, podCount, reading, text } from './schema-parts.js';
import { DNS_LABEL } from './target.js';

const NAME = 'a name of letters, digits, "-", "_" and ".", up to 63 characters';
export const nameSchema = z.string(NAME).regex(/^\w[\w.-]{0,62}$/, NAME);
const times = (least: number): z.ZodType<number, number | string> =>
  reading(`a whole number from ${least} to 10000`, (value) => integer(value, least, 10_000));
const limit = z.number('a number');

export const checkSchema = z.strictObject(
  {
    name: nameSchema,
    interval: duration(100).optional(),
    count: times(1).optional(),
    failureLimit: times(0).optional(),
    inconclusiveLimit: times(0).optional(),
    prometheus: z
      .strictObject(
        { server: nameSchema, query: text(10_000), min: limit.optional(), max: limit.optional() },
        'a map with server, query, and min or max',
      )
      .optional(),
    http: z
      .strictObject(
        {
          url: text(2000),
          status: reading('an HTTP status, such as 200', (value) => integer(value, 100, 599)).optional(),
        },
        'a map with a url',
      )
      .optional(),
    job: hookSchema.omit({ onFailure: true }).optional(),
  },
  'a map with a name, and one of prometheus, http and job',
);

export const checksSchema = z.array(checkSchema, 'a list of checks').max(20, 'at most 20 checks');

const stepSchema = z
  .strictObject(
    {
      replicas: podCount,
      percent: reading('a whole percentage from 0 to 100', (value) => integer(String(value).replace(/%$/, ''), 0, 100)),
      wait: duration(0),
      check: checkSchema,
      approval: nameSchema,
      deadline: duration(1),
    },
    'a map with one of replicas, percent, wait, check and approval',
  )
  .partial();

export const stepsSchema = z.array(stepSchema, 'a list of steps').max(100, 'at most 100 steps');

const SERVICE = "a Service's name";
const service = z.string(SERVICE).regex(DNS_LABEL, SERVICE);

export const blueGreenSchema = z.strictObject(
  { activeService: service, previewService: service.optional(), keepOld: duration(0).optional() },
  'a map with an activeService',
);

export type Check = z.output<typeof checkSchema>;
export type InputStep = z.output<typeof stepSchema>;
export type BlueGreen = z.output<typeof blueGreenSchema>;
