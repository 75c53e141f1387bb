import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { readLive } from '../../kubernetes/discovery.js';
import { asLabelSelector, type Owner } from '../../kubernetes/source.js';
import { isWorkload } from '../../manifests/choose.js';
import type { Finding } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { KubeObject, Pod } from '../../model/kubernetes.js';
import { isA, isCustom, labelOfObject } from '../../model/object-kinds.js';
import { writtenBy } from '../../model/policy.js';
import { type ObjectRef, type Source, stubOf } from '../../model/release.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { selects } from '../../planning/preflight/selectors.js';
import { hasEnded, isTerminating } from '../../planning/scaling/readiness.js';
import { reasonNotToPrune } from '../../release/marks.js';
import { poll } from '../apply/poll.js';
import { faultsOf } from '../apply/preview.js';
import type { Context } from '../shared/context.js';
import { findStrays, leftFinding, membersOf, needersAmong, type Stray } from './inventory.js';
import { loadSource } from './source.js';
import { readLedger } from './store.js';

export interface PruneTask {
  request: { namespace: string; progressDeadline: number };
  source: Source;
  workflow: WorkflowRef;
}

export interface Pruned {
  pruned: ObjectRef[];
  /** These stay in the inventory. */
  deferred: ObjectRef[];
  findings: Finding[];
}

const FINALIZER_PATIENCE_MS = 60_000;
const MOST_FINDINGS = 30;

const hasPods = (object: KubeObject): boolean => isWorkload(object) || isA(object, 'Job', 'CronJob', 'Pod');

/** Deletes what the open revision no longer has. An object goes only after the pods that may be using it. */
export async function prune(context: Context, { request, source, workflow }: PruneTask): Promise<Pruned> {
  const { api } = context;
  const [{ open, inventory = [] } = {}, content] = await Promise.all([
    readLedger(api, source),
    loadSource(api, source),
  ]);
  if (open?.workflow.firstRunId !== workflow.firstRunId) return { pruned: [], deferred: [], findings: [] };
  const members = membersOf(content);
  const strays = await findStrays(api, source, inventory, open.objects, members);
  const due = (isOne: (live: KubeObject) => boolean): Stray[] =>
    strays.filter(({ found, reason }) => found && !reason && isOne(found.live));
  const livesOf = (some: Stray[]): KubeObject[] => some.flatMap(({ found }) => found?.live ?? []);
  const remove = (some: Stray[]): Promise<unknown> => pLimit(8).map(some, (stray) => deleteStray(api, source, stray));
  const podsGone = (leaving: KubeObject[]): Promise<Pod[]> =>
    awaitOldPods(context, request.progressDeadline, livesOf(due(() => true)), members.filter(isWorkload), leaving);

  await context.policies?.requireNow({ written: livesOf(due(() => true)).map(writtenBy) }, 'The next deploy prunes.');
  const [custom, workloads] = [due(isCustom), due(hasPods)];
  const rest = due((live) => !isCustom(live) && !hasPods(live));
  let pods = await podsGone([]);
  // An operator has to outlive its resources, or their finalizers would stay.
  await remove(custom);
  await poll(api, workloads.length > 0 ? FINALIZER_PATIENCE_MS : 0, async () => {
    for (const { found, reason } of custom)
      if (found && !reason && (await readLive(api, found.resource, found.live))) return false;
    return true;
  });
  await remove(workloads);
  if (workloads.length > 0) pods = await podsGone(livesOf(workloads.filter(({ reason }) => !reason)));
  const neededBy = needersAmong(pods);
  for (const stray of rest) {
    const user = stray.found && neededBy(stray.found.live);
    if (user) Object.assign(stray, { reason: `${labelOfObject(user)} still needs it`, isDeferred: true });
  }
  await remove(rest.filter(({ reason }) => !reason));

  const refsOf = (some: Stray[]): ObjectRef[] => some.map(({ ref }) => ref);
  const left = strays.filter(({ reason }) => reason);
  return {
    pruned: refsOf(strays.filter(({ reason }) => !reason)),
    deferred: refsOf(left.filter(({ isDeferred }) => isDeferred)),
    findings: left.slice(0, MOST_FINDINGS).map(leftFinding),
  };
}

/** The deletion is conditional on what was judged. If the object stays, its `reason` says why. */
async function deleteStray(api: KubeApi, source: Source, stray: Stray): Promise<void> {
  if (!stray.found) return;
  const { resource } = stray.found;
  try {
    for (let live: KubeObject | undefined = stray.found.live; live; live = await readLive(api, resource, live)) {
      stray.reason = reasonNotToPrune(live, source);
      if (
        stray.reason ??
        (await unless(
          [409],
          api
            .serving(resource)
            .delete(live)
            .then(() => true),
        ))
      )
        return;
    }
  } catch (thrown) {
    Object.assign(stray, { reason: faultsOf(stubOf(stray.ref), thrown)[0]?.message, isDeferred: true });
  }
}

/** Waits for the terminating pods of the workloads that stay, and all pods of those that are `leaving`. Gives the rest. */
async function awaitOldPods(
  { api, report }: Context,
  patienceMs: number,
  strays: KubeObject[],
  staying: KubeObject[],
  leaving: KubeObject[],
): Promise<Pod[]> {
  const namespaces = new Set(
    [...strays, ...(strays.length > 0 ? staying : [])].flatMap(({ metadata }) => metadata.namespace ?? []),
  );
  const isOf = (pod: Pod, owners: KubeObject[]): boolean =>
    owners.some(
      (owner) =>
        owner.metadata.namespace === pod.metadata.namespace &&
        valueAt(owner, ['spec', 'selector']) &&
        selects(asLabelSelector(owner as Owner), pod.metadata.labels),
    );
  let pods: Pod[] = [];
  await poll(api, patienceMs, async () => {
    const lists = await Promise.all(
      [...namespaces].map((namespace) => unless([403], api.list<Pod>({ kind: 'Pod', namespace }))),
    );
    pods = lists.flatMap((list) => list?.items ?? []).filter((pod) => !hasEnded(pod));
    const old = pods.find((pod) => (isOf(pod, staying) ? isTerminating(pod) : isOf(pod, leaving)));
    if (old) report({ message: `Waiting for pod ${old.metadata.name} to go, before pruning.` });
    return !old;
  });
  return pods;
}
