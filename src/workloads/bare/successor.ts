import type { KubeApi } from '../../kubernetes/api.js';
import { dryRun } from '../../kubernetes/dry-run.js';
import { withoutToken } from '../../lock/fence.js';
import { HASH_LABEL } from '../../model/kubernetes.js';
import { applyChange, templateDigest, withoutServerFields } from '../../manifests/change.js';
import { invalidInput } from '../../model/findings.js';
import { omit, withValueAt } from '../../model/json.js';
import { type Controller, controllerOf, type KubeObject, withSpec } from '../../model/kubernetes.js';
import { manifestTarget } from '../../model/request.js';
import { formatTarget, sameTarget, type Target, type WorkloadKind } from '../../model/target.js';
import { checkNotDeleted, missingWorkload, oldestFirst, versionOf } from '../common.js';
import type { TimedRequest } from '../driver.js';
import { withoutStandIns } from '../../manifests/stand-ins.js';

const HASH_LENGTH = 8;

export interface Successor {
  /** As the request wants it, with the server's defaults. */
  wanted: Controller;
  /** Absent if it has to be created. */
  live?: Controller;
}

export function targetOf({ kind, metadata }: KubeObject): Target {
  return { kind: kind as WorkloadKind, name: metadata.name };
}

async function getBare(api: KubeApi, namespace: string, { kind, name }: Target): Promise<Controller | undefined> {
  const controller = await api.get<Controller>(kind, namespace, name);
  if (!controller) return undefined;
  checkNotDeleted(controller);
  const owner = controllerOf(controller);
  if (owner) {
    throw invalidInput(
      `${formatTarget({ kind, name })} belongs to ${formatTarget(owner)}, which would undo any change to it.`,
      `Roll ${formatTarget(owner)} instead.`,
    );
  }
  return withoutStandIns(withoutToken(controller));
}

/** The name that a controller had before a rollout added a hash to it. */
function baseName({ metadata, spec }: Controller): string {
  const suffix = `-${spec.template.metadata?.labels?.[HASH_LABEL] ?? ''}`;
  return suffix.length > 1 && metadata.name.endsWith(suffix) ? metadata.name.slice(0, -suffix.length) : metadata.name;
}

function namesItsTarget({ manifest, target }: TimedRequest): boolean {
  return manifest !== undefined && sameTarget(manifestTarget(manifest), target);
}

/** A manifest keeps its name while its controllers become NAME-HASH, so that name is locked along with them. */
export function lineageOf(controller: Controller): Target {
  return { ...targetOf(controller), name: baseName(controller) };
}

/** The target, or for a manifest, the controllers that have taken its place. */
async function findCandidates(api: KubeApi, request: TimedRequest): Promise<Controller[]> {
  const { namespace, target } = request;
  const controller = await getBare(api, namespace, target);
  if (controller) return [controller];
  if (!namesItsTarget(request)) throw await missingWorkload(api, namespace, target);
  const { items } = await api.list<Controller>({ kind: target.kind, namespace });
  const heirs = items.filter((item) => baseName(item) === target.name).sort(oldestFirst);
  const usable = await Promise.all(heirs.map((heir) => getBare(api, namespace, targetOf(heir))));
  return usable.filter((heir) => heir !== undefined);
}

/** `known` are the controllers of a rollout that is taken over. One with the right template is continued. */
export async function findPair(
  api: KubeApi,
  request: TimedRequest,
  known: Controller[],
  stable?: Target,
): Promise<Successor & { current?: Controller }> {
  const candidates = await findCandidates(api, request);
  const first = candidates.find((candidate) => stable && sameTarget(targetOf(candidate), stable)) ?? candidates[0];
  const successor = await findSuccessor(api, request, first, [...known, ...candidates]);
  const isKnown = (candidate: Controller): boolean =>
    [successor.wanted, ...known].some((other) => sameTarget(targetOf(other), targetOf(candidate)));
  const [current = first, ...strays] = candidates.filter((candidate) => !isKnown(candidate));
  if (strays.length === 0) return { ...successor, current };
  throw invalidInput(
    `manifest: ${candidates.map(targetOf).map(formatTarget).join(' and ')} descend from ${formatTarget(request.target)}.`,
    'Merge them first: give one as target and another as newController.',
  );
}

