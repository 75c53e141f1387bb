// What every request passes through, with a session or without.
import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import { Refused } from './refusals.js';

const LARGEST_BODY_BYTES = 16 * 1024;
const [SELF, NONE] = [["'self'"], ["'none'"]];

/** A page loads nothing from elsewhere, runs no inline script, and is in no other page's frame. */
export const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    connectSrc: SELF,
    fontSrc: SELF,
    imgSrc: [...SELF, 'data:'],
    baseUri: NONE,
    formAction: SELF,
    frameAncestors: NONE,
  },
  xFrameOptions: 'DENY',
  // Under `no-referrer`, the Fetch standard has a page send `Origin: null` with its own forms.
  referrerPolicy: 'same-origin',
  // That is for whoever ends TLS, and would bind every host below the console's.
  strictTransportSecurity: false,
});

export const smallBodies = bodyLimit({
  maxSize: LARGEST_BODY_BYTES,
  onError: () => {
    throw new Refused(413, 'The request is too large.', `Send at most ${LARGEST_BODY_BYTES} bytes.`);
  },
});

/** Another origin may link to a page, and do nothing else. Another port of the same host is another origin. */
export function ownPagesOnly(originAt: (host: string) => string): MiddlewareHandler {
  return async ({ req }, next) => {
    const own = originAt(req.header('host') ?? '');
    const [origin, site] = [req.header('origin'), req.header('sec-fetch-site')];
    const isRead = req.method === 'GET' || req.method === 'HEAD';
    const isForeign = (origin ?? own) !== own || !['same-origin', 'none', undefined].includes(site);
    if (isRead ? isForeign && req.path.startsWith('/api/') : isForeign || origin === undefined)
      throw new Refused(403, "The request did not come from the console's own page.", `Open the console at ${own}.`);
    await next();
  };
}

/** No form can send this type, and a script of another origin would have to ask first. */
export async function bodyOf({ req }: Context): Promise<unknown> {
  const refusal = new Refused(400, 'The request is not JSON.', 'Send JSON, as application/json.');
  if (!/^application\/json\s*(;|$)/i.test(req.header('content-type') ?? '')) throw refusal;
  return req.json<unknown>().catch((thrown: unknown) => {
    throw thrown instanceof SyntaxError ? refusal : thrown;
  });
}
