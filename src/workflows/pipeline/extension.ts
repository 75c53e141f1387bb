// What a rollout does in addition when it is a pipeline's stage.
import { getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import type { TimedRequest } from '../../activities/index.js';
import { omit, valueAt } from '../../model/json.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import type { Extension } from '../rollout/extension.js';
import { parentContextIn } from '../shared/this-workflow.js';

export function asStage(request: TimedRequest, fromParent: unknown): TimedRequest {
  const parent = parentContextIn(fromParent);
  if (!parent) return request;
  // A run with the same input would keep no snapshot, so this one must not attach to it.
  const digest = `${request.digest}-${parent.key}${parent.undo ? '-undo' : ''}`;
  const restart = parent.undo ? undefined : (parent.part?.workload?.restart ?? request.restart);
  return {
    ...request,
    restart,
    isChart: parent.part?.isChart,
    isVetted: parent.part?.workload?.isNew,
    errand: omit(parent, 'permit'),
    digest,
  };
}

export const pipelineStage: Extension = {
  // The input of an undo or of a release's stage names no change: the cluster has that. `restart` gets it past validation.
  amendInput(input, fromParent) {
    const { undo, part } = parentContextIn(fromParent) ?? {};
    return (undo ?? part) ? { ...(input as object), restart: true } : input;
  },
  amendRequest: asStage,
  // The workloads of a release are one change, which the release's token stands for.
  changeToApprove: ({ errand: parent }) => parent?.part && parent.key.split('-')[0],

  attach({ journal, steering, request, call }) {
    const { errand: parent, namespace } = request;
    if (!parent) return {};
    return {
      async prepare() {
        // An install starts many new workloads at once, so each is spared an activity: `begin` remembers for it.
        if (!parent.undo && !request.isVetted)
          await call('rememberWorkload', 'remember what is replaced, for an undo', { request });
      },

      /** A stage that moves no more pods frees its place under `concurrency`. A parent that has ended needs no word. */
      async onVerifying() {
        const { parent: pipeline, workflowId } = workflowInfo();
        await getExternalWorkflowHandle(pipeline?.workflowId ?? '')
          .signal('verifying', { workflowId })
          .catch(() => undefined);
      },

      /** The earlier pods get the configuration that they had. The pipeline's own abort names the latest. */
      async beforeRollback({ kind }) {
        const named = steering.abortPayloads.map((payload) => valueAt(payload, ['configs'])).findLast(Array.isArray);
        const own = kind === 'Problem' || parent.configsAlways ? parent.configs : undefined;
        const configs = (named as SnapshotRef[] | undefined) ?? own;
        if (!configs?.length) return;
        const task = { ref: { namespace, key: parent.key }, configs };
        journal.find(...(await call('restoreConfigFor', 'restore the configuration that it reads', task)).findings);
      },
    };
  },
};
