// The code flow of OpenID Connect, which ends in a session that a cookie names.
import { randomBytes } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { EncryptJWT, jwtDecrypt } from 'jose';
import { LOG_IN_FAULT, type LOG_IN_FAULTS, PATHS } from '../api.js';
import { rightsOf } from './access.js';
import type { ConsoleConfig } from './config.js';
import { type Challenge, describeFailure, discover } from './provider.js';
import type { Sessions } from './sessions.js';
import type { SignIn } from './sign-in.js';

const CALLBACK = '/auth/callback';
const LOG_IN_SECONDS = 600;
const LONGEST_PATH = 2000;

/** A log-in that is under way. The browser keeps it, sealed, so that a stranger's requests take no memory. */
interface Attempt extends Challenge {
  to: string;
}

export async function oidcSignIn(
  config: ConsoleConfig,
  sessions: Sessions,
  log: (line: string) => void,
): Promise<SignIn> {
  const { origin, access, sessionLifetimeMs } = config;
  const provider = await discover(config.provider, `${origin}${CALLBACK}`);
  const sealingKey = randomBytes(32);
  const secure = origin.startsWith('https:');
  const cookie = { path: '/', httpOnly: true, sameSite: 'Lax', secure } as const;
  // With this prefix, a browser lets no other host of the domain set the cookie.
  const sessionCookie = `${secure ? '__Host-' : ''}rollward-session`;
  // One for each attempt, since several tabs may log in at once.
  const attemptCookie = (state: string): string => `${sessionCookie}-${state.replace(/[^\w-]/g, '').slice(0, 8)}`;

  async function takeAttempt(context: Context): Promise<Attempt | undefined> {
    const sealed = deleteCookie(context, attemptCookie(context.req.query('state') ?? ''), cookie);
    return (await jwtDecrypt<Attempt>(sealed ?? '', sealingKey).catch(() => undefined))?.payload;
  }

  const routes = new Hono();
  routes.get(PATHS.logIn, async (context) => {
    const { url, challenge } = await provider.begin();
    const sealed = await new EncryptJWT({ ...challenge, to: pathWithin(origin, context.req.query('to')) })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setExpirationTime(`${LOG_IN_SECONDS}s`)
      .encrypt(sealingKey);
    setCookie(context, attemptCookie(challenge.state), sealed, { ...cookie, maxAge: LOG_IN_SECONDS });
    return context.redirect(url);
  });
  routes.get(CALLBACK, async (context) => {
    const fail = (fault: keyof typeof LOG_IN_FAULTS): Response =>
      context.redirect(`${origin}/?${LOG_IN_FAULT}=${fault}`);
    const attempt = await takeAttempt(context);
    if (!attempt) return fail('expired');
    try {
      const person = await provider.finish(new URL(context.req.url).search, attempt);
      const rights = rightsOf(person.groups, access);
      sessions.close(getCookie(context, sessionCookie));
      setCookie(
        context,
        sessionCookie,
        sessions.open({ name: person.name, person, rights }, sessionLifetimeMs),
        cookie,
      );
      const lack = ` No entry of access names a group of their claim ${config.provider.groupsClaim}: [${person.groups.join(', ')}].`;
      log(`${person.name} logged in.${rights.view.length === 0 ? lack : ''}`);
      return context.redirect(`${origin}${attempt.to}`);
    } catch (thrown) {
      log(`A log-in failed: ${describeFailure(thrown)}`);
      // That is how `fetch` fails.
      return fail(thrown instanceof TypeError ? 'unreachable' : 'refused');
    }
  });

  return {
    mode: 'oidc',
    routes,
    // A proxy may send any host. A browser sends the cookie only to the console's.
    originAt: () => origin,
    keyIn: (context) => getCookie(context, sessionCookie),
    forget: (context) => void deleteCookie(context, sessionCookie, cookie),
  };
}

/** A log-in leads back only to a page of the console. */
function pathWithin(origin: string, to = '/'): string {
  const url = URL.canParse(to, origin) ? new URL(to, origin) : undefined;
  const path = url?.origin === origin ? `${url.pathname}${url.search}` : '/';
  return path.length > LONGEST_PATH || !path.startsWith('/') || path.startsWith('/auth/') ? '/' : path;
}
