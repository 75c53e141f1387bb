// The console's configuration file, and where it may listen.
import type { KeyObject } from 'node:crypto';
import { z } from 'zod';
import { invalidInput } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import { parseInput } from '../../model/parse.js';
import { duration, oneOf } from '../../model/schema-parts.js';
import { DNS_LABEL } from '../../model/target.js';
import { EVERYWHERE, RIGHTS } from '../api.js';

const SESSION_LIFETIME_MS = 8 * 3_600_000;

/** Takes a host as `--host` or as a URL spells it. */
export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

function isPrivateUrl(text: string): boolean {
  if (!/^https?:\/\/[^@?#\s]+$/i.test(text) || !URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === 'https:' || isLoopback(hostname);
}

const word = (wanted: string): z.ZodString => z.string(wanted).min(1, wanted);
const someOf = <Item extends z.ZodType>(item: Item, wanted: string): z.ZodArray<Item> =>
  z.array(item, wanted).min(1, wanted);

const ADDRESS = 'the https address that browsers use, with no path, such as https://rollward.example.com';
const ISSUER = "the provider's https issuer, such as https://accounts.example.com";
const NAMESPACE = `a namespace's name, or "${EVERYWHERE}" for all`;

const oidcSchema = z.strictObject(
  {
    issuer: z.string(ISSUER).refine(isPrivateUrl, ISSUER),
    clientId: word("the client's id; put a number in quotes"),
    clientSecretFile: word("a file's path").optional(),
    scopes: z
      .array(z.string('a scope').regex(/^[!#-[\]-~]+$/, 'one scope'), 'a list such as [email, groups]')
      .optional(),
    groupsClaim: word("a claim's name").optional(),
  },
  'a map with issuer and clientId',
);

const grantSchema = z.strictObject(
  {
    groups: someOf(word("a group's name; put a number in quotes"), 'a list of groups, such as [sre]'),
    namespaces: someOf(
      z.string(NAMESPACE).refine((name) => name === EVERYWHERE || DNS_LABEL.test(name), NAMESPACE),
      `a list of namespaces, such as [shop] or ["${EVERYWHERE}"]`,
    ),
    allow: someOf(oneOf(...RIGHTS), `a list of rights, such as [${RIGHTS.join(', ')}]`),
  },
  'a map with groups, namespaces and allow',
);

const configSchema = z.strictObject(
  {
    version: z.literal(1, 'version: 1'),
    url: z.string(ADDRESS).refine((text) => isPrivateUrl(text) && new URL(text).pathname === '/', ADDRESS),
    oidc: oidcSchema,
    access: someOf(grantSchema, 'a list such as [{groups: [sre], namespaces: [shop], allow: [view]}]'),
    signingKeyFile: word("a file's path").optional(),
    sessionLifetime: duration(1000).optional(),
  },
  'a map with version: 1, url, oidc and access',
);

export type Grant = z.output<typeof grantSchema>;
export type ConfigFile = z.output<typeof configSchema>;

export interface Provider {
  issuer: string;
  clientId: string;
  /** A public client has none. */
  clientSecret?: string;
  /** Left out: those of `email`, `profile` and `groups` that the provider has. */
  scopes?: string[];
  groupsClaim: string;
}

/** The configuration with its defaults, and with what its files hold. */
export interface ConsoleConfig {
  origin: string;
  provider: Provider;
  access: Grant[];
  signingKey?: KeyObject;
  sessionLifetimeMs: number;
}

export function parseConfigFile(raw: unknown): ConfigFile {
  // The schema's error would quote the password.
  for (const field of ['url', 'oidc.issuer']) {
    const address = valueAt(raw, field.split('.'));
    if (typeof address === 'string' && address.includes('@'))
      throw invalidInput(`${field} has a user or a password.`, 'Leave that out.');
  }
  return parseInput(configSchema, raw);
}

export function configOf(file: ConfigFile, secrets: { clientSecret?: string; signingKey?: KeyObject }): ConsoleConfig {
  const { issuer, clientId, scopes, groupsClaim = 'groups' } = file.oidc;
  return {
    origin: new URL(file.url).origin,
    provider: { issuer, clientId, scopes, groupsClaim, clientSecret: secrets.clientSecret },
    access: file.access,
    signingKey: secrets.signingKey,
    sessionLifetimeMs: file.sessionLifetime ?? SESSION_LIFETIME_MS,
  };
}

/** A printed link is only for the user of this machine. */
export function checkHost(host: string, config: ConsoleConfig | undefined): void {
  // To Node an empty host means every address, which an unset variable must not bring about.
  if (host.trim() === '') throw invalidInput('--host is empty.', 'Give an address, such as 127.0.0.1.');
  if (config || isLoopback(host)) return;
  throw invalidInput(
    `--host ${host} is not loopback, and the console has no OIDC provider to say who is asking.`,
    'Give --config a file with oidc and access (see docs/reference/console.md), or leave --host out.',
  );
}
