import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError } from '../../kubernetes/api-error.js';
import { dryRun } from '../../kubernetes/dry-run.js';
import type { Resource } from '../../kubernetes/resources.js';
import { afterApplying } from '../../manifests/apply-merge.js';
import { hideValues } from '../../manifests/secret-values.js';
import { type Finding, overrule, Problem } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';

/** What to send, and what the server would store. With `force`, a field that it drops is only a warning. */
export async function preview(
  api: KubeApi,
  resource: Resource,
  manifest: KubeObject,
  live: KubeObject | undefined,
  force = false,
): Promise<{ merged: KubeObject; stored: KubeObject; findings: Finding[] }> {
  const [served, merged] = [api.serving(resource), afterApplying(manifest, live)];
  try {
    return { merged, stored: await dryRun(served, merged, { given: manifest }), findings: [] };
  } catch (thrown) {
    if (!force || !(thrown instanceof Problem)) throw thrown;
    return { merged, stored: await dryRun(served, merged, { force }), findings: overrule(faultsOf(manifest, thrown)) };
  }
}

const REASON_FOLLOWS = /^.*(denied the request|not currently held): *\n/;
const QUOTED_VALUE = /(?<=(?:Invalid|Unsupported|Duplicate) value): (?:"(?:[^"\\]|\\.)*"|[^\s"]*[{[].*)/g;

/** The server quotes the values that it objects to, and in a merged object they may be live ones. */
export function withoutValues(message: string): string {
  // Later lines may be a diff of the object. After these words, they are the reason.
  const [line = ''] = REASON_FOLLOWS.test(message) ? [message.replace(/\s+/g, ' ').trim()] : message.split('\n');
  return line.replace(QUOTED_VALUE, (quoted) => (quoted.endsWith('"') ? '' : (/: [^:{}"]+$/.exec(quoted)?.[0] ?? '')));
}

/** The findings of a lasting failure, under the object's name. Anything that may pass is thrown on, to be retried. */
export function faultsOf(object: KubeObject, caught: unknown): Finding[] {
  const thrown = caught instanceof ApiError ? new ApiError(caught.status, hideValues(object, caught.message)) : caught;
  const lasting = thrown instanceof ApiError && !thrown.isTransient;
  if (!lasting && !(thrown instanceof Problem)) throw thrown;
  return (thrown instanceof Problem ? thrown.findings : [thrown.toFinding()]).map((finding) => ({
    ...finding,
    message: `${labelOfObject(object)}: ${withoutValues(finding.message)}`,
  }));
}

export function naming<T>(object: KubeObject, work: Promise<T>): Promise<T> {
  return work.catch((thrown: unknown) => {
    throw new Problem(...faultsOf(object, thrown));
  });
}
