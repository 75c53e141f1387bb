import { getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import type { Notice } from '../../activities/index.js';
import type { ChangeSummary } from '../../model/plan.js';
import type { Outcome } from '../../model/result.js';
import type { Run } from '../shared/run.js';

/** One line on what is changed, why and by whom: the change cause, and the first Event. */
export function describeCause({ request: { actor, reason, restart } }: Run, { images, fields }: ChangeSummary): string {
  const changes = restart
    ? ['restart']
    : [...images.map(({ to }) => to), ...fields.slice(0, images.length > 0 ? 0 : 3)];
  const parts = [changes.join(', ') || 'rollout', actor && `by ${actor}`, reason && `(${reason})`];
  return `${parts.filter(Boolean).join(' ')}, in workflow ${workflowInfo().workflowId}`.replace(/\p{Cc}/gu, ' ');
}

export function endNotice(outcome: Outcome, message: string): Notice {
  const name = outcome.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());
  return {
    reason: name.startsWith('Roll') ? name : `Rollout${name}`,
    message: `Workflow ${workflowInfo().workflowId}: ${message}`,
    isWarning: outcome !== 'succeeded',
  };
}

/** A stage that only verifies moves no pods, so its pipeline may start another. A parent that has ended needs no word. */
export async function tellParentVerifying({ request }: Run): Promise<void> {
  const { parent, workflowId } = workflowInfo();
  if (!parent || !request.errand) return;
  await getExternalWorkflowHandle(parent.workflowId)
    .signal('verifying', { workflowId })
    .catch(() => undefined);
}
