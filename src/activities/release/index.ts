import { Context as ActivityContext } from '@temporalio/activity';
import { readReleaseRequest } from '../../manifests/release-request.js';
import type { ReleaseObjects } from '../../manifests/release-objects.js';
import { isError } from '../../model/findings.js';
import { type ChangeSummary, NO_PLAN } from '../../model/plan.js';
import { summaryOf } from '../../release/change.js';
import { intentToRelease } from '../approvals/intents.js';
import { type Planner, vetRollout } from '../pipeline/planner.js';
import { standingOf } from '../rollout/owners.js';
import { asActivity, type Runtime } from '../shared/attempt.js';
import type { Context } from '../shared/context.js';
import { checkAccess } from './access.js';
import { createNamespace, lacksNamespace } from './namespace.js';
import { changesIn, findRollbackHooks, planRelease, type ReleasePlanTask, rollbackHooksOf } from './plan.js';
import { prune } from './prune.js';
import { closeRevision, discardContent, openRevision } from './revision.js';
import { newSalt, readLedger, storeContent } from './store.js';
import { asWritingActivity } from '../shared/late-writes.js';
import { checkAsNew } from './review.js';

/**
 * A first revision is all of the run's input, over the images of any workloads that it adopts. So one approval does for
 * it, before and after its namespace is created.
 */
const firstRevision = ({ images }: ChangeSummary): unknown => images.filter(({ from }) => from !== null);

// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- the workflow's types derive from this
export function createReleaseActivities(runtime: Runtime, plannerFor: (context: Context) => Planner) {
  return {
    storeManifests: asActivity(runtime, async (context, { release }: { release: unknown }) => {
      const { api } = context;
      const { request, inline } = readReleaseRequest(release, true);
      const { objects, updatePercents } = inline as ReleaseObjects;
      await checkAccess(plannerFor(context), request.namespace);
      const salt = (await readLedger(api, request))?.salt ?? newSalt();
      const content = { version: 1, salt, objects, updatePercents } as const;
      if (await lacksNamespace(api, request.namespace, objects, request.createNamespace)) {
        const changes = changesIn(await checkAsNew(api, request, content), false);
        const intent = intentToRelease(request, changes, summaryOf(changes, request.namespace));
        await context.policies?.require({ ...intent, basis: firstRevision(intent.change) });
        await createNamespace(api, request);
      }
      return { stored: await storeContent(api, request, content) };
    }),
    planRelease: asActivity(runtime, async (context, task: ReleasePlanTask) => {
      const planner = plannerFor(context);
      await checkAccess(planner, task.release.namespace);
      const { client } = ActivityContext.current();
      // The children of an earlier run of the release are dealt with by its lock.
      const earlier = (await readLedger(context.api, task.release))?.open?.workflow.workflowId;
      const plan = await planRelease(
        {
          api: context.api,
          namespaces: runtime.namespaces,
          vet: (request, exists) => vetRollout(planner, request, exists),
          isInTheWay: async (owner) =>
            !(earlier && owner.type === 'workflow' && owner.workflowId.startsWith(`${earlier}/`)) &&
            (await standingOf(client, owner)) !== 'ended',
        },
        task,
      );
      const { revision, report, objects, change, findings, fallback } = plan;
      if (context.policies && revision && !findings.some(isError)) {
        // A pipeline's undo is itself a way back, and waits for nothing that it may not need.
        const hooks = await rollbackHooksOf(context.api, task.undoes ? undefined : fallback);
        await context.policies.require({
          ...intentToRelease(task.release, objects, change, hooks),
          basis: report.previous === null ? firstRevision(change) : [report.previous, revision.source, change],
        });
      }
      return plan;
    }),
    openRevision: asWritingActivity(runtime, async (context, task: Parameters<typeof openRevision>[1]) => {
      // A policy has appeared since the plan. The run gives up its lock and plans again, which shows the whole change.
      const demand = await context.policies?.demandFor(intentToRelease(task.revision.source, [], NO_PLAN.change));
      return demand ? { opened: false } : openRevision(context, task);
    }),
    findRollbackHooks: asWritingActivity(runtime, findRollbackHooks),
    prune: asWritingActivity(runtime, prune),
    closeRevision: asWritingActivity(runtime, closeRevision),
    discardContent: asActivity(runtime, discardContent),
  };
}
