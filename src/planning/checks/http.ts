import { invalidInput } from '../../model/findings.js';
import type { HostRule, WorkerConfig } from '../../model/worker-config.js';
import { conclusive, type Reading } from './reading.js';

const REDIRECTS: readonly number[] = [301, 302, 303, 307, 308];

/** The URL, if the worker may ask for it. Of a refused one only the host is named: the rest may hold a token. */
export function allowedUrl(text: string, { http }: WorkerConfig, redirectedFrom?: URL): URL {
  const subject = redirectedFrom ? `The redirect from ${redirectedFrom.host}` : 'The URL';
  const url = URL.canParse(text, redirectedFrom?.href) ? new URL(text, redirectedFrom) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw invalidInput(`${subject} is not a valid http or https URL.`, 'Write it as http://HOST:PORT/PATH.');
  if (url.username || url.password)
    throw invalidInput(`${subject} holds a user or a password.`, 'Use an endpoint that needs none.');
  if (http?.allowedHosts.some((rule) => matches(rule, url))) return url;
  throw invalidInput(
    `${subject} leads to ${url.host.slice(0, 260)}, which the worker's configuration does not allow.`,
    'Add it to http.allowedHosts in the file that --config gives the worker.',
  );
}

function matches({ host, port }: HostRule, url: URL): boolean {
  const actualPort = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  const named = host.startsWith('.') ? url.hostname.endsWith(host) : url.hostname === host;
  return named && (port ?? actualPort) === actualPort;
}

/** A check that expects a redirect's status is about the redirect itself. */
export function isToBeFollowed(status: number, expected: number | undefined): boolean {
  return REDIRECTS.includes(status) && !REDIRECTS.includes(expected ?? 200);
}

export function judgeStatus(host: string, status: number, expected: number | undefined): Reading {
  const passed = expected === undefined ? status >= 200 && status < 300 : status === expected;
  const against = passed ? 'as expected' : `and not ${expected ?? '2xx'}`;
  return conclusive(passed, status, `${host} answered with status ${status}, ${against}.`);
}
