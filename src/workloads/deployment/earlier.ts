import type { Source } from '../../kubernetes/source.js';
import { undoEdits } from '../../manifests/edits.js';
import { deploymentRevision } from '../../manifests/revisions.js';
import type { Deployment } from '../../model/kubernetes.js';
import { isTheOneLocked, sideOf, versionOf } from '../common.js';
import type { EarlierVersion } from '../driver.js';
import type { DeploymentState } from './hold.js';
import { replicaSetsOf } from './observe.js';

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
