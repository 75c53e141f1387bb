// The console's server: its guards, a way to sign in, the API and the pages, in that order.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Client } from '@temporalio/client';
import { Hono } from 'hono';
import { Problem, problem } from '../../model/findings.js';
import { messageOf } from '../../model/wording.js';
import { type ConsoleConfig, checkHost } from './config.js';
import { ownPagesOnly, smallBodies, strictHeaders } from './guards.js';
import { LinkSignIn } from './link-sign-in.js';
import { pagesIn } from './pages.js';
import { faultOf, Refused } from './refusals.js';
import { apiRoutes, type Services } from './routes.js';
import { Sessions } from './sessions.js';

export const USUAL_PORT = 8400;

export interface ConsoleOptions {
  client: Client;
  host: string;
  /** Left out, it is the usual one. A console with no `config` takes a free one if that is in use. */
  port?: number;
  config?: ConsoleConfig;
  /** The folder of the built web application. */
  pages: string;
  log: (line: string) => void;
}

export interface RunningConsole {
  /** Where browsers find it. */
  url: string;
  /** What to open: `url`, with the next one-time token if there is no OIDC. */
  link: () => string;
  stop: () => Promise<void>;
}

export async function startConsole(options: ConsoleOptions): Promise<RunningConsole> {
  const { client, config, log } = options;
  checkHost(options.host, config);
  const sessions = new Sessions();
  const signIn = config
    ? await (await import('./oidc-sign-in.js')).oidcSignIn(config, sessions, log)
    : new LinkSignIn(sessions, () => log(`The console's link was used. For another browser: ${link()}`));
  const app = await appOf({ client, config, sessions, signIn, log }, options.pages);
  // `dev` has a worker in this process, which must keep Node's own `Request` and `Response`.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response));
  const { address, family, port } = await listen(server, options);

  const url = config?.origin ?? `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  const link = (): string => (signIn instanceof LinkSignIn ? `${url}/?token=${signIn.token}` : url);
  const stop = async (): Promise<void> => {
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    await closed;
  };
  return { url, link, stop };
}

async function appOf(services: Services, pages: string): Promise<Hono> {
  const { signIn, log } = services;
  const app = new Hono();
  app.use(strictHeaders, async (context, next) => {
    context.header('Cache-Control', 'no-store');
    await next();
  });
  app.use(
    ownPagesOnly((host) => signIn.originAt(host)),
    smallBodies,
  );
  app.get('/healthz', (context) => context.text('ok\n'));
  app.route('/', signIn.routes);
  app.route('/', apiRoutes(services));
  app.get('*', await pagesIn(pages));
  app.onError((thrown, context) => {
    if (thrown instanceof Refused) return context.json(thrown.refusal, thrown.status);
    if (thrown instanceof Problem) return context.json(faultOf(thrown), 409);
    // Without the query, which may hold a token.
    log(`${context.req.method} ${context.req.path} failed: ${messageOf(thrown)}`);
    const doubt = context.req.method === 'POST' && { remedy: 'It may have been sent. Look at the run again.' };
    return context.json({ ...faultOf(thrown), ...doubt }, 503);
  });
  return app;
}

async function listen(server: Server, { host, port, config }: ConsoleOptions): Promise<AddressInfo> {
  const listenOn = (number: number): Promise<unknown> => once(server.listen(number, host), 'listening');
  try {
    await listenOn(port ?? USUAL_PORT).catch((thrown: unknown) => {
      // A provider sends browsers back to one address only.
      if (port !== undefined || config) throw thrown;
      return listenOn(0);
    });
  } catch (thrown) {
    throw problem('SetupFailed', `The console cannot listen: ${messageOf(thrown)}`, 'Choose another port or address.');
  }
  return server.address() as AddressInfo;
}
