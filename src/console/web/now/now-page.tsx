import { type ReactNode, useDeferredValue, useMemo } from 'react';
import { Link } from 'wouter';
import { navigate } from 'wouter/use-browser-location';
import { matchesOpen } from '../../../audit/open-runs.js';
import type { OpenRun } from '../../../model/open-run.js';
import { count } from '../../../model/wording.js';
import type { Live, Now } from '../../api.js';
import { queryOf, useAddressQuery, withQuery } from '../data/address.js';
import { Findings, Section } from '../shared/parts.js';
import { Empty, StaleNotice, Waiting } from '../shared/states.js';
import { useTitle } from '../shared/title.js';
import { JustEnded } from './just-ended.js';
import { OpenTable } from './open-table.js';

/** So many rows are drawn at once, and the rest when the browser has time. */
const FIRST_SCREEN = 25;

function isWanted(run: OpenRun, query: URLSearchParams): boolean {
  const { id, target, namespace, namespaces, actor, message, change } = run;
  const images = change?.images.flatMap(({ from, to }) => [from, to]) ?? [];
  const text = [id, target, namespace, ...namespaces, actor, message, ...images].join(' ');
  const words = (query.get('find') ?? '').toLowerCase().split(/\s+/);
  return (
    matchesOpen(run, { cluster: query.get('cluster') ?? undefined, namespace: query.get('namespace') ?? undefined }) &&
    words.every((word) => text.toLowerCase().includes(word))
  );
}

function Filters({ runs }: { runs: OpenRun[] }): ReactNode {
  const query = useAddressQuery();
  const set = (name: string, value: string): void =>
    navigate(withQuery('/', queryOf(new Map([...query, [name, value]]))), { replace: true });
  const choice = (name: string, label: string, values: (string | null)[]): ReactNode => (
    <select aria-label={label} value={query.get(name) ?? ''} onChange={({ target }) => set(name, target.value)}>
      <option value="">All {name}s</option>
      {[...new Set([...values, query.get(name)])].sort().map((value) => value && <option key={value}>{value}</option>)}
    </select>
  );
  return (
    <div className="quick-filters" role="search">
      <input
        type="search"
        aria-label="Find a run"
        placeholder="Find a name, image or actor"
        value={query.get('find') ?? ''}
        onChange={({ target }) => set('find', target.value)}
      />
      {choice(
        'namespace',
        'Namespace',
        runs.flatMap(({ namespace, namespaces }) => [namespace, ...namespaces]),
      )}
      {choice(
        'cluster',
        'Cluster',
        runs.map(({ cluster }) => cluster),
      )}
    </div>
  );
}

function OpenRuns({ runs }: { runs: OpenRun[] }): ReactNode {
  const query = useAddressQuery();
  const wanted = useMemo(() => runs.filter((run) => isWanted(run, query)), [runs, query]);
  const most = useDeferredValue(Infinity, FIRST_SCREEN);
  if (runs.length === 0) {
    return (
      <Empty title="Nothing is open">
        A run shows here as soon as it starts, as with <code>rollward start deploy/web --image web:v2</code>. Those that
        have ended are in the <Link href="/history">history</Link>.
      </Empty>
    );
  }
  const needy = wanted.filter(({ needs }) => needs);
  const others = wanted.filter(({ needs }) => !needs);
  const allNeedy = runs.filter(({ needs }) => needs);
  const needyParents = new Set(allNeedy.map(({ parentId }) => parentId));
  const hiddenNeedy = allNeedy.length - needy.length;
  return (
    <>
      {wanted.length < runs.length && (
        <p className={`notice ${hiddenNeedy > 0 ? 'warn' : 'plain'}`} role="status">
          <span>
            The filters hide {count(runs.length - wanted.length, 'run')}
            {hiddenNeedy > 0 && `, of which ${hiddenNeedy} ${hiddenNeedy === 1 ? 'needs' : 'need'} a person`}.{' '}
            <Link href="/">Show all</Link>
          </span>
        </p>
      )}
      <Section title={`Needs a person (${needy.length})`}>
        {needy.length > 0 ? (
          <OpenTable runs={needy.slice(0, most)} needyParents={needyParents} />
        ) : (
          <p className="note">No run here is held, paused or waiting for an approval.</p>
        )}
      </Section>
      {others.length > 0 && (
        <Section title={`Under way (${others.length})`}>
          <OpenTable runs={others.slice(0, most)} needyParents={needyParents} />
        </Section>
      )}
    </>
  );
}

interface Props {
  now: Live<Now>;
  /** Without the stages that their parent's row speaks for. */
  runs: OpenRun[];
  justEnded: OpenRun[];
}

export function NowPage({ now, runs, justEnded }: Props): ReactNode {
  useTitle('Now');
  return (
    <>
      <StaleNotice {...now} />
      <div className="page-head">
        <h1>Now</h1>
        {runs.length > 0 && <Filters runs={runs} />}
      </div>
      {now.value ? (
        <>
          <Findings of={now.value.findings} />
          <OpenRuns runs={runs} />
          <JustEnded runs={justEnded} />
        </>
      ) : (
        <Waiting what="the open runs" fault={now.fault} />
      )}
    </>
  );
}
