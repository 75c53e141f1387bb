// What each kind of work says of itself to the policies.
import type { KubeApi } from '../../kubernetes/api.js';
import type { Resolution } from '../../lock/lease.js';
import { HOOK_PHASES } from '../../model/hooks.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';
import type { ChangeSummary } from '../../model/plan.js';
import { joinChanges, labelled, writtenBy } from '../../model/policy.js';
import type { ReleaseName } from '../../model/release.js';
import type { Request } from '../../model/request.js';
import { checksOf } from '../../model/steps.js';
import { findKind, formatTarget } from '../../model/target.js';
import type { ObjectChange } from '../../release/change.js';
import { placed } from '../apply/object-preflight.js';
import type { Intent } from './policy-guard.js';

/** Hooks and job checks run the input's own commands, so an approver is told of them too. */
export function withCommands(
  change: ChangeSummary,
  request: Pick<Request, 'hooks' | 'steps' | 'checks'>,
): ChangeSummary {
  const hooks = HOOK_PHASES.filter((phase) => request.hooks?.[phase]).map((phase) => `run the ${phase} hook`);
  const jobs = checksOf(request).flatMap(({ name, job }) => (job ? `run the job of check ${name}` : []));
  return { ...change, fields: [...change.fields, ...hooks, ...jobs] };
}

export function intentToRoll(
  request: Request,
  { change, resolution }: { change: ChangeSummary; resolution: Resolution },
): Intent {
  const { namespace, target, errand: parent } = request;
  return {
    written: [namespace],
    change: withCommands(change, request),
    places: [{ namespace, target: formatTarget(target) }],
    basis: [change, resolution.revision, resolution.scheduler?.edit],
    restores: parent?.undo ? { namespace, key: parent.key } : undefined,
  };
}

/** Each object has a namespace only if its kind does. */
export function intentToWrite(objects: KubeObject[], home: string): Intent {
  const fields = objects.map((object) => {
    const { namespace = home } = object.metadata;
    return `${labelOfObject(object)}${namespace === home ? '' : ` in ${namespace}`}`;
  });
  const written = objects.map(writtenBy);
  const places = written.map((namespace) => ({ namespace: namespace ?? home }));
  return { written, change: joinChanges([{ images: [], fields }]), places };
}

/** The same for objects as a manifest has them. */
export async function intentToApply(api: KubeApi, objects: KubeObject[], home: string): Promise<Intent> {
  return intentToWrite(await placed(api, objects), home);
}

const NAMESPACE = 'namespace/';

/** A release's records are in its own namespace, so any revision writes there. */
export function intentToRelease(
  { name, namespace: home }: ReleaseName,
  objects: Pick<ObjectChange, 'object' | 'namespace' | 'action'>[],
  change: ChangeSummary,
): Intent {
  const changing = objects.filter(({ action }) => action !== 'wait');
  const written = changing.map(
    ({ object, namespace }) => namespace ?? (object.startsWith(NAMESPACE) ? object.slice(NAMESPACE.length) : null),
  );
  const workloads = changing.flatMap(({ object: target, namespace = home }) =>
    findKind(target.split('/')[0] ?? '') ? { namespace, target } : [],
  );
  return {
    written: [home, ...written],
    change: changing.length > 0 ? change : { images: [], fields: [`record a revision of release ${name}`] },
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
