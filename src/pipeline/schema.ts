import { IANAZone } from 'luxon';
import { z } from 'zod';
import { approversSchema } from '../model/approvals-schema.js';
import { inputSchema } from '../model/input-schema.js';
import { duration, flag, matching, oneOf, reading, wholeNumber } from '../model/schema-parts.js';
import { nameSchema } from '../model/steps-schema.js';
import { DNS_LABEL } from '../model/target.js';
import { DAYS } from './window.js';

export const MOST_CHILDREN = 1000;

const DAY_NAMES: readonly string[] = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const day = reading(`a day: ${DAYS.join(', ')}`, (value) =>
  DAYS.find((short, index) => [short.toLowerCase(), DAY_NAMES[index]].includes(String(value).toLowerCase())),
);

/** A number is refused: a YAML 1.1 reader on the way has made 960 of 16:00, and 9 could be meant as an hour. */
const timeOfDay = (pattern: RegExp): z.ZodType<string, number | string> =>
  reading('a time of day in quotes, such as "09:00"', (value) =>
    pattern.test(String(value)) ? String(value).padStart(5, '0') : undefined,
  );

const windowSchema = z.strictObject(
  {
    days: z.array(day, 'a list of days, such as [Mon, Tue]').optional(),
    from: timeOfDay(/^([01]?\d|2[0-3]):[0-5]\d$/),
    to: timeOfDay(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/),
    timeZone: reading('a known time zone, such as Europe/Berlin or UTC', (value) =>
      typeof value === 'string' && IANAZone.isValidZone(value) ? value : undefined,
    ).optional(),
  },
  'a map with from, to and timeZone',
);

const clusterName = matching(DNS_LABEL, 'a cluster name of lower-case letters, digits and "-"');
const fields = z.looseObject({}, 'a map of fields');

const placementSchema = z.strictObject(
  { name: clusterName, wave: wholeNumber(0, MOST_CHILDREN).optional(), with: fields.optional() },
  'a cluster name, or a map with name, wave and with',
);

const stageSchema = z.strictObject(
  {
    name: nameSchema,
    needs: z.array(z.string("a stage's name"), 'a list of stages, such as [config]').optional(),
    needsIfExists: z.array(z.string("a stage's name"), 'a list of stages, such as [migrate]').optional(),
    restartOnConfig: flag.optional(),
    clusters: z.array(placementSchema, 'a list of clusters').min(1, 'at least one cluster').optional(),
    soak: duration(0).optional(),
    approval: nameSchema.optional(),
    approvers: approversSchema.optional(),
    window: windowSchema.optional(),
    irreversible: flag.optional(),
    rollout: fields.optional(),
    schedulerUpgrade: fields.optional(),
    apply: fields.optional(),
    release: fields.optional(),
  },
  'a map with a name, and one of rollout, schedulerUpgrade, apply and release',
);

/** A cluster that is given by its name alone has been made a map before this reads it. */
export const pipelineSchema = z.strictObject(
  {
    name: nameSchema.optional(),
    // A run that continues another joins each running child again, and that must leave room in its history.
    concurrency: wholeNumber(1, 100).optional(),
    onFailure: oneOf('hold', 'rollback').optional(),
    ...inputSchema.pick({ onConflict: true, force: true, verifyFor: true }).shape,
    ...inputSchema.pick({ namespace: true, dryRun: true, actor: true, reason: true, labels: true }).shape,
    stages: z.array(stageSchema, 'a list of stages').min(1, 'at least one stage'),
  },
  'one JSON object, with a name and stages',
);

export type StageInput = z.output<typeof stageSchema>;