async function findSuccessor(
  api: KubeApi,
  request: TimedRequest,
  current: Controller | undefined,
  known: Controller[],
): Promise<Successor> {
  const { namespace, newController, manifest } = request;
  if (newController) {
    const live = await getBare(api, namespace, newController);
    if (!live) throw await missingWorkload(api, namespace, newController, 'newController');
    return { wanted: live, live };
  }
  if (manifest && !(current && namesItsTarget(request))) {
    const live = await getBare(api, namespace, manifestTarget(manifest));
    return sameVersion({ wanted: await dryRun(api, applyChange(live, request), request), live });
  }
  if (!current) throw await missingWorkload(api, namespace, request.target);

  const changed = changeInPlace(current, request);
  const untouched = !manifest && versionOf(changed) === versionOf(current);
  const defaulted = untouched ? changed : await dryRun(api, asNew(changed, request), request);
  const continued = [current, ...known].find((controller) => versionOf(controller) === versionOf(defaulted));
  if (continued)
    return { wanted: continued === current ? await dryRun(api, changed, request) : continued, live: continued };

  const wanted = hashedCopy(defaulted, baseName(current));
  const live = await getBare(api, namespace, targetOf(wanted));
  return sameVersion({ wanted: live ?? (await dryRun(api, wanted, request)), live }, versionOf(wanted));
}

/** Resuming with a controller of another version would finish the wrong rollout and call it a success. */
function sameVersion(successor: Successor, version = versionOf(successor.wanted)): Successor {
  const { live } = successor;
  if (!live || versionOf(live) === version) return successor;
  throw invalidInput(
    `${formatTarget(targetOf(live))} exists already, with another template than the one asked for.`,
    'Delete it, or give a manifest with another name.',
  );
}

function selectorPath({ kind }: Controller): string[] {
  return kind === 'ReplicaSet' ? ['spec', 'selector', 'matchLabels'] : ['spec', 'selector'];
}

function withHash(controller: Controller, hash: string): Controller {
  return [selectorPath(controller), ['spec', 'template', 'metadata', 'labels']].reduce(
    (object, path) => withValueAt(object, [...path, HASH_LABEL], hash),
    controller,
  );
}

/** The controller under another name of the form NAME-HASH. */
export function withHashOf(controller: Controller, name: string): Controller {
  return withValueAt(withHash(controller, name.slice(-HASH_LENGTH)), ['metadata', 'name'], name);
}

export function changeInPlace(current: Controller, request: TimedRequest): Controller {
  const changed = applyChange(current, request);
  return { ...changed, metadata: { ...changed.metadata, name: current.metadata.name } };
}

/** A ReplicaSet's selector cannot change in place, and a ReplicationController's may be left to the server. */
function asNew(controller: Controller, { manifest }: TimedRequest): Controller {
  const { metadata, spec, ...rest } = withoutServerFields(controller);
  return {
    ...rest,
    metadata: { ...omit(metadata, 'name'), generateName: 'rollward-' },
    spec: manifest && !('selector' in manifest.spec) ? omit(spec, 'selector') : spec,
  };
}

function hashedCopy(controller: Controller, base: string): Controller {
  const hash = templateDigest(controller.spec.template).slice(0, HASH_LENGTH);
  const { metadata, ...rest } = withoutServerFields(withHash(controller, hash));
  const name = `${base.slice(0, 252 - HASH_LENGTH)}-${hash}`;
  return withSpec<Controller>(
    { ...rest, metadata: { ...omit(metadata, 'generateName', 'finalizers'), name } },
    { replicas: 0 },
  );
}
