// The cells that the list of open runs and the history have in common.
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { visible } from '../../../audit/report/html.js';
import type { AuditRecord } from '../../../model/audit.js';
import { runPath } from '../../../model/console-link.js';
import type { ChangeSummary } from '../../../model/plan.js';

type Named = Pick<AuditRecord, 'id' | 'runId' | 'parentId' | 'target' | 'namespace' | 'cluster'>;

const MOST_CHANGES = 2;

export function RunName({ run }: { run: Named }): ReactNode {
  const { id, runId, parentId, target, namespace, cluster } = run;
  return (
    <th scope="row" className="name">
      <Link href={runPath(id, runId)}>{target ?? visible(id)}</Link>
      <small>
        {[namespace, cluster && `on ${cluster}`].filter(Boolean).join(' ')}
        {parentId && `, stage of ${visible(parentId.split('/').at(-1) ?? '')}`}
      </small>
    </th>
  );
}

/** A registry's name would fill the column, and push out the tags that differ. */
const shortImage = (image: string): string => (image.split('/').at(-1) ?? image).replace(/(@sha256:.{12}).*/, '$1');

export function ChangeCell({ change }: { change: (ChangeSummary & { more?: number }) | null }): ReactNode {
  const { images = [], fields = [], more = 0 } = change ?? {};
  const shownImages = images.slice(0, MOST_CHANGES);
  const shownFields = images.length > 0 ? [] : fields.slice(0, 1);
  const rest = images.length + fields.length + more - shownImages.length - shownFields.length;
  return (
    <td className="change">
      {shownImages.map(({ container, from, to }, index) => (
        <code key={index} title={`${container}: ${from ?? 'none'} → ${to}`}>
          {from !== null && <span className="quiet">{shortImage(from)} → </span>}
          {shortImage(to)}
        </code>
      ))}
      {shownFields.map((field) => (
        <code key={field} className="clipped" title={field}>
          {field}
        </code>
      ))}
      {rest > 0 && <small>and {rest} more</small>}
    </td>
  );
}

export function Headings({ of }: { of: Record<string, string> }): ReactNode {
  return (
    <thead>
      <tr>
        {Object.entries(of).map(([className, heading]) => (
          <th key={className} scope="col" className={className}>
            {heading}
          </th>
        ))}
      </tr>
    </thead>
  );
}
