// What writing each object of a release would do. Nothing here changes the cluster.
import { unless } from '../../kubernetes/api-error.js';
import { readLive } from '../../kubernetes/discovery.js';
import { afterApplying } from '../../manifests/apply-merge.js';
import { hasPolicy } from '../../manifests/helm-hooks.js';
import { type Finding, isError, overrule } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { holdsData, identityOf, isA } from '../../model/object-kinds.js';
import type { Source } from '../../model/release.js';
import { endOf } from '../../planning/jobs.js';
import { changedPaths } from '../../release/change.js';
import { checkOwner, ownerOf, withoutOtherMarks } from '../../release/marks.js';
import { locate, preflightObject, type Setting } from '../apply/object-preflight.js';
import { faultsOf, preview } from '../apply/preview.js';
import { wasCreatedFor } from './namespace.js';

export interface Reviewed {
  object: KubeObject;
  action: 'none' | 'create' | 'update' | 'run' | 'restart' | 'wait';
  findings: Finding[];
  live?: KubeObject;
  /** What the server would store, as far as it can be asked yet. */
  wanted?: KubeObject;
  /** It belongs to another release. */
  isTaken?: boolean;
}

export interface Ownership {
  source: Source;
  /** An object with no marks may be taken. */
  adopts: boolean;
  /** So may another release's. */
  takes: boolean;
}

export function judgeOwner(
  live: KubeObject | undefined,
  { source, adopts, takes }: Ownership,
): Pick<Reviewed, 'findings' | 'isTaken'> {
  const findings = live ? checkOwner(live, source, adopts || wasCreatedFor(live, source)) : [];
  return {
    findings: takes ? overrule(findings) : findings,
    isTaken: live && typeof ownerOf(live, source) === 'object',
  };
}

export async function reviewObject(setting: Setting, given: KubeObject, ownership: Ownership): Promise<Reviewed> {
  const runs =
    isA(given, 'Job') && (await mustRun(setting, given).catch((thrown: unknown) => faultsOf(given, thrown).length > 0));
  const { changes, findings, live, stored } = await preflightObject(setting, given, runs);
  const owner = judgeOwner(live, ownership);
  if (owner.findings.some(isError)) return { object: given, action: 'update', live, ...owner };
  const manifest = owner.isTaken ? withoutOtherMarks(given) : given;
  const wanted = changes ? (stored ?? afterApplying(manifest, runs ? undefined : live)) : live;
  const isSame = live && wanted && changedPaths(live, wanted).length === 0;
  const action = runs ? 'run' : !live ? 'create' : isSame ? 'none' : 'update';
  return { object: given, action, live, wanted, ...owner, findings: [...owner.findings, ...findings] };
}

/** As with kubectl and Helm, a Job that has completed does not run again. One whose pods would differ does. */
async function mustRun(setting: Setting, job: KubeObject): Promise<boolean> {
  const { resource, object } = await locate(setting, job);
  const live = await readLive(setting.api, resource, object);
  if (!live || endOf(live)?.type !== 'Complete') return true;
  return (await unless([422], preview(setting.api, resource, object, live))) === undefined;
}

/** A hook is created anew, so it is tried as a new object, whatever has its name now. */
export async function reviewHook(setting: Setting, hook: KubeObject, earlier: KubeObject[]): Promise<Reviewed> {
  const runs = isA(hook, 'Job', 'Pod');
  const isReplaced = runs || (hasPolicy(hook, 'before-hook-creation') && !holdsData(hook));
  const { findings, live, stored, changes } = await preflightObject(setting, hook, isReplaced);
  // What has run is full of the server's additions, or has gone, so it is compared with its earlier manifest.
  const sides = runs
    ? { live: earlier.find((other) => identityOf(other) === identityOf(hook)), wanted: hook }
    : { live, wanted: changes ? (stored ?? afterApplying(hook, undefined)) : live };
  return { object: hook, action: 'run', findings, ...sides };
}
