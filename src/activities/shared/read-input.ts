import { type ApplyRequest, readApplyRequest } from '../../manifests/apply-request.js';
import { readRequest } from '../../manifests/read-request.js';
import { RELEASE_NAME, type ReleaseRequest, readReleaseRequest } from '../../manifests/release-request.js';
import { checkVerifiable } from '../../model/approvals-schema.js';
import { sameValue } from '../../model/digest.js';
import { type Finding, findingsOf } from '../../model/findings.js';
import { isObject, omit, valueAt } from '../../model/json.js';
import type { Pipeline, StageType } from '../../model/pipeline.js';
import type { Request } from '../../model/request.js';
import { onlyVerifies, parseSchedulerRequest, type SchedulerRequest } from '../../model/scheduler-request.js';
import { DNS_LABEL, formatTarget, parseTarget } from '../../model/target.js';
import type { WorkerConfig } from '../../model/worker-config.js';
import { checkStageInput, readPipeline } from '../../pipeline/read.js';
import type { Keys } from './attempt.js';

export type ReadInput<Valid = { request: Request }> = { namespace: string | null; target: string | null } & (
  | ({ valid: true; findings?: Finding[] } & Valid)
  | { valid: false; findings: Finding[] }
);

/**
 * Checks a rollout's input. This is an activity so that its answer is recorded: a later version that accepts more
 * must still replay the runs that this one refused.
 */
export function readInput(input: unknown, config?: WorkerConfig): ReadInput {
  try {
    const { request, findings } = readRequest(input);
    checkVerifiable(request.steps ?? [], config?.approvals);
    // The workflow has the manifest already, so history holds it again only if converting changed it.
    const unchanged = sameValue(request.manifest, valueAt(input, ['manifest']));
    return {
      valid: true,
      namespace: request.namespace,
      target: formatTarget(request.target),
      request: unchanged ? omit(request, 'manifest') : request,
      findings,
    };
  } catch (thrown) {
    return refusalOf(input, thrown);
  }
}

export function readSchedulerInput(input: unknown): ReadInput<{ request: SchedulerRequest; onlyVerifies: boolean }> {
  try {
    const request = parseSchedulerRequest(input);
    const target = request.target ? formatTarget(request.target) : null;
    return { valid: true, namespace: request.namespace, target, request, onlyVerifies: onlyVerifies(request) };
  } catch (thrown) {
    return refusalOf(input, thrown);
  }
}

/** A digest that may cover a Secret's values is recorded only under a key: archives keep it. */
function withKeyedDigest<Read extends { digest: string }>(read: Read, keys: Keys | undefined): Read {
  return { ...read, digest: keys?.keyed(read.digest)[0] ?? read.digest };
}

export function readApplyInput(input: unknown, keys?: Keys, inCluster?: boolean): ReadInput<{ request: ApplyRequest }> {
  try {
    const { request, findings } = readApplyRequest(input, keys?.encrypts, inCluster);
    return {
      valid: true,
      namespace: request.namespace,
      target: null,
      request: withKeyedDigest(request, keys),
      findings,
    };
  } catch (thrown) {
    const namespace = valueAt(input, ['namespace']);
    return {
      ...refusalOf(input, thrown),
      ...(typeof namespace === 'string' && DNS_LABEL.test(namespace) && { namespace }),
    };
  }
}

function refusalOf(input: unknown, thrown: unknown): ReadInput & { valid: false } {
  return { valid: false, ...subjectOf(input), findings: findingsOf(thrown) };
}

/** Even a refused run should be found under its workload. */
function subjectOf(input: unknown): Pick<ReadInput, 'namespace' | 'target'> {
  const { target, namespace = 'default' } = isObject(input) ? input : {};
  try {
    if (typeof target === 'string' && typeof namespace === 'string' && DNS_LABEL.test(namespace)) {
      return { namespace, target: formatTarget(parseTarget(target)) };
    }
  } catch {
    // The findings already say what is wrong with it.
  }
  return { namespace: null, target: null };
}

export function readPipelineInput(
  input: unknown,
  cluster: string,
  keys?: Keys,
  config?: WorkerConfig,
): ReadInput<{ pipeline: Pipeline }> {
  const text = (field: string): string | null => {
    const value = valueAt(input, [field]);
    return typeof value === 'string' ? value.slice(0, 100) : null;
  };
  const subject = { namespace: text('namespace') ?? 'default', target: `pipeline/${text('name') ?? ''}` };
  try {
    const pipeline = readPipeline(input, cluster, undefined, keys?.encrypts);
    checkVerifiable(pipeline.stages, config?.approvals);
    return { valid: true, ...subject, pipeline: withKeyedDigest(pipeline, keys) };
  } catch (thrown) {
    return { valid: false, ...subject, findings: findingsOf(thrown) };
  }
}

export function readReleaseInput(
  input: unknown,
  keys?: Keys,
): ReadInput<{ request: ReleaseRequest; isInline: boolean }> {
  const { name, namespace = 'default' } = isObject(input) ? input : {};
  const subject = {
    namespace: typeof namespace === 'string' && DNS_LABEL.test(namespace) ? namespace : null,
    target: typeof name === 'string' && RELEASE_NAME.test(name) ? `release/${name}` : null,
  };
  try {
    const { request, inline } = readReleaseRequest(input, keys?.encrypts);
    const findings = inline?.findings.slice(0, 20);
    return {
      valid: true,
      ...subject,
      request: withKeyedDigest(request, keys),
      isInline: inline !== undefined,
      findings,
    };
  } catch (thrown) {
    return { valid: false, ...subject, findings: findingsOf(thrown) };
  }
}

export function vetRetry(type: StageType, input: unknown, keys?: Keys): Finding[] {
  try {
    checkStageInput(type, input, keys?.encrypts);
    return [];
  } catch (thrown) {
    return findingsOf(thrown);
  }
}
