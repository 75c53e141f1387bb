// Every change to the order of a workflow's commands that an open history of an earlier release must not see.
// Each function is true for new runs, and for an open run once it has replayed past its recorded events.
import { patched } from '@temporalio/workflow';

export function abortsAnyMove(): boolean {
  return patched('abort-any-move');
}

export function measuresBeforeSuccess(): boolean {
  return patched('last-measurement');
}

export function asksWhenApprovalCame(): boolean {
  return patched('approval-time');
}

export function postsStanding(): boolean {
  return patched('standing');
}
