import type { KubeApi } from '../../kubernetes/api.js';
import { halfWayThrough } from '../../lock/interruptions.js';
import type { LockRecord, Resolution } from '../../lock/lease.js';
import { chooseRevision } from '../../manifests/revisions.js';
import { type Finding, invalidInput, problem } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { checkAutoscaledSize } from '../../planning/preflight/autoscaler.js';
import { routerOf } from '../../traffic/index.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { EXTENSIONS } from '../extensions.js';
import type { PreflightReader } from './preflight-reader.js';
import { unprovenIn, withFailures } from './rejections.js';

interface Autoscaler extends KubeObject {
  spec: { scaleTargetRef: { kind: string; name: string } };
}

/** Settles what a request means on the cluster as it is now. The lock keeps the answer, since the rollout moves it. */
export async function resolveRequest(
  api: KubeApi,
  reader: PreflightReader,
  request: TimedRequest,
  lock?: LockRecord,
): Promise<{ resolution: Resolution; findings: Finding[] }> {
  const { target, namespace, toRevision, requestedAt } = request;
  const isResumed = lock?.requestDigest === request.digest;
  // Another change would take away the pods that have the traffic.
  const router = lock && routerOf(lock);
  if (router && !router.without && !isResumed)
    throw halfWayThrough(request, `a ${router.name} rollout`, 'another change');

  const autoscalers = await reader.listHere<Autoscaler>('autoscalers', 'HorizontalPodAutoscaler');
  const autoscaler = autoscalers?.find(
    ({ spec: { scaleTargetRef: ref } }) => ref.kind === target.kind && ref.name === target.name,
  )?.metadata.name;
  const findings = checkAutoscaledSize(autoscaler, request);
  const fullStop = lock?.resolution.fullStop;
  const resumed = isResumed && (router?.without?.(lock) ?? lock).resolution;
  const resolution: Resolution = { requestedAt, fullStop, ...resumed, autoscaler };

  if (toRevision !== undefined && resolution.revision === undefined) {
    const revisions = await driverFor(target).history?.revisions(api, namespace, target.name);
    if (!revisions)
      throw invalidInput(
        `toRevision: a bare ${target.kind} keeps no earlier revisions.`,
        'Roll it to the earlier image or manifest.',
      );
    const chosen = chooseRevision(withFailures(revisions, lock ? unprovenIn(lock) : []), toRevision, target);
    resolution.revision = chosen.revision.controller;
    findings.push(chosen.finding);
  }

  for (const extension of EXTENSIONS) {
    const resolved = await extension.resolve?.({ api, request, resolution, lock, isResumed });
    Object.assign(resolution, resolved?.resolution);
    findings.push(...(resolved?.findings ?? []));
  }
  return { resolution, findings };
}

/** The request as the drivers take it. */
export async function withResolution(
  api: KubeApi,
  request: TimedRequest,
  resolution: Resolution,
): Promise<TimedRequest> {
  const { target, namespace } = request;
  const { requestedAt, autoscaler, revision, fullStop } = resolution;
  const resolved = {
    ...request,
    requestedAt,
    ...(autoscaler !== undefined && { keepsSize: true, replicas: undefined }),
    ...(fullStop && { strategy: 'recreate' as const }),
  };
  for (const extension of EXTENSIONS) Object.assign(resolved, await extension.amendRequest?.(api, request, resolution));
  if (revision === undefined) return resolved;
  const revisions = await driverFor(target).history?.revisions(api, namespace, target.name);
  const template = revisions?.find(({ controller }) => controller === revision)?.template;
  if (!template)
    throw problem(
      'NoEarlierVersion',
      `${revision}, which had the template of that revision, has been deleted.`,
      'Roll to its image or manifest.',
    );
  return { ...resolved, template };
}
