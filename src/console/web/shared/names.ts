import { visible } from '../../../audit/report/html.js';
import type { AuditRecord } from '../../../model/audit.js';

/** A stage that applies objects has no target. Its id is its parent's, then its name. */
export function nameOfRun({ id, target, parentId }: Pick<AuditRecord, 'id' | 'target' | 'parentId'>): string {
  const stage = parentId !== null && id.startsWith(`${parentId}/`) && id.slice(parentId.length + 1).split('/')[0];
  return target ?? visible(stage ? `stage ${stage}` : id);
}
