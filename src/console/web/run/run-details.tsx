import { memo, type ReactNode } from 'react';
import { change, releaseChange } from '../../../audit/report/change.js';
import { checks } from '../../../audit/report/checks.js';
import { boundsAt } from '../../../audit/report/figures.js';
import type { Content } from '../../../audit/report/html.js';
import { identifiers } from '../../../audit/report/outcome.js';
import { section } from '../../../audit/report/parts.js';
import { approvals, request } from '../../../audit/report/people.js';
import { pods } from '../../../audit/report/pods.js';
import { pruned, revision } from '../../../audit/report/release.js';
import { stages } from '../../../audit/report/stages.js';
import { timeline } from '../../../audit/report/timeline.js';
import { traffic } from '../../../audit/report/traffic.js';
import type { AuditRecord } from '../../../model/audit.js';
import { ReportPart } from '../shared/report-part.js';
import { type Figure, Figures } from '../shared/figures.js';

/** The pods as last seen, against the bounds. */
function PodCounts({ record }: { record: AuditRecord }): ReactNode {
  const sample = record.samples.at(-1);
  if (!sample || record.endedAt !== null) return null;
  const bounds = boundsAt(record, sample);
  const weight = record.trafficWeights?.at(-1)?.weight ?? null;
  const side = ({ ready, replicas, images }: typeof sample.old): Figure => [`${ready}/${replicas}`, images.join(', ')];
  const figures: Record<string, Figure> = {
    'Old pods ready': side(sample.old),
    'New pods ready': side(sample.new),
    ...(bounds && {
      Floor: [String(bounds.minAvailable), `${sample.old.ready + sample.new.ready} ready`],
      Ceiling: [String(bounds.maxTotal), `${sample.old.replicas + sample.new.replicas} requested`],
    }),
    ...(weight !== null && { Weight: [`${weight}%`, 'to the new version'] }),
  };
  return <Figures of={figures} />;
}

/** The sections of the report, in two columns: what has happened, and what was asked for. */
export const RunDetails = memo(function RunDetails({ record }: { record: AuditRecord }): ReactNode {
  const parts = (...sections: ((record: AuditRecord) => Content)[]): ReactNode => (
    <ReportPart of={sections.map((part) => part(record))} />
  );
  return (
    <div className="columns">
      <div>
        <PodCounts record={record} />
        {parts(pods, traffic, stages, checks, timeline)}
      </div>
      <div>
        {parts(change, releaseChange, pruned, request, revision, approvals)}
        <ReportPart of={section('In Temporal', identifiers(record))} />
      </div>
    </div>
  );
});
