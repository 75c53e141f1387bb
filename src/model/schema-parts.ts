import { z } from 'zod';
import { LONGEST_DURATION_MS, parseDuration } from './duration.js';

/** Each schema's error text says what is expected; `parse.ts` adds the field and the value that was given. */
export function reading<T>(
  expected: string,
  read: (value: string | number) => T | undefined,
): z.ZodType<T, string | number> {
  return z.union([z.string(), z.number()], expected).transform((value, context): T => {
    const result = read(value);
    if (result !== undefined) return result;
    context.issues.push({ code: 'custom', message: expected, input: value });
    return z.NEVER;
  });
}

export function integer(value: string | number, least: number, most: number): number | undefined {
  const number = /^[-+]?\d+$/.test(String(value)) ? Number(value) : Number.NaN;
  return number >= least && number <= most ? number : undefined;
}

export function wholeNumber(least: number, most: number): z.ZodType<number, number | string> {
  return reading(`a whole number from ${least} to ${most}`, (value) => integer(value, least, most));
}

const MOST_PODS = 1_000_000;
export const podCount = reading('a whole number of pods, such as 3', (value) => integer(value, 0, MOST_PODS));

export function amount(mostPercent: number, expected: string): z.ZodType<number | string, number | string> {
  return reading(expected, (value): number | string | undefined => {
    if (!String(value).endsWith('%')) return integer(value, 0, MOST_PODS);
    const percent = integer(String(value).slice(0, -1), 0, mostPercent);
    return percent === undefined ? undefined : `${percent}%`;
  });
}

export function duration(leastMs: number): z.ZodType<number, number | string> {
  const expected = `a duration${leastMs > 0 ? ' above 0' : ''} such as 500ms, 30s, 1h30m or 2d, up to 365d`;
  return reading(expected, (value) => {
    const milliseconds = parseDuration(value) ?? -1;
    return milliseconds >= leastMs && milliseconds <= LONGEST_DURATION_MS ? milliseconds : undefined;
  });
}

export const oneOf = <const T extends readonly string[]>(...values: T): z.ZodType<T[number], T[number]> =>
  z.enum(values, `one of ${values.join(', ')}`);
export const text = (most: number): z.ZodString => z.string('text').max(most, `text of at most ${most} characters`);
export const matching = (pattern: RegExp, expected: string): z.ZodString => z.string(expected).regex(pattern, expected);
export const flag = z.boolean('true or false');

const marks = z.record(z.string(), z.string('text; put true or a number in quotes'), 'a map from names to text');
const variable = z.looseObject({ name: z.string('a name') }, 'a map with a name');
const COMMAND = 'a list of words, such as [./migrate, --all]';
export const hookSchema = z.strictObject(
  {
    command: z.array(z.string('text; put a number in quotes'), COMMAND).min(1, COMMAND),
    container: z.string("a container's name").optional(),
    onFailure: oneOf('abort', 'ignore', 'retry').optional(),
    env: z.array(variable, 'a list, as in a container').optional(),
    volumes: z.array(z.string("a volume's name"), 'a list of names').optional(),
    labels: marks.optional(),
    annotations: marks.optional(),
    timeout: duration(1).optional(),
  },
  'a map with a command',
);
