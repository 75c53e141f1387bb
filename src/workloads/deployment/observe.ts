import type { Source } from '../../kubernetes/source.js';
import { isResize, undoEdits } from '../../manifests/edits.js';
import { deploymentRevision } from '../../manifests/revisions.js';
import { error, type Finding } from '../../model/findings.js';
import type { Controller, Deployment } from '../../model/kubernetes.js';
import type { Direction } from '../../model/plan.js';
import { hasSeen, type Observation } from '../../planning/scaling/observation.js';
import { expectVersionOf, isTheOneLocked, oldestFirst, sideOf, versionOf } from '../common.js';
import type { EarlierVersion } from '../driver.js';
import { type DeploymentState, finalSize, liveSurge } from './hold.js';
import { notesOtherSize, sizeRepairs } from './size.js';

export async function replicaSetsOf(source: Source, deployment: Deployment): Promise<Controller[]> {
  return (await source.ownedBy<Controller>('ReplicaSet', deployment)).sort(oldestFirst);
}

export function expectVersion(
  deployment: Deployment | undefined,
  state: DeploymentState,
  versions: (string | undefined)[],
): Deployment {
  return expectVersionOf('Deployment', deployment, state, versions);
}

export async function observeDeployment(
  source: Source,
  state: DeploymentState,
  direction: Direction,
): Promise<Observation> {
  const forward = direction === 'forward';
  const version = forward ? state.wanted : state.earlier?.version;
  const deployment = expectVersion(await source.get<Deployment>('Deployment', state.name), state, [version]);
  const replicas = forward
    ? finalSize(deployment, state)
    : undoEdits(deployment, state.edits.filter(isResize)).spec.replicas;
  const sides = await sidesOf(source, deployment, versionOf(deployment), forward ? state.twins?.wanted : []);
  const surge = forward && state.halts ? liveSurge(deployment) : undefined;
  // Until the controller has seen a lower surge, it would refill past the halt.
  const behind = surge !== undefined && !hasSeen(deployment);
  return {
    ...sides,
    // The pods of an abandoned version go before those that a rollback would need.
    old: sides.old
      .map((side) => ({ ...side, isEarlier: versionOf(side.controller) === state.earlier?.version }))
      .sort((a, b) => Number(a.isEarlier) - Number(b.isEarlier)),
    blocked:
      sides.blocked ??
      (behind ? error('NotReady', 'The Deployment controller has not seen the latest change yet.') : undefined),
    ceiling: surge === undefined ? undefined : replicas + surge,
    size: { replicas, keepOld: 0 },
    minReadySeconds: state.own[forward ? 'finish' : 'revert'].minReadySeconds ?? 0,
    growsItself: true,
  };
}

/** As for the controller, the new ReplicaSet is the oldest one with the version's template. */
export async function sidesOf(
  source: Source,
  deployment: Deployment,
  version: string,
  twins: string[] = [],
): Promise<Pick<Observation, 'new' | 'old' | 'blocked' | 'repairs'>> {
  const replicaSets = await replicaSetsOf(source, deployment);
  // A paused controller makes no ReplicaSet for a template that has been stamped anew.
  const current =
    replicaSets.find((replicaSet) => versionOf(replicaSet) === version) ??
    replicaSets.findLast((replicaSet) => deployment.spec.paused && twins.includes(versionOf(replicaSet)));
  const others = replicaSets.filter((replicaSet) => replicaSet !== current);
  return {
    new: current && (await sideOf(source, current)),
    old: await Promise.all(others.map(async (replicaSet) => ({ ...(await sideOf(source, replicaSet)), keep: 0 }))),
    blocked: whatBlocks(deployment, replicaSets, current),
    repairs: sizeRepairs(deployment, replicaSets),
  };
}

function whatBlocks(
  { metadata, spec }: Deployment,
  replicaSets: Controller[],
  current: Controller | undefined,
): Finding | undefined {
  if (spec.paused) {
    const remedy = `Run: kubectl rollout resume deployment/${metadata.name} -n ${metadata.namespace ?? ''}`;
    return error('Paused', `deployment/${metadata.name} is paused.`, remedy);
  }
  // Until the controller has dealt with a change of size, it would undo a scale-down of ours.
  const resizing = replicaSets.some((replicaSet) => notesOtherSize(replicaSet, spec.replicas));
  if (current && !resizing && current.spec.replicas <= spec.replicas) return undefined;
  return error(
    'NotReady',
    `The Deployment controller has not ${current ? 'applied the new size' : 'created the new ReplicaSet'} yet.`,
    `See why with: kubectl describe deployment ${metadata.name} -n ${metadata.namespace ?? ''}`,
  );
}

export async function earlierOfDeployment(source: Source, state: DeploymentState): Promise<EarlierVersion | undefined> {
  const live = await source.get<Deployment>('Deployment', state.name);
  if (!isTheOneLocked(live, state)) return undefined;
  const sides = await Promise.all((await replicaSetsOf(source, live)).map((set) => sideOf(source, set)));
  const earlier = sides.find(({ controller }) => versionOf(controller) === state.earlier?.version);
  return (
    earlier && {
      template: deploymentRevision(earlier.controller).template,
      replicas: undoEdits(live, state.edits).spec.replicas,
      pods: earlier.pods,
      otherPods: sides.flatMap((side) => (side === earlier ? [] : side.pods)),
    }
  );
}
