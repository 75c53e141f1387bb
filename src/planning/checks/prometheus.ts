import { z } from 'zod';
import { invalidInput } from '../../model/findings.js';
import { nearMatch } from '../../model/wording.js';
import type { PrometheusServer, WorkerConfig } from '../../model/worker-config.js';
import { conclusive, inconclusive, type Reading } from './reading.js';

/** None of these quotes the server's text, which must not reach a history. */
export type Answer =
  | { kind: 'value'; value: number }
  /** The query ran, and gave something other than one number. */
  | { kind: 'unusable'; why: string; isEmpty?: true }
  | { kind: 'rejected'; why: string }
  | { kind: 'unavailable'; why: string };

const point = z.tuple([z.number(), z.string()]);
const success = z.object({
  status: z.literal('success'),
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.literal('scalar'), result: point }),
    z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: point.optional() })) }),
    z.object({ resultType: z.enum(['matrix', 'string']) }),
  ]),
  isPartial: z.boolean().optional(),
  warnings: z.array(z.string()).nullish(),
});
const badQuery = z.object({ errorType: z.literal('bad_data'), error: z.string() });

export function serverNamed(name: string, { prometheus = {} }: WorkerConfig): PrometheusServer {
  const server = Object.hasOwn(prometheus, name) ? prometheus[name] : undefined;
  if (server) return server;
  const names = Object.keys(prometheus);
  const meant = nearMatch(name, names);
  const known =
    names.length > 0 ? `It has ${names.join(', ')}.` : 'Name it in the file that --config gives the worker.';
  throw invalidInput(
    `The worker's configuration has no Prometheus server ${name}.`,
    meant ? `Did you mean ${meant}?` : known,
  );
}

export function readAnswer(status: number, body: string): Answer {
  const json = parseJson(body);
  const fault = status === 400 ? badQuery.safeParse(json).data?.error : undefined;
  if (fault !== undefined) {
    const [, line, column = ''] = /\b(\d{1,5}):(\d{1,7}): parse error/.exec(fault) ?? [];
    return { kind: 'rejected', why: `cannot parse the query${line ? `, at line ${line}, column ${column}` : ''}` };
  }
  if (status !== 200) return { kind: 'unavailable', why: `answered with status ${status}${hintFor(status)}` };
  const { data, isPartial, warnings } = success.safeParse(json).data ?? {};
  if (!data) return { kind: 'unavailable', why: 'did not answer as a Prometheus server does' };
  // Thanos, and Prometheus with a remote read, give a warning for each store that failed. PromQL's are about the query.
  if (isPartial || warnings?.some((warning) => !/^PromQL (info|warning):/.test(warning)))
    return { kind: 'unavailable', why: 'could read only a part of its data' };
  if (data.resultType === 'scalar') return numberIn(data.result);
  if (data.resultType !== 'vector')
    return unusable(`${data.resultType === 'matrix' ? 'a range' : 'text'}, where one number is needed`);
  const [series, ...others] = data.result;
  if (!series) return { kind: 'unusable', why: 'gave no data', isEmpty: true };
  if (others.length > 0) return unusable(`${data.result.length} series, where one is needed: aggregate them`);
  return series.value ? numberIn(series.value) : unusable('a histogram, where one number is needed');
}

function hintFor(status: number): string {
  if (status === 401 || status === 403) return ": check the worker's credentials for it";
  if (status === 422) return ': it could not evaluate the query';
  return status >= 300 && status < 400 ? ', a redirect, which is not followed: correct its url' : '';
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const unusable = (what: string): Answer => ({ kind: 'unusable', why: `gave ${what}` });

function numberIn([, text]: [number, string]): Answer {
  const value = text.trim() === '' ? Number.NaN : Number(text);
  if (Number.isFinite(value)) return { kind: 'value', value };
  return unusable(`${/^[-+]?Inf$/.test(text) ? text : 'NaN'}, as a division by zero does`);
}

export function judgeAnswer(
  answer: Answer,
  { server, min, max }: { server: string; min?: number; max?: number },
): Reading {
  if (answer.kind !== 'value') return inconclusive(`Prometheus server ${server} ${answer.why}.`);
  const { value } = answer;
  const gave = `The query gave ${value}`;
  if (min !== undefined && value < min) return conclusive(false, value, `${gave}, below the min of ${min}.`);
  if (max !== undefined && value > max) return conclusive(false, value, `${gave}, above the max of ${max}.`);
  const limits = [min === undefined ? [] : `at least ${min}`, max === undefined ? [] : `at most ${max}`].flat();
  return conclusive(true, value, `${gave}, which is ${limits.join(' and ')}.`);
}
