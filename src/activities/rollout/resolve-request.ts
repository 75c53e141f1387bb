import type { KubeApi } from '../../kubernetes/api.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import type { LockRecord, Resolution } from '../../lock/lease.js';
import type { PreflightReader } from './preflight-reader.js';
import { chooseRevision } from '../../manifests/revisions.js';
import { type Finding, invalidInput, problem, warning } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { formatTarget } from '../../model/target.js';
import { maskKeys } from '../../scheduler/upgrade-rules.js';
import { checkStillOurs, reversalOf } from '../pipeline/workload-snapshot.js';
import { unprovenIn, withFailures } from './rejections.js';
import { preflightUpgrade } from '../scheduler/plan.js';
import { fullStopTo } from '../scheduler/undo.js';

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
  const earlier = lock?.requestDigest === request.digest ? lock.resolution : undefined;
  const { target, namespace, toRevision, replicas, manifest } = request;
  // A scheduler's live template would not be the one to convert, and a pinned Service would lose its pods.
  if (lock && !earlier && (request.scheduler ?? lock.resolution.pins))
    throw problem(
      'Busy',
      `${formatTarget(target)} is half way through ${request.scheduler ? 'another change, and a scheduler upgrade' : 'a blue-green rollout, and another change'} cannot start from there.`,
      `Abort that one. If it was abandoned, run: rollward recover ${formatTarget(target)} -n ${namespace} --revert`,
    );
  const autoscalers = await reader.listHere<Autoscaler>('autoscalers', 'HorizontalPodAutoscaler');
  const autoscaler = autoscalers?.find(
    ({ spec: { scaleTargetRef: ref } }) => ref.kind === target.kind && ref.name === target.name,
  )?.metadata.name;

  const findings: Finding[] = [];
  const size = replicas ?? manifest?.spec.replicas;
  if (autoscaler && size !== undefined) {
    const owns = `HorizontalPodAutoscaler ${autoscaler} owns the size of ${formatTarget(target)}`;
    const onlySize = [
      request.image,
      request.images,
      manifest,
      request.restart,
      toRevision,
      request.newController,
    ].every((change) => change === undefined);
    if (onlySize)
      throw problem(
        'OtherWriter',
        `${owns}, and would undo replicas ${size}.`,
        'Change its minReplicas and maxReplicas instead.',
      );
    findings.push(warning('OtherWriter', `${owns}, so replicas ${size} is not applied.`, 'Leave replicas out.'));
  }

  if (request.errand?.undo && !earlier) await checkStillOurs(api, { namespace, key: request.errand.key });

  let revision = earlier?.revision;
  if (toRevision !== undefined && revision === undefined) {
    const revisions = await driverFor(target).revisions?.(api, namespace, target.name);
    if (!revisions)
      throw invalidInput(
        `toRevision: a bare ${target.kind} keeps no earlier revisions.`,
        'Roll it to the earlier image or manifest.',
      );
    const chosen = chooseRevision(withFailures(revisions, lock ? unprovenIn(lock) : []), toRevision, target);
    revision = chosen.revision.controller;
    findings.push(chosen.finding);
  }

  let scheduler = earlier?.scheduler;
  if (request.scheduler && !scheduler) {
    const { edit, report, file, findings: found } = await preflightUpgrade(api, request, request.scheduler);
    scheduler = { edit, report: request.dryRun ? { ...report, file: maskKeys(file) } : report };
    findings.push(...found);
  }
  const requestedAt = earlier?.requestedAt ?? request.requestedAt;
  const twoLeaders = revision !== undefined && !earlier ? await fullStopTo(api, request, revision) : undefined;
  if (twoLeaders) findings.push(twoLeaders);
  const undoesFullStop = twoLeaders ? true : request.errand?.fullStop;
  const fullStop = undoesFullStop ?? lock?.resolution.fullStop ?? scheduler?.report.fullStop;
  return { resolution: { requestedAt, autoscaler, revision, scheduler, fullStop, pins: earlier?.pins }, findings };
}

/** The request as the drivers take it. */
export async function withResolution(
  api: KubeApi,
  request: TimedRequest,
  { requestedAt, autoscaler, revision, scheduler, fullStop }: Resolution,
): Promise<TimedRequest> {
  const { target, namespace } = request;
  const resolved = {
    ...request,
    requestedAt,
    ...(autoscaler !== undefined && { keepsSize: true, replicas: undefined }),
    containerEdit: scheduler?.edit,
    ...(fullStop && { strategy: 'recreate' as const }),
  };
  if (request.errand?.undo) return { ...resolved, ...(await reversalOf(api, request, request.errand)) };
  if (revision === undefined) return resolved;
  const revisions = await driverFor(target).revisions?.(api, namespace, target.name);
  const template = revisions?.find(({ controller }) => controller === revision)?.template;
  if (!template)
    throw problem(
      'NoEarlierVersion',
      `${revision}, which had the template of that revision, has been deleted.`,
      'Roll to its image or manifest.',
    );
  return { ...resolved, template };
}
