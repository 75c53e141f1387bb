// What each kind of work says of itself to the policies.
import type { KubeApi } from '../../kubernetes/api.js';
import { HOOK_PHASES } from '../../model/hooks.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';
import type { ChangeSummary } from '../../model/plan.js';
import { joinChanges, labelled, writtenBy } from '../../model/policy.js';
import type { ReleaseName } from '../../model/release.js';
import type { Request } from '../../model/request.js';
import { checksOf } from '../../model/steps.js';
import { findKind, formatTarget } from '../../model/target.js';
import { changedImages, type ObjectChange } from '../../release/change.js';
import { placed } from '../apply/object-preflight.js';
import type { Preflight } from '../rollout/preflight.js';
import type { Intent } from './policy-guard.js';

/** Adds what a plan's change leaves out, and an approver has to know: the size, `force`, and the input's own commands. */
export function forApprovers(
  { images, fields }: ChangeSummary,
  request: Pick<Request, 'hooks' | 'steps' | 'checks' | 'force'>,
  replicas?: number | null,
): ChangeSummary {
  const sized = fields.map((field) => (field === 'spec.replicas' ? `${field}, to ${replicas ?? ''}` : field));
  const hooks = HOOK_PHASES.filter((phase) => request.hooks?.[phase]).map((phase) => `run the ${phase} hook`);
  const jobs = checksOf(request).flatMap(({ name, job }) => (job ? `run the job of check ${name}` : []));
  const force = request.force ? ['force: go past the errors of the pre-flight'] : [];
  return { images, fields: [...sized, ...hooks, ...jobs, ...force] };
}

export function intentToRoll(request: Request, { change, resolution, proposal }: Preflight): Intent {
  const { namespace, target, errand: parent } = request;
  return {
    written: [namespace],
    change: forApprovers(change, request, proposal.wanted.spec.replicas),
    places: [{ namespace, target: formatTarget(target) }],
    basis: [change, resolution.revision, resolution.scheduler?.edit],
    restores: parent?.undo ? { namespace, key: parent.key } : undefined,
  };
}

function labelFrom(home: string, object: KubeObject): string {
  const { namespace = home } = object.metadata;
  return `${labelOfObject(object)}${namespace === home ? '' : ` in ${namespace}`}`;
}

/** Each object has a namespace only if its kind does. */
export function intentToWrite(objects: KubeObject[], home: string): Intent {
  const changes = objects.map((object) => ({
    images: labelled(labelOfObject(object), { images: changedImages(undefined, object), fields: [] }).images,
    fields: [labelFrom(home, object)],
  }));
  const written = objects.map(writtenBy);
  const places = written.map((namespace) => ({ namespace: namespace ?? home }));
  return { written, change: joinChanges(changes), places };
}

/** The same for objects as a manifest has them. */
export async function intentToApply(api: KubeApi, objects: KubeObject[], home: string): Promise<Intent> {
  return intentToWrite(await placed(api, objects), home);
}

/** For a run that is under way. Its one approval also covers what comes after these objects. */
export async function intentToGoOn(api: KubeApi, objects: KubeObject[], home: string): Promise<Intent> {
  const { change, ...intent } = await intentToApply(api, objects, home);
  return { ...intent, change: { ...change, fields: [...change.fields, 'and what else this run has yet to write'] } };
}

const NAMESPACE = 'namespace/';

/**
 * A release's records are in its own namespace, so any revision writes there. `rollbackHooks` are approved with the
 * rest, so that the way back does not wait for them.
 */
export function intentToRelease(
  { name, namespace: home }: ReleaseName,
  objects: Pick<ObjectChange, 'object' | 'namespace' | 'action'>[],
  change: ChangeSummary,
  rollbackHooks: KubeObject[] = [],
): Intent {
  const changing = objects.filter(({ action }) => action !== 'wait');
  const written = changing.map(
    ({ object, namespace }) => namespace ?? (object.startsWith(NAMESPACE) ? object.slice(NAMESPACE.length) : null),
  );
  const workloads = changing.flatMap(({ object: target, namespace = home }) =>
    findKind(target.split('/')[0] ?? '') ? { namespace, target } : [],
  );
  const hooks = objects.length > 0 ? rollbackHooks : [];
  const { images, fields } =
    changing.length > 0 ? change : { images: [], fields: [`record a revision of release ${name}`] };
  return {
    written: [home, ...written, ...hooks.map(writtenBy)],
    change: { images, fields: [...fields, ...hooks.map((hook) => `after a failure, run ${labelFrom(home, hook)}`)] },
    places: workloads.length > 0 ? workloads : [{ namespace: home }],
  };
}

/** Of the stages of a pipeline on one cluster, by their names. */
export function intentOfStages(stages: [string, Intent][]): Intent {
  const change = joinChanges(stages.map(([name, intent]) => labelled(`stage ${name}`, intent.change)));
  return {
    written: stages.flatMap(([, { written }]) => written),
    change,
    places: stages.flatMap(([, { places }]) => places),
    basis: stages.map(([name, intent]) => [name, intent.change]),
  };
}
