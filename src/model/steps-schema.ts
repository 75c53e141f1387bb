import { z } from 'zod';
import { approversSchema } from './approvals-schema.js';
import { duration, hookSchema, integer, matching, podCount, reading, text, wholeNumber } from './schema-parts.js';
import { STEP_KINDS } from './steps.js';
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

const ALPHA = 'a probability above 0 and up to 0.5, such as 0.01';
const compareSchema = z.strictObject(
  {
    server: nameSchema,
    events: text(10_000),
    total: text(10_000),
    alpha: z.number(ALPHA).min(1e-12, ALPHA).max(0.5, ALPHA).optional(),
    minRequests: wholeNumber(1, 1e12).optional(),
  },
  'a map with server, events and total',
);

export const checkSchema = z.strictObject(
  {
    name: nameSchema,
    interval: duration(100).optional(),
    count: times(1).optional(),
    failureLimit: times(0).optional(),
    inconclusiveLimit: times(0).optional(),
    prometheus: prometheusSchema.optional(),
    compare: compareSchema.optional(),
    http: z.strictObject({ url: text(2000), status: httpStatus.optional() }, 'a map with a url').optional(),
    job: hookSchema.omit({ onFailure: true }).optional(),
  },
  'a map with a name, and one of prometheus, compare, http and job',
);

export const checksSchema = z.array(checkSchema, 'a list of checks').max(20, 'at most 20 checks');

const percentage = reading('a whole percentage from 0 to 100', (value) =>
  integer(String(value).replace(/%$/, ''), 0, 100),
);
const headerSchema = z.strictObject(
  {
    name: matching(/^[\w!#$%&'*+.^`|~-]{1,256}$/, "a header's name, such as x-canary"),
    value: matching(/^[!-~]([ -~]{0,1022}[!-~])?$/, 'ASCII text; put true or a number in quotes'),
  },
  'a map with a name and a value',
);

const stepSchema = z
  .strictObject(
    {
      replicas: podCount,
      percent: percentage,
      weight: percentage,
      header: headerSchema,
      wait: duration(0),
      check: checkSchema,
      approval: nameSchema,
      deadline: duration(1),
      approvers: approversSchema,
    },
    `a map with one of ${STEP_KINDS.slice(0, -1).join(', ')} and ${STEP_KINDS.slice(-1).join()}`,
  )
  .partial();

export const stepsSchema = z.array(stepSchema, 'a list of steps').max(100, 'at most 100 steps');

const service = matching(DNS_LABEL, "a Service's name");

export const blueGreenSchema = z.strictObject(
  {
    activeService: service,
    previewService: service.optional(),
    keepOld: duration(0).optional(),
    propagation: duration(0).optional(),
  },
  'a map with an activeService',
);

const route = matching(/^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/, "a route's name");

export const trafficSchema = z
  .strictObject(
    { httpRoute: route, grpcRoute: route, service, propagation: duration(0) },
    'a map with an httpRoute or a grpcRoute',
  )
  .partial();

export type Traffic = z.output<typeof trafficSchema>;
export type Compare = z.output<typeof compareSchema>;
export type Check = z.output<typeof checkSchema>;
export type InputStep = z.output<typeof stepSchema>;
export type BlueGreen = z.output<typeof blueGreenSchema>;
