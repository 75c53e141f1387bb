import type { ApplyRequest } from '../../manifests/apply-request.js';
import { isError } from '../../model/findings.js';
import { labelOfObject } from '../../model/object-kinds.js';
import { refTo } from '../../model/release.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { noteRequest } from '../pipeline/later-requests.js';
import { asActivity, type Runtime } from '../shared/attempt.js';
import { outwaitingDenial } from '../shared/denial.js';
import { deleteSnapshots } from '../shared/undo-snapshot.js';
import { type AwaitTask, awaitObjects } from './await.js';
import { runJob, settleJob } from './job.js';
import { type ObjectTask, refOf } from './ledger.js';
import { placed } from './object-preflight.js';
import { preflightApply } from './preflight.js';
import { applyStep, tidySteps } from './steps.js';
import { type UndoTask, undoApply } from './undo.js';
import { applyObjects } from './write.js';
import { asWritingActivity, whilePending } from '../shared/late-writes.js';

// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- the workflow's types derive from this
export function createApplyActivities(runtime: Runtime) {
  return {
    // The key is `stage`, not `request`, so that a namespace outside the worker's is refused rather than retried.
    checkApply: asActivity(runtime, async ({ api }, { stage, alone }: { stage: ApplyRequest; alone?: WorkflowRef }) => {
      const { findings, changing } = await preflightApply(api, stage, [], runtime.namespaces);
      if (alone && !findings.some(isError)) await noteRequest(api, alone, await placed(api, stage.objects));
      const fields = stage.objects.filter((_, index) => changing.includes(index)).map(labelOfObject);
      return { findings, changing, change: findings.some(isError) ? undefined : { images: [], fields } };
    }),
    applyObject: asWritingActivity(runtime, async (context, task: ObjectTask) => {
      const { slots, changed } = await applyObjects(context, task, [task.object]);
      return { slots, written: changed.map(refTo) };
    }),
    awaitObjects: asActivity(runtime, (context, task: AwaitTask) =>
      outwaitingDenial(context, () => awaitObjects(context, task)),
    ),
    applyStep: asWritingActivity(runtime, applyStep),
    tidySteps: asActivity(runtime, tidySteps),
    runJob: asWritingActivity(runtime, async (context, task: ObjectTask) => ({
      ...(await runJob(context, task)),
      written: [refTo(task.object)],
    })),
    settleJob: asActivity(runtime, (context, task: ObjectTask) =>
      outwaitingDenial(context, () => settleJob(context.api, task)),
    ),
    undoApply: asActivity(runtime, (context, task: UndoTask) => {
      const { api } = whilePending(context);
      return outwaitingDenial(
        context,
        () => undoApply(api, task),
        ({ findings }) => findings,
      );
    }),
    forgetApply: asActivity(runtime, async ({ api }, task: Pick<ObjectTask, 'request' | 'key'>) => {
      await deleteSnapshots(api, refOf(task));
      return {};
    }),
  };
}
