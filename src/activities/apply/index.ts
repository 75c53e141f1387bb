import type { ApplyRequest } from '../../manifests/apply-request.js';
import { isError } from '../../model/findings.js';
import { labelOfObject } from '../../model/object-kinds.js';
import { writtenBy } from '../../model/policy.js';
import { refTo } from '../../model/release.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { intentToApply, intentToGoOn, intentToWrite } from '../approvals/intents.js';
import { noteRequest } from '../pipeline/later-requests.js';
import { asActivity, type Runtime } from '../shared/attempt.js';
import type { Context } from '../shared/context.js';
import { outwaitingDenial } from '../shared/denial.js';
import { deleteSnapshots } from '../shared/undo-snapshot.js';
import { type AwaitTask, awaitObjects } from './await.js';
import { runJob, settleJob } from './job.js';
import { type ObjectTask, readLedger, refOf } from './ledger.js';
import { placed } from './object-preflight.js';
import { preflightApply } from './preflight.js';
import { applyStep, tidySteps } from './steps.js';
import { type UndoTask, undoApply } from './undo.js';
import { applyObjects } from './write.js';
import { asWritingActivity, whilePending } from '../shared/late-writes.js';

async function requireApproval({ api, policies }: Context, { object, request }: ObjectTask): Promise<void> {
  await policies?.require(await intentToGoOn(api, [object], request.namespace));
}

// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- the workflow's types derive from this
export function createApplyActivities(runtime: Runtime) {
  return {
    // The key is `stage`, not `request`, so that a namespace outside the worker's is refused rather than retried.
    checkApply: asActivity(
      runtime,
      async ({ api, policies }, { stage, alone }: { stage: ApplyRequest; alone?: WorkflowRef }) => {
        const { findings, changing } = await preflightApply(api, stage, [], runtime.namespaces);
        const objects = stage.objects.filter((_, index) => changing.includes(index));
        if (policies && !findings.some(isError)) {
          const intent = await intentToApply(api, objects, stage.namespace);
          await policies.require({ ...intent, basis: changing });
        }
        if (alone && !findings.some(isError)) await noteRequest(api, alone, await placed(api, stage.objects));
        const fields = objects.map(labelOfObject);
        return { findings, changing, change: findings.some(isError) ? undefined : { images: [], fields } };
      },
    ),
    applyObject: asWritingActivity(runtime, async (context, task: ObjectTask) => {
      await requireApproval(context, task);
      const { slots, changed } = await applyObjects(context, task, [task.object]);
      return { slots, written: changed.map(refTo) };
    }),
    awaitObjects: asActivity(runtime, (context, task: AwaitTask) =>
      outwaitingDenial(context, () => awaitObjects(context, task)),
    ),
    applyStep: asWritingActivity(runtime, applyStep),
    tidySteps: asActivity(runtime, tidySteps),
    runJob: asWritingActivity(runtime, async (context, task: ObjectTask) => {
      await requireApproval(context, task);
      return { ...(await runJob(context, task)), written: [refTo(task.object)] };
    }),
    settleJob: asActivity(runtime, (context, task: ObjectTask) =>
      outwaitingDenial(context, async () => {
        await context.policies?.requireNow({ written: [writtenBy(task.object)] }, 'Delete the Job, if it may go.');
        return settleJob(context.api, task);
      }),
    ),
    undoApply: asActivity(runtime, (context, task: UndoTask) => {
      const { api } = whilePending(context);
      return outwaitingDenial(
        context,
        async () => {
          if (context.policies) {
            const objects = (await readLedger(api, refOf(task))).map(({ object }) => object);
            await context.policies.require({
              ...intentToWrite(objects, task.request.namespace),
              restores: refOf(task),
            });
          }
          return undoApply(api, task);
        },
        ({ findings }) => findings,
      );
    }),
    forgetApply: asActivity(runtime, async ({ api }, task: Pick<ObjectTask, 'request' | 'key'>) => {
      await deleteSnapshots(api, refOf(task));
      return {};
    }),
  };
}
