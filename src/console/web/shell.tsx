import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useEffect, useMemo, useRef } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { withoutQuietStages } from '../../audit/open-runs.js';
import { type Now, PATHS, type Session } from '../api.js';
import { useAddressQuery } from './data/address.js';
import { logOut } from './data/http.js';
import { useLive } from './data/live.js';
import { HistoryPage } from './history/history-page.js';
import icon from './icon.svg';
import { useJustEnded } from './now/just-ended.js';
import { NowPage } from './now/now-page.js';
import { RunPage } from './run/run-page.js';
import { CrashGuard, Failure } from './shared/states.js';
import { TitlePrefix, useTitle } from './shared/title.js';

function Tab({ href, children }: { href: string; children: ReactNode }): ReactNode {
  const [path] = useLocation();
  return (
    <Link href={href} aria-current={path === href ? 'page' : undefined}>
      {children}
    </Link>
  );
}

function Account({ session: { name, email, groups, verified } }: { session: Session }): ReactNode {
  // Loading the page again leaves nothing of this person's in memory.
  const leave = useMutation({ mutationFn: logOut, onSuccess: () => location.reload() });
  return (
    <div className="account">
      <bdi className="wide-only" title={[email, ...groups].filter(Boolean).join(', ')}>
        {name}
      </bdi>
      {!verified && <span className="quiet wide-only">not verified</span>}
      {leave.error && <span role="alert">You are still logged in. {leave.error.message}</span>}
      <button type="button" onClick={() => leave.mutate()}>
        Log out
      </button>
    </div>
  );
}

function NoSuchPage(): ReactNode {
  useTitle('No such page');
  return (
    <>
      <h1>No such page</h1>
      <p>
        <Link href="/">See what is open now</Link>
      </p>
    </>
  );
}

/** A new page starts at its top, for the eye and for the keyboard, as it would if the browser had loaded it. */
function Page({ name, children }: { name: string; children: ReactNode }): ReactNode {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(name);
  useEffect(() => {
    if (shown.current === name) return;
    shown.current = name;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [name]);
  return (
    <main id="main" ref={main} tabIndex={-1}>
      <CrashGuard key={name}>{children}</CrashGuard>
    </main>
  );
}

/** Follows the open runs on every page, since the tab's title counts those that need a person. */
export function Shell({ session }: { session: Session }): ReactNode {
  const now = useLive<Now>(PATHS.now);
  const all = now.value?.runs;
  const runs = useMemo(() => withoutQuietStages(all ?? []), [all]);
  const justEnded = useJustEnded(all);
  const needy = runs.filter(({ needs }) => needs).length;
  const isStale = now.fault !== null || now.refusal !== undefined;
  const [path] = useLocation();
  const query = useAddressQuery();

  return (
    <TitlePrefix value={isStale ? '(stale) ' : needy > 0 ? `(${needy}) ` : ''}>
      <header className="top">
        <a className="skip" href="#main">
          Skip to the content
        </a>
        <p className="brand">
          <img src={icon} alt="" /> <span className="wide-only">Rollward</span>
        </p>
        <nav aria-label="Pages">
          <Tab href="/">Now {needy > 0 && <span className="count">{needy}</span>}</Tab>
          <Tab href="/history">History</Tab>
        </nav>
        <p className={`pulse ${isStale ? 'warn' : all ? 'good' : 'plain'}`}>
          {isStale ? 'Stale' : all ? 'Live' : 'Loading'}
        </p>
        <Account session={session} />
        <p className="unseen" role="status">
          {needy > 0 && `${needy} ${needy === 1 ? 'run needs' : 'runs need'} a person.`}
        </p>
      </header>
      <Page name={path === '/run' ? query.toString() : path}>
        <Switch>
          <Route path="/">
            {now.refusal ? <Failure of={now.refusal} /> : <NowPage now={now} runs={runs} justEnded={justEnded} />}
          </Route>
          <Route path="/run">
            <RunPage id={query.get('id') ?? ''} runId={query.get('run')} session={session} />
          </Route>
          <Route path="/history">
            <HistoryPage />
          </Route>
          <Route>
            <NoSuchPage />
          </Route>
        </Switch>
      </Page>
    </TitlePrefix>
  );
}
