import {
  ActivityFailure,
  ApplicationFailure,
  defaultPayloadConverter,
  type Headers,
  scheduleActivity,
  type WorkflowInterceptors,
  workflowInfo,
} from '@temporalio/workflow';
import { type ClusterIdentity, WRONG_CLUSTER } from '../../model/cluster-identity.js';

const HEADER = 'rollward-clusters-v1';

/** A stored format: the cluster that first answered on each task queue. */
type Clusters = Record<string, ClusterIdentity | undefined>;

/**
 * Ties a workflow to its clusters. The first activity on a queue says which cluster it saw, and each later one gets
 * that as a second argument. A header hands it on to the next run, and to a pipeline's children.
 */
export function interceptors(): WorkflowInterceptors {
  let clusters: Clusters = {};
  const handingOn = <Input extends { headers: Headers }>(input: Input, known: Clusters): Input => ({
    ...input,
    headers: { ...input.headers, [HEADER]: defaultPayloadConverter.toPayload(known) },
  });
  return {
    inbound: [
      {
        execute(input, next) {
          const header = input.headers[HEADER];
          if (header) clusters = defaultPayloadConverter.fromPayload<Clusters>(header);
          return next(input);
        },
      },
    ],
    outbound: [
      {
        async scheduleActivity(input, next) {
          const { activityType, args, options } = input;
          const queue = options.taskQueue ?? workflowInfo().taskQueue;
          const began = clusters[queue];
          try {
            const outcome = await next(began ? { ...input, args: [...args, began] } : input);
            clusters[queue] ??= (outcome as { clusterIdentity?: ClusterIdentity }).clusterIdentity;
            return outcome;
          } catch (thrown) {
            if (!options.retry?.maximumAttempts || !isRefusal(thrown)) throw thrown;
            // A wrong worker has used up the attempts, which must not end the workflow.
            const retry = { ...options.retry, maximumAttempts: undefined };
            return scheduleActivity(activityType, args, { ...options, retry });
          }
        },
        startChildWorkflowExecution(input, next) {
          const queue = input.options.taskQueue ?? workflowInfo().taskQueue;
          return next(handingOn(input, { [queue]: clusters[queue] }));
        },
        continueAsNew: (input, next) => next(handingOn(input, clusters)),
      },
    ],
  };
}

function isRefusal(thrown: unknown): boolean {
  return (
    thrown instanceof ActivityFailure &&
    thrown.retryState === 'MAXIMUM_ATTEMPTS_REACHED' &&
    thrown.cause instanceof ApplicationFailure &&
    thrown.cause.type === WRONG_CLUSTER
  );
}
