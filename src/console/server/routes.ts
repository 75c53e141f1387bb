// The routes that need a session. Each answers with only what that session's rights cover.
import type { Client } from '@temporalio/client';
import { type Context, Hono } from 'hono';
import { LRUCache } from 'lru-cache';
import { Problem } from '../../model/findings.js';
import { EVERYWHERE, PATHS, type Session } from '../api.js';
import { act, parseAction } from './act.js';
import type { ConsoleConfig } from './config.js';
import { Feeds } from './feed.js';
import { bodyOf } from './guards.js';
import { Histories } from './history.js';
import { nowFor, nowReader, type OpenRuns } from './now.js';
import { type Actor, type RunFacts, viewFor } from './offers.js';
import { historyQuery, runQuery, statisticsQuery, versionsQuery } from './queries.js';
import { faultOf, Refused } from './refusals.js';
import { RunWatch } from './run.js';
import type { Searcher } from './search.js';
import type { OpenSession, Sessions } from './sessions.js';
import { noSession, type SignIn } from './sign-in.js';
import { streamOf } from './stream.js';

/** A page that keeps no connection comes back every few seconds, which must not fetch its run's history each time. */
const IDLE_WATCHES = { max: 100, ttl: 30_000, ttlAutopurge: true };

export interface Services {
  client: Client;
  config: ConsoleConfig | undefined;
  sessions: Sessions;
  signIn: SignIn;
  log: (line: string) => void;
}

interface SignedIn {
  Variables: { actor: Actor };
}

export function apiRoutes({ client, config, sessions, signIn, log }: Services): Hono<SignedIn> {
  const api = new Hono<SignedIn>();
  const sessionIn = (context: Context): OpenSession => {
    const session = sessions.find(signIn.keyIn(context));
    if (!session) throw noSession(signIn.mode);
    return session;
  };

  api.use('/api/*', async (context: Context<SignedIn>, next) => {
    const { user } = sessionIn(context);
    context.set('actor', { ...user, verified: user.person !== undefined && config?.signingKey !== undefined });
    await next();
  });
  api.get(PATHS.session, (context) => {
    const { name, person, verified, rights } = context.var.actor;
    const { expiresAt: end } = sessionIn(context);
    const expiresAt = Number.isFinite(end) ? new Date(end).toISOString() : null;
    const who = { name, email: person?.email, groups: person?.groups ?? [] };
    return context.json({ mode: signIn.mode, ...who, verified, rights, expiresAt } satisfies Session);
  });
  api.post(PATHS.logOut, (context) => {
    sessions.close(signIn.keyIn(context));
    signIn.forget?.(context);
    return context.json({});
  });

  api.use('/api/*', async (context, next) => {
    if (context.var.actor.rights.view.length === 0)
      throw new Refused(403, 'None of your groups may view any namespace.', 'Ask whoever runs the console for access.');
    await next();
  });

  const isLimited = config?.access.some(({ namespaces }) => !namespaces.includes(EVERYWHERE)) ?? false;
  const readNow = nowReader(client, isLimited);
  const nowFeeds = new Feeds<OpenRuns>();
  api.get(PATHS.now, (context) =>
    streamOf(context, () => sessionIn(context), {
      feeds: nowFeeds,
      key: 'now',
      open: () => readNow,
      audience: context.var.actor.rights,
      viewOf: (open) => nowFor(open, context.var.actor.rights),
    }),
  );

  const runFeeds = new Feeds<RunFacts | null>();
  const watches = new LRUCache<string, RunWatch>(IDLE_WATCHES);
  api.get(PATHS.run, (context) => {
    const { id, run } = valid(() => runQuery(context.req.queries()));
    const key = JSON.stringify([id, run]);
    return streamOf(context, () => sessionIn(context), {
      feeds: runFeeds,
      key,
      open: () => {
        const watch = watches.get(key) ?? new RunWatch(client, id, run);
        watches.set(key, watch);
        return () => watch.read();
      },
      audience: context.var.actor,
      viewOf: (facts) => viewFor(facts, context.var.actor),
    });
  });

  api.post(PATHS.act, async (context) => {
    const body = await bodyOf(context);
    const request = valid(() => parseAction(body));
    const { actor } = context.var;
    const answer = await act(client, request, actor, config?.signingKey);
    log(`${actor.name} sent ${request.kind} for workflow ${request.id}.`);
    return context.json(answer);
  });

  const histories = new Histories(client);
  const searcherOf = (context: Context<SignedIn>): Searcher => ({
    rights: context.var.actor.rights,
    signal: context.req.raw.signal,
  });
  api.get(PATHS.history, async (context) => {
    const query = valid(() => historyQuery(context.req.queries()));
    return context.json(await histories.list(query, searcherOf(context)));
  });
  api.get(PATHS.statistics, async (context) => {
    const filter = valid(() => statisticsQuery(context.req.queries()));
    return context.json(await histories.statistics(filter, searcherOf(context)));
  });
  api.get(PATHS.versions, async (context) => {
    const query = valid(() => versionsQuery(context.req.queries()));
    return context.json(await histories.versions(query, searcherOf(context)));
  });

  api.all('/api/*', () => {
    throw new Refused(404, 'The API has no such route.', 'Reload the page, since the console may have been upgraded.');
  });
  return api;
}

/** Tells bad input from a `Problem` that comes later, of the run or of Temporal. */
function valid<T>(parse: () => T): T {
  try {
    return parse();
  } catch (thrown) {
    if (!(thrown instanceof Problem)) throw thrown;
    const { message, remedy } = faultOf(thrown);
    throw new Refused(400, message, remedy);
  }
}
