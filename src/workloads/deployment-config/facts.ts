import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { checkPermissions } from '../../kubernetes/cluster-check.js';
import { dryRun } from '../../kubernetes/dry-run.js';
import { RESOURCES } from '../../kubernetes/resources.js';
import { withoutToken } from '../../lock/fence.js';
import { BusyWithPod } from '../../lock/interruptions.js';
import { fillBlankImages } from '../../manifests/blank-images.js';
import { applyChange } from '../../manifests/change.js';
import { checkConfig, type DeploymentConfig } from '../../manifests/deployment-config.js';
import { isOurHook } from '../../manifests/hook-pod.js';
import {
  decodeSnapshot,
  essenceOf,
  isUnfinished,
  numberedController,
  numberOf,
  OPENSHIFT,
  phaseOf,
} from '../../manifests/numbered-controller.js';
import { withoutStandIns } from '../../manifests/stand-ins.js';
import { invalidInput, problem } from '../../model/findings.js';
import { type Controller, controllerOf, type Pod, withSpec } from '../../model/kubernetes.js';
import { hasEnded } from '../../planning/scaling/readiness.js';
import { checkNotDeleted, missingWorkload, READ } from '../common.js';
import type { TimedRequest } from '../driver.js';
import { type ConfigState, replicasOf } from './state.js';

/** A DeploymentConfig as it is, and as a request wants it. */
export interface ConfigFacts {
  served: boolean;
  paused: boolean;
  /** Its numbered controllers, oldest first. */
  history: Controller[];
  /** Where the kind is not served, this is read from the controllers. Absent for a new workload. */
  live?: DeploymentConfig;
  wanted: DeploymentConfig;
  /** The latest controller if it has the wanted template, and else the next one, which does not exist yet. */
  successor: Controller;
}

export async function readConfigFacts(
  api: KubeApi,
  request: TimedRequest,
  locked: ConfigState | undefined,
): Promise<ConfigFacts> {
  const { namespace, target, manifest } = request;
  const served = locked ? locked.object !== undefined : await servesConfigs(api);
  if (served && !request.force)
    await checkPermissions(api, namespace, { DeploymentConfig: [...READ, 'update', ...(manifest ? ['create'] : [])] });
  const object = served ? await api.get<DeploymentConfig>('DeploymentConfig', namespace, target.name) : undefined;
  const history = await historyOf(api, namespace, target.name, object);

  const live = served
    ? object && asFound(object, locked !== undefined || request.force === true)
    : fromHistory(history, target.name, locked);
  if (!live && !manifest) throw await missingWorkload(api, namespace, target);
  const changed = changeConfig(live, request, history);
  const wanted = served ? await dryRun(api, changed, request) : changed;

  const config = object ? wanted : { ...wanted, metadata: { ...wanted.metadata, uid: undefined } };
  const successor = await findSuccessor(api, request, config, history, object?.status?.latestVersion ?? 0);
  await checkNoDeployer(api, namespace, history, successor);
  return { served, paused: object?.spec.paused === true, history, live, wanted, successor };
}

/** The controller for the wanted template. Its dry runs also validate the template where the kind is not served. */
async function findSuccessor(
  api: KubeApi,
  request: TimedRequest,
  config: DeploymentConfig,
  history: Controller[],
  latestVersion: number,
): Promise<Controller> {
  const latest = history.at(-1);
  if (latest && phaseOf(latest) !== 'Failed') {
    // As an update, because a quota may have no room for a controller that will not be needed.
    const { spec } = numberedController(config, numberOf(latest));
    if (essenceOf(await dryRun(api, { ...latest, spec }, request)) === essenceOf(latest)) return latest;
  }
  const number = Math.max(latestVersion, ...history.map(numberOf)) + 1;
  await checkNameIsFree(api, request.namespace, `${config.metadata.name}-${number}`);
  const next = await dryRun(api, numberedController(config, number), request);
  return { ...next, metadata: { ...next.metadata, uid: undefined } };
}

