import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import type { Source } from '../../kubernetes/source.js';
import { hasToken, withoutToken } from '../../lock/fence.js';
import { Superseded } from '../../lock/interruptions.js';
import type { Ending } from '../../lock/lease.js';
import { withoutServerFields } from '../../manifests/change.js';
import type { DeploymentConfig } from '../../manifests/deployment-config.js';
import { undoEdits } from '../../manifests/edits.js';
import {
  asEnded,
  asInProgress,
  decodeSnapshot,
  isUnfinished,
  numberedController,
  numberOf,
  OPENSHIFT,
} from '../../manifests/numbered-controller.js';
import { configRevision, type Revision } from '../../manifests/revisions.js';
import { type Finding, warning } from '../../model/findings.js';
import { type Controller, type KubeObject, withSpec } from '../../model/kubernetes.js';
import { formatTarget, sameTarget } from '../../model/target.js';
import { findBareSlip } from '../bare/slip.js';
import { controllersOf, getMember, isStable, successorOf } from '../bare/state.js';
import { targetOf } from '../bare/successor.js';
import { COMMON_PERMISSIONS, READ, versionOf } from '../common.js';
import type { Driver, Limit, Session, Slip, TimedRequest } from '../driver.js';
import { resumed } from '../pushes.js';
import { earlierInRollback } from '../size-back.js';
import { changeConfig, historyOf, readConfigFacts } from './facts.js';
import { proposeConfig, refreshed } from './propose.js';
import { type ConfigState, expectTemplate, getConfig, observeConfig, restampConfig } from './state.js';

const DEFAULT_HISTORY_LIMIT = 10;

/**
 * Takes the place of OpenShift's deployer pod. OpenShift would undo any scaling, so the DeploymentConfig is paused
 * and its next version stays in phase New until the end; then OpenShift adopts it without a rollout of its own.
 */
export const configDriver: Driver<ConfigState> = {
  pacing: { style: 'scaling' },
  history: { revisions, triedVersion: () => undefined },
  // Those on the DeploymentConfig itself are checked once it is known that the cluster serves the kind.
  permissions: () => ({ ...COMMON_PERMISSIONS, ReplicationController: [...READ, 'create', 'update', 'delete'] }),
  propose: proposeConfig,
  begin,
  observe: observeConfig,
  findSlip,
  restamp: restampConfig,
  earlierVersion: async (source, state) => earlierInRollback(await observeConfig(source, state, 'back')),
  wayOut,
  writable,
  restore,
};

/** OpenShift leaves a version in phase New alone. From one that has failed it goes back to the last that completed. */
function wayOut(state: ConfigState, namespace: string): string[] {
  const fail = `kubectl annotate ${formatTarget(state.successor)} -n ${namespace} --overwrite ${OPENSHIFT.phase}=Failed`;
  const resume = `kubectl patch deploymentconfig/${state.name} -n ${namespace} --type merge -p '{"spec":{"paused":null}}'`;
  return [...(isStable(state, state.successor) ? [] : [fail]), ...(state.object ? [resume] : [])];
}

async function revisions(api: KubeApi, namespace: string, name: string): Promise<Revision[]> {
  const config = await unless([403], api.get<DeploymentConfig>('DeploymentConfig', namespace, name));
  return (await historyOf(api, namespace, name, config)).map((controller) => configRevision(controller, name));
}

async function begin(session: Session<ConfigState>, request: TimedRequest): Promise<void> {
  const { fence } = session;
  const { state } = session.record;
  const { history, wanted, ...found } = await readConfigFacts(fence.api, request, state);
  const { name, object } = state;
  // A controller that an earlier attempt made is found by its token, since a webhook may have changed its template.
  const made = history.find(
    (controller) => sameTarget(targetOf(controller), state.successor) && hasToken(controller, fence.ref.id),
  );
  const successor = made ?? found.successor;
  if (!sameTarget(targetOf(successor), state.successor)) {
    throw new Superseded(`Someone changed deploymentconfig/${name} as the rollout began.`);
  }
  let config = wanted;
  if (object) {
    if (object.uid === undefined)
      await fence.create(withSpec(withoutServerFields(wanted), { paused: true }), object.wanted);
    const meant = (): string | undefined => session.record.state.object?.wanted;
    const written = await fence.bringIn<DeploymentConfig>('DeploymentConfig', name, meant(), (live) => {
      const own = withSpec(expectTemplate(live, state, [object.found, meant()]), { paused: undefined });
      return withSpec(changeConfig(own, request, history), { paused: true });
    });
    config = withoutToken(expectTemplate(written, state, [meant()]));
  }

  // OpenShift starts the deployer of a version that is still New as soon as it can, paused or not.
  for (const { metadata } of history.filter((controller) => controller !== successor && isUnfinished(controller))) {
    await fence.update<Controller>('ReplicationController', metadata.name, (live) => asEnded(live, 'Failed', config));
  }
  const served = object !== undefined;
  if (!history.includes(successor)) {
    await fence.create(
      asInProgress(numberedController(config, numberOf(successor)), config, served),
      successorOf(state)?.version,
    );
    return;
  }
  await fence.update<Controller>('ReplicationController', successor.metadata.name, (live) => {
    const current = refreshed(live, config, served);
    return isStable(state, state.successor) ? current : asInProgress(current, config, served);
  });
}

