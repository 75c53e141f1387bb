import { Context as ActivityContext, ApplicationFailure } from '@temporalio/activity';
import { isGrpcServiceError, NamespaceNotFoundError, ServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { ApiError } from '../../kubernetes/api-error.js';
import { verdictOf } from '../../lock/interruptions.js';
import { BUG } from '../../model/activities.js';
import { error, type Finding, Problem } from '../../model/findings.js';
import type { Sample } from '../../model/plan.js';
import { messageOf } from '../../model/wording.js';
import { WrongCluster } from './cluster-guard.js';

/** Another worker on the same task queue has let the run in, and can go on with it. */
export class NotForThisWorker extends Error {}

/** Sorts what an activity throws into three: what another try may cure, a verdict on the rollout, and a bug. */
export function toFailure(thrown: unknown, samples: Sample[] = []): unknown {
  if (thrown instanceof WrongCluster) return thrown.toFailure(ActivityContext.current().info.attempt);
  if (thrown instanceof ApiError && thrown.isTransient)
    return ApplicationFailure.create({
      type: 'ClusterTrouble',
      message: thrown.message,
      details: [[thrown.toFinding()]],
    });
  if (isTransient(thrown)) return thrown;
  const { kind: type, findings } =
    thrown instanceof ApiError
      ? { kind: 'Problem', findings: [thrown.toFinding()] }
      : (verdictOf(thrown) ?? { kind: BUG, findings: [describeBug(thrown)] });
  const message = findings.map((finding) => finding.message).join(' ');
  return ApplicationFailure.create({ type, message, details: [findings, samples], nonRetryable: true });
}

/** Temporal is in trouble, or this worker lacks a right or a key that another may have. */
function isTransient(thrown: unknown): boolean {
  if (thrown instanceof Problem) return thrown.findings.some(({ code }) => code === 'KeyMissing');
  const kinds = [NotForThisWorker, ServiceError, NamespaceNotFoundError, WorkflowNotFoundError];
  return isGrpcServiceError(thrown) || kinds.some((kind) => thrown instanceof kind);
}

function describeBug(thrown: unknown): Finding {
  const stack = thrown instanceof Error ? (thrown.stack?.split('\n') ?? []) : [];
  return error(
    'Unexpected',
    `Rollward failed in ${ActivityContext.current().info.activityType}: ${messageOf(thrown)}`,
    'Please report this. rollward resume tries again, for example with a fixed worker.',
    stack
      .filter((line) => /^\s+at /.test(line))
      .slice(0, 3)
      .map((line) => line.trim()),
  );
}