export function changeConfig(
  live: DeploymentConfig | undefined,
  request: TimedRequest,
  history: Controller[],
): DeploymentConfig {
  const changed = applyChange(live, request);
  const { paused, test } = request.force ? changed.spec : checkConfig(changed);
  if (paused && !request.force)
    throw problem('Paused', 'manifest: spec.paused is true, so no pod would move.', 'Remove it.');
  if (test)
    throw invalidInput(
      'spec.test is true, which scales every version to 0 once it has rolled. Rollward cannot do that.',
      'Remove it.',
    );
  const running = history.filter((controller) => phaseOf(controller) === 'Complete').slice(-1);
  return fillBlankImages(
    changed,
    [...(live ? [live] : []), ...running].map(({ spec }) => spec.template),
  );
}

async function servesConfigs(api: KubeApi): Promise<boolean> {
  const { apiVersion, plural } = RESOURCES.DeploymentConfig;
  const group = await unless(
    [404],
    api.call<{ resources: { name: string }[] }>({ method: 'GET', path: `/apis/${apiVersion}` }),
  );
  return group?.resources.some(({ name }) => name === plural) ?? false;
}

export async function historyOf(
  api: KubeApi,
  namespace: string,
  name: string,
  object?: DeploymentConfig,
): Promise<Controller[]> {
  // A name that is too long for a label has no controllers, and the server says so when one is tried.
  if (name.length > 63) return [];
  const labelSelector = `${OPENSHIFT.configName}=${name}`;
  const { items } = await api.list<Controller>({ kind: 'ReplicationController', namespace, labelSelector });
  return items
    .filter(
      (controller) =>
        !controller.metadata.deletionTimestamp &&
        [undefined, object?.metadata.uid].includes(controllerOf(controller)?.uid),
    )
    .map(withoutStandIns)
    .sort((a, b) => numberOf(a) - numberOf(b));
}

async function checkNameIsFree(api: KubeApi, namespace: string, name: string): Promise<void> {
  if (!(await api.get('ReplicationController', namespace, name))) return;
  throw invalidInput(
    `The next version must be replicationcontroller/${name}, but one of that name exists and is not this DeploymentConfig's.`,
    'Delete it, or wait until it has gone.',
  );
}

/** A hook of OpenShift's can outlive its deployer. One of the version that is continued is taken over instead. */
async function checkNoDeployer(
  api: KubeApi,
  namespace: string,
  history: Controller[],
  successor: Controller,
): Promise<void> {
  if (history.length === 0) return;
  const { items } = await api.list<Pod>({ kind: 'Pod', namespace, labelSelector: OPENSHIFT.deployerFor });
  for (const pod of items.filter((candidate) => !hasEnded(candidate) && !isOurHook(candidate))) {
    const { name, labels } = pod.metadata;
    const version = history.find(({ metadata }) => metadata.name === labels?.[OPENSHIFT.deployerFor]);
    const deploys = name.endsWith('-deploy');
    if (!version || (!deploys && version === successor)) continue;
    throw new BusyWithPod(
      name,
      `OpenShift's own ${deploys ? 'deployer' : 'hook'}, pod ${name}, is at work on this workload.`,
    );
  }
}

function asFound(object: DeploymentConfig, mayBePaused: boolean): DeploymentConfig {
  const { name, namespace = '' } = object.metadata;
  checkNotDeleted(object);
  if (object.spec.paused && !mayBePaused) {
    throw problem('Paused', `deploymentconfig/${name} is paused.`, `Run: oc rollout resume dc/${name} -n ${namespace}`);
  }
  return withSpec(withoutToken(object), { paused: undefined });
}

function fromHistory(
  history: Controller[],
  name: string,
  locked: ConfigState | undefined,
): DeploymentConfig | undefined {
  const latest = history.findLast((controller) => phaseOf(controller) !== 'Failed') ?? history.at(-1);
  if (!latest) return undefined;
  const config = decodeSnapshot(latest, name);
  // Half way, a controller's size is not the workload's. Otherwise it is, even if someone has scaled it by hand.
  const intended = Number(latest.metadata.annotations?.[OPENSHIFT.desiredReplicas] ?? replicasOf(config));
  const halfWay = isUnfinished(latest) || history.some((other) => other !== latest && other.spec.replicas > 0);
  return withSpec(config, {
    replicas: locked?.size.replicas ?? (halfWay ? intended : latest.spec.replicas),
    paused: undefined,
  });
}
