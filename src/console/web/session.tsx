import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { LOG_IN_FAULT, LOG_IN_FAULTS, PATHS, type Session } from '../api.js';
import { withQuery } from './data/address.js';
import { get, type Refused, redeem } from './data/http.js';
import icon from './icon.svg';
import { Failure, Loading } from './shared/states.js';
import { useTitle } from './shared/title.js';

const RETRY_MS = 3000;

/** Takes a parameter out of the address, so that no bookmark or copied link has it. */
function takeFromAddress(name: string): string | null {
  const query = new URLSearchParams(location.search);
  const value = query.get(name);
  query.delete(name);
  if (value !== null) history.replaceState(null, '', withQuery(location.pathname, query));
  return value;
}

const token = takeFromAddress('token');
const faultName = takeFromAddress(LOG_IN_FAULT);

/** Why this visit's log-in failed, if it did. A browser that already has a session goes on with that. */
const logInFault: Promise<string | undefined> = token
  ? redeem(token).then(
      () => undefined,
      (thrown: unknown) => (thrown as Refused).message,
    )
  : Promise.resolve(Object.entries(LOG_IN_FAULTS).find(([name]) => name === faultName)?.[1]);

function Doorway({ title, children }: { title: string; children: ReactNode }): ReactNode {
  useTitle(title);
  return (
    <main className="doorway">
      <p className="brand">
        <img src={icon} alt="" /> Rollward
      </p>
      <h1>{title}</h1>
      {children}
    </main>
  );
}

function LoggedOut({ refusal }: { refusal: Refused }): ReactNode {
  const fault = useQuery({ queryKey: [LOG_IN_FAULT], queryFn: async () => (await logInFault) ?? null }).data;
  const comeBack = new URLSearchParams({ to: location.pathname + location.search });
  return (
    <Doorway title="You are not logged in">
      {fault && <Failure of={{ message: fault, remedy: '' }} />}
      {refusal.signIn === 'oidc' ? (
        <>
          <p>Log in to see the rollouts, and to steer and approve them under your own name.</p>
          <a className="button primary" href={withQuery(PATHS.logIn, comeBack)}>
            Log in
          </a>
        </>
      ) : (
        <p>{refusal.remedy}</p>
      )}
    </Doorway>
  );
}

export function WithSession({ children }: { children: (session: Session) => ReactNode }): ReactNode {
  const { data: session, error } = useQuery({
    queryKey: [PATHS.session],
    queryFn: ({ signal }) => logInFault.then(() => get<Session>(PATHS.session, signal)),
    // The person may have logged in or out in another tab.
    refetchOnWindowFocus: true,
    refetchInterval: ({ state }) => (state.error && state.error.status !== 401 ? RETRY_MS : false),
  });
  const refusal = useLastRefusal(error, session);
  if (refusal?.status === 401) return <LoggedOut refusal={refusal} />;
  if (session) return children(session);
  if (!refusal) return <Loading what="your session" />;
  return (
    <Doorway title="The console is not available">
      <Failure of={refusal} />
    </Doorway>
  );
}

/** A query with no data forgets its error while it asks again, which would make the screen flicker. */
function useLastRefusal(error: Refused | null, session: Session | undefined): Refused | null {
  const [last, setLast] = useState(error);
  if (error && error !== last) setLast(error);
  return error ?? (session ? null : last);
}