/** Resumed, OpenShift still leaves a version in phase New alone, but would start another for a trigger. */
async function findSlip(source: Source, session: Session<ConfigState>, limit: Limit): Promise<Slip | undefined> {
  const config = await getConfig(source, session.record.state);
  if (!config || config.spec.paused) return findBareSlip(source, session, limit);
  return { push: resumed(config), mend: () => session.fence.write(withSpec(config, { paused: true })) };
}

async function writable(source: Source, state: ConfigState): Promise<KubeObject[]> {
  const config = await getConfig(source, state);
  return [...(config ? [config] : []), ...(await controllersOf(source, state))];
}

/** The controllers first: once the DeploymentConfig is unpaused, OpenShift acts on their phases. */
async function restore(session: Session<ConfigState>, ending: Ending): Promise<Finding[]> {
  const { fence } = session;
  const { state } = session.record;
  const config = await getConfig(fence.live, state);
  let othersServe = false;
  for (const member of state.members) {
    if (!(await getMember(fence.live, member))) continue;
    const completes = ending === 'finish' && sameTarget(member, state.successor);
    const controller = await fence.release<Controller>(member.kind, member.name, (live) => {
      if (completes) return asEnded(live, 'Complete', config);
      const undone = ending === 'revert' ? undoEdits(live, member.edits) : live;
      return isUnfinished(undone) ? asEnded(undone, 'Failed', config) : undone;
    });
    if (ending === 'revert' && member.uid === undefined) await fence.deleteIfEmpty(member.kind, member.name);
    othersServe ||= !isStable(state, member) && (controller?.status?.readyReplicas ?? 0) > 0;
  }
  if (!state.object && ending === 'finish') await prune(session);
  if (!config || !state.object) return [];

  const { edits, wanted, wasPaused } = state.object;
  const staysPaused = ending === 'leave' && othersServe && state.stable !== undefined && versionOf(config) === wanted;
  await fence.release<DeploymentConfig>('DeploymentConfig', state.name, (live) => {
    if (ending === 'revert') return withSpec(undoEdits(live, edits), { paused: wasPaused });
    // With no trigger, OpenShift takes version 0 for one that has never been deployed, and does not scale it.
    const status =
      ending === 'finish' && !live.status?.latestVersion ? { ...live.status, latestVersion: 1 } : live.status;
    return withSpec({ ...live, status }, { paused: staysPaused || undefined });
  });
  if (!staysPaused) return [];
  const message = `deploymentconfig/${state.name} stays paused, because OpenShift would stop pods that are still serving.`;
  return [
    warning(
      'Paused',
      message,
      `When the earlier version can start, run: oc rollout resume dc/${state.name} -n ${fence.ref.namespace}`,
    ),
  ];
}

/** Deletes controllers beyond `revisionHistoryLimit`, on a cluster that has no OpenShift to do so. */
async function prune({ fence, record: { state } }: Session<ConfigState>): Promise<void> {
  const history = await historyOf(fence.api, fence.ref.namespace, state.name);
  const latest = history.pop();
  const limit = (latest && decodeSnapshot(latest, state.name).spec.revisionHistoryLimit) ?? DEFAULT_HISTORY_LIMIT;
  for (const { metadata } of history.slice(0, Math.max(0, history.length - limit))) {
    await fence.deleteIfEmpty('ReplicationController', metadata.name);
  }
}
