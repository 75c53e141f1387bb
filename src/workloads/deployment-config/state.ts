import type { Source } from '../../kubernetes/source.js';
import type { Restamp } from '../../lock/stamps.js';
import type { DeploymentConfig } from '../../manifests/deployment-config.js';
import { type Edit, isResize, undoEdits } from '../../manifests/edits.js';
import { digest, sameValue } from '../../model/digest.js';
import type { Direction } from '../../model/plan.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { type BareState, observeBare, restampMember } from '../bare/state.js';
import { expectVersionOf } from '../common.js';

/** A stored format: the DeploymentConfig driver's part of the lock. Its controllers move as bare ones do. */
export interface ConfigState extends BareState {
  name: string;
  /** Absent where the cluster does not serve the kind. The numbered controllers are then all that there is. */
  object?: {
    /** Absent when the rollout creates it. */
    uid?: string;
    /** Template digests: before this lock, when its present owner took it, and as asked for. */
    earlier?: string;
    found?: string;
    wanted: string;
    /** A person had paused it, and `force` went past that. */
    wasPaused?: true;
    /** The template is among these, since the one that was found may be on no controller. */
    edits: Edit[];
  };
}

export async function getConfig(source: Source, { name, object }: ConfigState): Promise<DeploymentConfig | undefined> {
  const config = object && (await source.get<DeploymentConfig>('DeploymentConfig', name));
  return config && (object.uid ?? config.metadata.uid) === config.metadata.uid ? config : undefined;
}

/** Throws `Superseded` unless the DeploymentConfig is there, with one of these templates. */
export function expectTemplate(
  config: DeploymentConfig | undefined,
  { name, object }: ConfigState,
  versions: (string | undefined)[],
): DeploymentConfig {
  const earlier = object?.earlier === undefined ? undefined : { version: object.earlier };
  return expectVersionOf('DeploymentConfig', config, { name, earlier }, versions);
}

export function restampConfig(state: ConfigState, restamp: Restamp): ConfigState {
  const { object } = state;
  const { stored, from, to } = restamp;
  if (!object || stored.kind !== 'DeploymentConfig') return restampMember(state, restamp);
  if ([object.earlier, object.found, object.wanted].includes(to)) return state;
  const follow = <V extends string | undefined>(version: V): V | string =>
    from.includes(version ?? '') ? to : version;
  // A rollback undoes only the edits that still stand.
  const last = from.includes(object.wanted)
    ? object.edits.findLast(({ path }) => sameValue(path, ['spec', 'template']))
    : undefined;
  const edits = object.edits.map((edit) =>
    edit === last ? { ...edit, afterDigest: digest(stored.spec.template) } : edit,
  );
  const versions = { earlier: follow(object.earlier), found: follow(object.found), wanted: follow(object.wanted) };
  return { ...state, object: { ...object, ...versions, edits } };
}

export async function observeConfig(source: Source, state: ConfigState, direction: Direction): Promise<Observation> {
  const { object } = state;
  if (!object) return observeBare(source, state, direction);
  const forward = direction === 'forward';
  const config = expectTemplate(
    await getConfig(source, state),
    state,
    forward ? [object.wanted] : [object.wanted, object.found, object.earlier],
  );
  // While it is paused, OpenShift does not pass on an autoscaler's change of size, so Rollward does.
  const sized = forward ? config : undoEdits(config, object.edits.filter(isResize));
  return { ...(await observeBare(source, state, direction)), size: { replicas: replicasOf(sized), keepOld: 0 } };
}

export function replicasOf({ spec }: { spec: { replicas?: number | null } }): number {
  return spec.replicas ?? 1;
}
