import { type ReactNode, type SubmitEvent, useEffect, useRef, useState } from 'react';
import { Link } from 'wouter';
import { navigate } from 'wouter/use-browser-location';
import { RUNNING } from '../../../audit/filter.js';
import { OUTCOMES } from '../../../model/outcomes.js';
import { type HistoryQuery, PATHS } from '../../api.js';
import { queryOf, withQuery } from '../data/address.js';
import { queries } from '../data/queries.js';

type Name = keyof HistoryQuery;

const WENT_WRONG = 'rolled-back,aborted,rollback-failed,failed,terminated,timed-out';
const RARER: Name[] = ['until', 'actor', 'approver', 'label', 'parent', 'children'];

/** Reads the history again, for the same filters or for others. */
export function refreshHistory(): void {
  for (const path of [PATHS.history, PATHS.statistics, PATHS.versions])
    void queries.invalidateQueries({ queryKey: [path] });
}

/** The address holds the filters, under the names of `rollward history`'s flags. */
export function FilterForm({ query }: { query: URLSearchParams }): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const [hasOpenedMore, setOpenedMore] = useState(false);
  // The fields follow the address, as after Back. Making them anew would take the keyboard's focus away.
  useEffect(() => form.current?.reset(), [query]);

  const submit = (event: SubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const fields = [...new FormData(event.currentTarget)] as [string, string][];
    const wanted = queryOf(fields.map(([name, value]) => [name, value.trim()]));
    if (wanted.toString() === query.toString()) refreshHistory();
    else navigate(withQuery('/history', wanted));
  };
  const field = (name: Name, label: string, placeholder = '', index = 0): ReactNode => (
    <label key={`${name}${index}`}>
      {label}
      <input
        name={name}
        defaultValue={query.getAll(name)[index] ?? ''}
        placeholder={placeholder}
        autoCapitalize="none"
        spellCheck={false}
      />
    </label>
  );
  const outcome = query.get('outcome') ?? '';
  const showsMore = hasOpenedMore || RARER.some((name) => query.has(name));

  return (
    <form ref={form} className="filters" role="search" onSubmit={submit}>
      {field('target', 'Target', 'deployment/web')}
      {field('namespace', 'Namespace', 'all')}
      {field('cluster', 'Cluster', 'all')}
      <label>
        Outcome
        <select key={outcome} name="outcome" defaultValue={outcome}>
          {[...new Set(['', WENT_WRONG, RUNNING, ...OUTCOMES, outcome])].map((value) => (
            <option key={value} value={value}>
              {value === WENT_WRONG ? 'any failure' : value || 'any'}
            </option>
          ))}
        </select>
      </label>
      {field('since', 'Since', '7d, or a date')}
      {showsMore && (
        <>
          {field('until', 'Until', '2026-01-31T18:00Z')}
          {field('actor', 'Actor')}
          {field('approver', 'Approver')}
          {(query.has('label') ? query.getAll('label') : ['']).map((_, index) =>
            field('label', 'Label', 'key=value', index),
          )}
          {field('parent', 'Parent workflow')}
          <label className="tick">
            <input type="checkbox" name="children" value="true" defaultChecked={query.get('children') === 'true'} />
            List each release's stages
          </label>
        </>
      )}
      <div className="buttons">
        <button type="submit" className="primary">
          Search
        </button>
        {!RARER.some((name) => query.has(name)) && (
          <button type="button" aria-expanded={showsMore} onClick={() => setOpenedMore(!showsMore)}>
            More filters
          </button>
        )}
        {query.size > 0 && <Link href="/history">Clear</Link>}
      </div>
    </form>
  );
}
