import { z } from 'zod';
import { approvalsSchema } from './approvals-schema.js';
import { invalidInput } from './findings.js';
import { parseInput } from './parse.js';
import { duration, matching, reading } from './schema-parts.js';

const FILE = "a file's path";
const file = z.string(FILE).min(1, FILE);
const headerValue = matching(/^[ -~]+$/, 'one line of ASCII text; put a number in quotes');

function baseUrl(example: string): z.ZodString {
  const wanted = `an http or https URL with no user, password or query, such as ${example}`;
  return z.string(wanted).refine((text) => /^https?:\/\/[^@?#\s]+$/i.test(text) && URL.canParse(text), wanted);
}
const consoleUrl = baseUrl('https://rollward.example.com');

const password = z.string('text; put a number in quotes');
const basicAuthSchema = z.strictObject(
  { username: z.string('text'), password: password.optional(), passwordFile: file.optional() },
  'a map with username, and password or passwordFile',
);

const serverSchema = z.strictObject(
  {
    url: baseUrl('http://prometheus:9090'),
    bearerToken: headerValue.optional(),
    bearerTokenFile: file.optional(),
    basicAuth: basicAuthSchema.optional(),
    headers: z.record(z.string().regex(/^[\w-]+$/), headerValue, 'a map of header names to values').optional(),
    caFile: file.optional(),
    timeout: duration(1).optional(),
  },
  'a map with a url',
);

export interface HostRule {
  /** As a URL spells it. With a leading dot, every name that ends so. */
  host: string;
  port?: number;
}

function readHostRule(text: string): HostRule | undefined {
  const [, wildcard, name, port] = /^(\*\.)?([\w.-]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(text) ?? [];
  if (name === undefined || !URL.canParse(`http://${wildcard ? 'any.' : ''}${name}:${port ?? ''}`)) return undefined;
  const host = `${wildcard ? '.' : ''}${new URL(`http://${name}`).hostname}`;
  return port === undefined ? { host } : { host, port: Number(port) };
}

const hostRule = reading('a host, HOST:PORT or *.DOMAIN, with no scheme or path', (value) =>
  typeof value === 'string' ? readHostRule(value) : undefined,
);

const httpSchema = z.strictObject(
  { allowedHosts: z.array(hostRule, 'a list of hosts'), caFile: file.optional(), timeout: duration(1).optional() },
  'a map with allowedHosts',
);

const configSchema = z.strictObject(
  {
    version: z.literal(1, 'version: 1'),
    prometheus: z.record(z.string(), serverSchema, 'a map of servers by name').optional(),
    approvals: approvalsSchema.optional(),
    http: httpSchema.optional(),
    consoleUrl: consoleUrl.optional(),
  },
  'a map with version: 1',
);

/** What only the worker's operator decides. It holds credentials, so no part of it may reach a workflow. */
export type WorkerConfig = z.output<typeof configSchema>;
export type PrometheusServer = z.output<typeof serverSchema>;

/** For a worker that was given no configuration: checks may reach no Prometheus server and no host. */
export const NO_CONFIG: WorkerConfig = { version: 1 };

export function parseWorkerConfig(raw: unknown): WorkerConfig {
  const config = parseInput(configSchema, raw);
  for (const [name, server] of Object.entries(config.prometheus ?? {})) checkCredentials(`prometheus.${name}`, server);
  return config;
}

function checkCredentials(at: string, server: PrometheusServer): void {
  const { basicAuth, headers = {} } = server;
  const given = [
    ...(['bearerToken', 'bearerTokenFile', 'basicAuth'] as const).filter((field) => server[field] !== undefined),
    ...Object.keys(headers).filter((header) => header.toLowerCase() === 'authorization'),
  ];
  if (given.length > 1) throw invalidInput(`${at} has ${given.join(' and ')}.`, 'Give one of them.');
  if (basicAuth && (basicAuth.password === undefined) === (basicAuth.passwordFile === undefined))
    throw invalidInput(`${at}.basicAuth needs one password.`, 'Give either password or passwordFile.');
}
