import { z } from 'zod';
import { formatPath, type JsonObject, type Path } from '../../../model/json.js';
import type { Draft } from '../draft.js';
import { limitsOf } from './condition.js';
import { lose, loseAllBut, objectionTo, read } from './parts.js';

/** An argument is `undefined` if only Argo could work it out. */
export type Arguments = Map<string, string | undefined>;

export interface Metric {
  check: JsonObject & { name: string };
  initialDelay?: string;
}

/** Thrown for what keeps a whole metric from being converted. */
class NoEquivalent extends Error {
  readonly remedy: string;

  constructor(why: string, remedy: string) {
    super(why);
    this.remedy = remedy;
  }
}

type Field = (...path: string[]) => string | undefined;

const scalar = z.union([z.string(), z.number()], 'text or a number').optional();
const CONVERTED = ['name', 'provider', 'interval', 'count', 'failureLimit', 'successCondition', 'failureCondition'];
const IN_CONFIG = "A server's credentials, CA and timeout belong in the worker's configuration.";

/** One metric of an AnalysisTemplate as a check, or a warning that says why there is none. */
export function convertMetric(template: Draft, at: Path, args: Arguments, inBackground: boolean): Metric | undefined {
  const field: Field = (...path) => {
    const value = read(template, [...at, ...path], scalar);
    return value === undefined ? undefined : withArguments(String(value), args);
  };
  const saidBefore = template.findings.length;
  try {
    const [interval, count, failureLimit] = [field('interval'), field('count'), field('failureLimit')];
    const check = {
      name: (field('name') ?? 'metric').replace(/^\W|[^\w.-]/g, '_').slice(0, 55),
      interval,
      // With no interval, Argo measures once.
      count: count !== undefined && count !== '0' ? Number(count) : inBackground && !interval ? 1 : undefined,
      failureLimit: failureLimit === undefined ? undefined : Number(failureLimit),
      ...convertProvider(template, at, field),
    };
    const objection = objectionTo({ target: 'deployment/any', checks: [check] });
    if (objection) throw new NoEquivalent('Rollward would refuse it', objection);
    loseAllBut(template, at, [...CONVERTED, ...(inBackground ? [] : ['initialDelay'])]);
    return { check, initialDelay: field('initialDelay') };
  } catch (thrown) {
    if (!(thrown instanceof NoEquivalent)) throw thrown;
    // The whole metric is left out, so the findings about its parts no longer hold.
    template.findings.splice(saidBefore);
    template.warn('NotConverted', at, `is left out, because ${thrown.message}`, thrown.remedy);
    return undefined;
  }
}

function withArguments(text: string, args: Arguments): string {
  return text.replace(/\{\{\s*(.*?)\s*\}\}/g, (whole, name: string) => {
    const value = name.startsWith('args.') ? args.get(name.slice('args.'.length)) : undefined;
    if (value !== undefined) return value;
    const remedy = 'Give the argument a value, or write the check yourself: pod=~"{{pods}}" selects the new pods.';
    throw new NoEquivalent(`the files give ${whole} no value`, remedy);
  });
}

function convertProvider(template: Draft, at: Path, field: Field): JsonObject {
  const [provider = 'none'] = template.keys([...at, 'provider']);
  if (provider === 'prometheus') return { prometheus: convertPrometheus(template, at, field) };
  if (provider === 'web') return { http: convertWeb(template, at, field) };
  throw new NoEquivalent(
    `its provider, ${provider}, has no equivalent`,
    "A job check can run a command of yours, in a pod of the new version's image.",
  );
}

function convertPrometheus(template: Draft, at: Path, field: Field): JsonObject {
  const [success, failure] = [field('successCondition'), field('failureCondition')];
  const limits = success === undefined ? limitsOf(failure ?? '', 'failure') : limitsOf(success, 'success');
  if (!limits) throw new NoEquivalent('its condition is not a min or a max', 'Write the check with min or max.');
  const provider = [...at, 'provider', 'prometheus'];
  if (template.get([...provider, 'rangeQuery']))
    throw new NoEquivalent('it is a range query', 'Reduce the range in the query, as max_over_time does.');
  const query = field('provider', 'prometheus', 'query')?.trim();
  const address = urlOf(field('provider', 'prometheus', 'address'));
  const server =
    address?.host
      .replace(/[^\w.-]+/g, '-')
      .replace(/^\W+/, '')
      .slice(0, 63) ?? 'main';

  const url = address ? `${address.origin}${address.pathname.replace(/\/$/, '')}` : 'URL';
  const setting = `Put this in the worker's configuration: prometheus: {${server}: {url: "${url}"}}`;
  template.warn('Converted', [...provider, 'address'], `becomes the server name ${server}`, setting);
  if (success !== undefined && failure !== undefined)
    lose(template, [...at, 'failureCondition'], 'Every value that does not meet successCondition now fails.');
  loseAllBut(template, provider, ['address', 'query'], IN_CONFIG);
  return { server, query, min: limits.min, max: limits.max };
}

function convertWeb(template: Draft, at: Path, field: Field): JsonObject {
  const provider = [...at, 'provider', 'web'];
  const judgesBody = (field('successCondition') ?? field('failureCondition')) !== undefined;
  const sendsMore = ['headers', 'body', 'jsonBody', 'authentication'].some((key) => template.get([...provider, key]));
  if (judgesBody || sendsMore || (field('provider', 'web', 'method') ?? 'GET') !== 'GET')
    throw new NoEquivalent('an http check sends a plain GET and judges only the status', 'Use a job check.');
  const url = field('provider', 'web', 'url');
  const host = urlOf(url?.replaceAll('{{namespace}}', 'NAMESPACE'))?.host ?? 'its host';
  template.note(`${formatPath(provider)} becomes an http check, so the worker's http.allowedHosts needs ${host}`);
  loseAllBut(template, provider, ['url', 'method'], IN_CONFIG);
  return { url };
}

function urlOf(text = ''): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}
