import { memo, type ReactNode } from 'react';
import { change, releaseChange } from '../../../audit/report/change.js';
import { checks } from '../../../audit/report/checks.js';
import { boundsAt } from '../../../audit/report/figures.js';
import { identifiers } from '../../../audit/report/outcome.js';
import { section } from '../../../audit/report/parts.js';
import { approvals, request } from '../../../audit/report/people.js';
import { pods } from '../../../audit/report/pods.js';
import { pruned, revision } from '../../../audit/report/release.js';
import { stages } from '../../../audit/report/stages.js';
import { timeline } from '../../../audit/report/timeline.js';
import { traffic } from '../../../audit/report/traffic.js';
import type { AuditRecord } from '../../../model/audit.js';
import type { RunView } from '../../api.js';
import { type Figure, Figures } from '../shared/figures.js';
import { shortImage } from '../../../model/wording.js';
import { ReportPart } from '../shared/report-part.js';
import { Age } from '../shared/time.js';
import { Steps } from './steps.js';

/** The pods as last seen, against the bounds. */
function PodCounts({ record }: { record: AuditRecord }): ReactNode {
  const sample = record.samples.at(-1);
  if (!sample || record.endedAt !== null) return null;
  const bounds = boundsAt(record, sample);
  const weight = record.trafficWeights?.at(-1)?.weight ?? null;
  const side = ({ ready, replicas, images }: typeof sample.old): Figure => [
    `${ready}/${replicas}`,
    images.map(shortImage).join(', '),
  ];
  const figures: Record<string, Figure> = {
    'Old pods ready': side(sample.old),
    'New pods ready': side(sample.new),
    ...(bounds && {
      Floor: [String(bounds.minAvailable), `${sample.old.ready + sample.new.ready} ready`],
      Ceiling: [String(bounds.maxTotal), `${sample.old.replicas + sample.new.replicas} requested`],
    }),
    ...(weight !== null && { Weight: [`${weight}%`, 'to the new version'] }),
  };
  return (
    <>
      <Figures of={figures} />
      <p className="note after-table">
        As a worker last reported them, <Age since={sample.at} /> ago.
      </p>
    </>
  );
}

/** The charts of an open run reach up to the last read, in steps of this. */
const CHART_STEP_MS = 5000;
const MOST_MEASUREMENTS = 3;

const Charts = memo(function Charts({ record, now }: { record: AuditRecord; now?: string }): ReactNode {
  return <ReportPart of={[pods(record, now), traffic(record, now), stages(record, now)]} />;
});

const Events = memo(function Events({ record }: { record: AuditRecord }): ReactNode {
  return <ReportPart of={timeline(record)} />;
});

const Checks = memo(function Checks({ record }: { record: AuditRecord }): ReactNode {
  return <ReportPart of={checks(record, MOST_MEASUREMENTS)} />;
});

const Request = memo(function Request({ view: { record, gates } }: { view: RunView }): ReactNode {
  // The card of the run's own gate shows the change already.
  const changes = gates.some(({ id }) => id === record.id) ? [] : [change, releaseChange];
  const sections = [...changes, pruned, request, revision, approvals].map((part) => part(record));
  return <ReportPart of={[sections, section('In Temporal', identifiers(record))]} />;
});

/** The sections of the report, in two columns: what has happened, and what was asked for. */
export function RunDetails({ view, readAt }: { view: RunView; readAt: string | null }): ReactNode {
  const { record, status } = view;
  const isLive = readAt !== null && record.endedAt === null;
  const now = isLive
    ? new Date(Math.floor(Date.parse(readAt) / CHART_STEP_MS) * CHART_STEP_MS).toISOString()
    : undefined;
  return (
    <div className="columns">
      <div>
        <Steps status={status} />
        <PodCounts record={record} />
        <Checks record={record} />
        <Charts record={record} now={now} />
        <Events record={record} />
      </div>
      <div>
        <Request view={view} />
      </div>
    </div>
  );
}
