import { z } from 'zod';
import { duration, hookSchema, integer, matching, podCount, reading, text, wholeNumber } from './schema-parts.js';
import { DNS_LABEL } from './target.js';

export const nameSchema = matching(
  /^\w[\w.-]{0,62}$/,
  'a name of letters, digits, "-", "_" and ".", up to 63 characters',
);
const times = (least: number) => wholeNumber(least, 10_000);
const limit = z.number('a number');
const httpStatus = reading('an HTTP status, such as 200', (value) => integer(value, 100, 599));
const prometheusSchema = z.strictObject(
  { server: nameSchema, query: text(10_000), min: limit.optional(), max: limit.optional() },
  'a map with server, query, and min or max',
);

export const checkSchema = z.strictObject(
  {
    name: nameSchema,
    interval: duration(100).optional(),
    count: times(1).optional(),
    failureLimit: times(0).optional(),
    inconclusiveLimit: times(0).optional(),
    prometheus: prometheusSchema.optional(),
    http: z.strictObject({ url: text(2000), status: httpStatus.optional() }, 'a map with a url').optional(),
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

const service = matching(DNS_LABEL, "a Service's name");

export const blueGreenSchema = z.strictObject(
  { activeService: service, previewService: service.optional(), keepOld: duration(0).optional() },
  'a map with an activeService',
);

export type Check = z.output<typeof checkSchema>;
export type InputStep = z.output<typeof stepSchema>;
export type BlueGreen = z.output<typeof blueGreenSchema>;
