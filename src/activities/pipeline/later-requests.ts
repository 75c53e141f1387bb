import { asyncLocalStorage } from '@temporalio/activity';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { error, type Finding, findingsOf } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';
import { isBare, type Target } from '../../model/target.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { isRunning, latestRunOf } from '../../temporal/runs.js';
import type { TimedRequest } from '../../workloads/driver.js';
import {
  amendReservations,
  COMMON_NAMESPACE,
  keyOf,
  type LaterRequest,
  type Reservation,
  readReservations,
} from './reservations.js';

/** How many requests are kept for each object. The latest may have failed, so one is not enough. */
const KEPT_REQUESTS = 5;

export function objectFor(namespace: string, { kind, name }: Target): KubeObject {
  return { apiVersion: '', kind, metadata: { name, namespace } };
}

function placesOf(objects: KubeObject[]): string[] {
  return [...new Set([...objects.flatMap(({ metadata }) => metadata.namespace ?? []), COMMON_NAMESPACE])];
}

/** A run that finds an object unchanged leaves no trace on it. So it tells each pipeline that might take it back. */
export async function noteRequest(
  api: KubeApi,
  by: WorkflowRef,
  objects: KubeObject[],
  sizeOnly?: boolean,
): Promise<void> {
  const at = Date.now();
  const add = (reservation: Reservation): Reservation => {
    // A bare controller's successor has a name that no plan knew.
    const reserved = objects.filter((each) => reservation.objects.includes(keyOf(each)) || isBare(each));
    const requests = reserved.map(keyOf).reduce((known, object) => {
      const isAlike = (other: LaterRequest): boolean => other.object === object && other.sizeOnly === sizeOnly;
      const earlier = known.filter((other) => isAlike(other) && other.by.firstRunId !== by.firstRunId);
      return [
        ...known.filter((other) => !isAlike(other)),
        ...[...earlier, { object, by, at, sizeOnly }].slice(-KEPT_REQUESTS),
      ];
    }, reservation.requests);
    return { ...reservation, requests };
  };
  // A Lease that cannot be read is no reason to refuse a run that needs none.
  const note = (namespace: string): Promise<unknown> => amendReservations(api, namespace, (found) => found.map(add));
  await Promise.all(placesOf(objects).map((namespace) => unless([403], note(namespace)).catch(findingsOf)));
}

/** `noteRequest` for a rollout. A pipeline's stage skips it, since its lock keeps other pipelines from its objects. */
export async function noteRollout(
  api: KubeApi,
  { workflowId, firstRunId }: WorkflowRef,
  request: TimedRequest,
  targets: Target[],
): Promise<void> {
  const { errand: parent, namespace, image, images, manifest, restart, toRevision, newController, scheduler } = request;
  if (parent) return;
  const asksForVersion = [image, images, manifest, restart, toRevision, newController, scheduler].some(
    (change) => change !== undefined,
  );
  const objects = targets.map((target) => objectFor(namespace, target));
  await noteRequest(api, { workflowId, firstRunId }, objects, asksForVersion ? undefined : true);
}

/** What other runs have asked of an object since a stage wrote it, unless they failed. */
export async function requestsSince(api: KubeApi, object: KubeObject, since = 0): Promise<LaterRequest[]> {
  const places = await Promise.all(
    placesOf([object]).map((namespace) => unless([403], readReservations(api, namespace))),
  );
  const later = places
    .flatMap((reservations = []) => reservations.flatMap(({ requests }) => requests))
    .filter((request) => request.object === keyOf(object) && request.at > since);
  const standing: LaterRequest[] = [];
  for (const request of later) {
    const activity = asyncLocalStorage.getStore();
    if (request.by.workflowId === activity?.info.workflowExecution?.workflowId) continue;
    // Only a good outcome completes a workflow. One that Temporal has forgotten, or `recover` cannot ask about, may have.
    const run = activity && (await latestRunOf(activity.client, request.by));
    if (!run || isRunning(run) || ['COMPLETED', 'CONTINUED_AS_NEW'].includes(run.status.name)) standing.push(request);
  }
  return standing;
}

export function askedForSince(object: KubeObject, { by }: LaterRequest): Finding {
  return error(
    'OtherWriter',
    `Workflow ${by.workflowId} has asked for ${labelOfObject(object)} as it is now, since this stage, so it is not undone.`,
    'To go back all the same, ask for the earlier version in a new run.',
  );
}
