// The cells that the list of open runs and the history have in common.
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { visible } from '../../../audit/report/html.js';
import type { AuditRecord } from '../../../model/audit.js';
import { runPath } from '../../../model/console-link.js';
import type { ChangeSummary } from '../../../model/plan.js';
import { shortImage, someOf } from '../../../model/wording.js';
import { DEFAULT_CLUSTER } from '../../../model/workflow-contract.js';
import { nameOfRun } from './names.js';

type Named = Pick<AuditRecord, 'id' | 'runId' | 'parentId' | 'target' | 'namespace' | 'cluster'> & {
  /** Those of a pipeline's stages. */
  namespaces?: string[];
};

const MOST_NAMED = 2;

function placeOf({ parentId, namespace, namespaces = [], cluster }: Named): string {
  return [
    someOf(namespaces.length > 0 ? namespaces : [namespace ?? ''], MOST_NAMED),
    cluster !== null && cluster !== DEFAULT_CLUSTER && `cluster ${cluster}`,
    parentId && `stage of ${visible(parentId.split('/').at(-1) ?? '')}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

export function RunName({ run }: { run: Named }): ReactNode {
  return (
    <th scope="row" className="name">
      <Link href={runPath(run.id, run.runId)}>{nameOfRun(run)}</Link>
      <small>{placeOf(run)}</small>
    </th>
  );
}

export function ChangeCell({ change }: { change: (ChangeSummary & { more?: number }) | null }): ReactNode {
  const { images = [], fields = [], more = 0 } = change ?? {};
  const shownImages = images.slice(0, MOST_NAMED);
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
