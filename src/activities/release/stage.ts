import { readReleaseStage } from '../../manifests/release-request.js';
import { type Finding, info, isError } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { count } from '../../model/wording.js';
import { summaryOf } from '../../release/change.js';
import { lastGood } from '../../release/history.js';
import { intentToRelease } from '../approvals/intents.js';
import type { Intent } from '../approvals/policy-guard.js';
import type { Planner } from '../pipeline/planner.js';
import { checkAccess } from './access.js';
import { isNews, operationFor } from './choose.js';
import { readHistory } from './helm-store.js';
import { lacksNamespace } from './namespace.js';
import { changesIn, rollbackHooksOf } from './plan.js';
import { reviewRelease } from './review.js';

/** The pre-flight of a pipeline's stage that is a release. */
export async function preflightReleaseStage(
  planner: Planner,
  input: unknown,
  earlier: KubeObject[],
): Promise<{
  namespace: string;
  target: string;
  message: string;
  findings: Finding[];
  others?: KubeObject[];
  intent?: Intent;
}> {
  const { api, namespaces } = planner;
  const { request, inline } = readReleaseStage(input, planner.keys?.encrypts ?? false);
  const subject = { namespace: request.namespace, target: `release/${request.name}` };
  await checkAccess(planner, request.namespace);
  if (!inline) {
    const change = {
      images: [],
      fields: [`go back to ${request.toRevision ? `revision ${request.toRevision}` : 'the revision before'}`],
    };
    const intent = { ...intentToRelease(request, [], change), change };
    return { ...subject, message: 'It goes back to an earlier revision.', findings: [], intent };
  }

  const content = { version: 1, salt: '', ...inline } as const;
  const history = await readHistory(api, request);
  const isHomeless = await lacksNamespace(
    api,
    request.namespace,
    [...earlier, ...inline.objects],
    request.createNamespace,
  );
  const proposed = {
    request,
    isHomeless,
    source: request,
    content,
    history,
    operation: operationFor(history, content),
  };
  const review = await reviewRelease({ api, namespaces }, proposed);
  const errors = review.findings.filter(isError);
  const changes = changesIn(review, request.prune);
  const isDue = planner.policies && (changes.length > 0 || (await isNews(api, history, content)));
  const hooks = await rollbackHooksOf(api, isDue ? lastGood(history)?.source : undefined);
  const intent = isDue ? intentToRelease(request, changes, summaryOf(changes, request.namespace), hooks) : undefined;
  const planned = { ...subject, others: review.objects, intent };
  if (errors.length === 0 || earlier.length === 0)
    return {
      ...planned,
      message: `Would change ${count(changes.length, 'object')}.`,
      findings: review.findings,
    };
  const message = 'It may rest on what an earlier stage makes, so it is checked when its turn comes.';
  return {
    ...planned,
    message,
    findings: [
      info(
        'Unchecked',
        message,
        '',
        errors.map((finding) => finding.message),
      ),
    ],
  };
}
