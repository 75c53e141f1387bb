import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { html } from '../../../audit/report/html.js';
import { type Lane, lanes } from '../../../audit/report/lanes.js';
import type { Serving, Version } from '../../../audit/serving.js';
import { runPath } from '../../../model/console-link.js';
import { PATHS, type Versions } from '../../api.js';
import { type Workload, workloadQuery } from '../data/address.js';
import { useAnswer } from '../data/queries.js';
import { shortImage } from '../../../model/wording.js';
import { ReportPart } from '../shared/report-part.js';
import { Answered } from '../shared/states.js';
import { inUtc } from '../shared/time.js';

const MOST_LANES = 12;

const nameOf = ({ images }: Version): string => images.join(', ');
const has = ({ versions }: Serving, name: string): boolean => versions.some((version) => nameOf(version) === name);

function inWords({ versions, state }: Serving): string {
  const each = versions.map((version) => nameOf(version) + (version.ready === null ? '' : ` (${version.ready} ready)`));
  return each.join(' and ') || (state === 'unknown' ? 'unknown' : 'no pod');
}

/** The latest versions, each with the times at which it had ready pods. */
function lanesOf({ timeline, serving }: Versions): Lane[] {
  const names = [...new Set(timeline.toReversed().flatMap(({ versions }) => versions.map(nameOf).toReversed()))];
  return names.slice(0, MOST_LANES).map((name) => ({
    title: html`<code title="${name}">${name.split(', ').map(shortImage).join(', ')}</code>`,
    state: has(serving, name) && html`<b class="good">serving</b>`,
    bars: timeline
      .map((span, index) => ({ span, to: timeline[index + 1]?.at ?? null }))
      .filter(({ span }) => has(span, name))
      .map(({ span, to }) => ({
        from: span.at,
        to,
        tone: has(serving, name) ? 'good' : 'plain',
        dashed: span.state !== 'settled',
      })),
  }));
}

function Timeline({ versions }: { versions: Versions }): ReactNode {
  const { timeline, serving } = versions;
  if (timeline.length === 0) return <p className="note">{serving.message}</p>;
  const key = 'A dashed bar is a rollout, or a time that the records are not sure of.';
  return (
    <>
      <p className="serving">
        Serving, as Rollward last saw it: <strong>{inWords(serving)}</strong>.{' '}
        {serving.state === 'rolling' ? 'A rollout is under way.' : serving.state !== 'settled' && serving.message}
      </p>
      <ReportPart of={lanes(lanesOf(versions), [...timeline, serving], key)} />
      <details>
        <summary>Every version, as a table</summary>
        <table>
          <thead>
            <tr>
              <th scope="col">From, UTC</th>
              <th scope="col">Serving</th>
              <th scope="col">State</th>
            </tr>
          </thead>
          <tbody>
            {timeline.toReversed().map((span, index) => (
              <tr key={index}>
                <th scope="row">
                  {span.id ? (
                    <Link href={runPath(span.id, span.runId ?? undefined)}>{inUtc(span.at)}</Link>
                  ) : (
                    inUtc(span.at)
                  )}
                </th>
                <td>{inWords(span)}</td>
                <td>{span.state}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </>
  );
}

export function VersionsOf({ workload }: { workload: Workload }): ReactNode {
  return (
    <Answered query={useAnswer<Versions>(PATHS.versions, workloadQuery(workload))} what="the versions">
      {(versions) => <Timeline versions={versions} />}
    </Answered>
  );
}
