import { digest } from '../model/digest.js';
import { isObject, omit, parseJson, withValueAt } from '../model/json.js';
import { annotate, type Controller } from '../model/kubernetes.js';
import { templateDigest, withoutServerFields } from './change.js';
import type { DeploymentConfig } from './deployment-config.js';

/** OpenShift's own names, on a DeploymentConfig's ReplicationControllers and their pods. */
export const OPENSHIFT = {
  configName: 'openshift.io/deployment-config.name',
  version: 'openshift.io/deployment-config.latest-version',
  controllerName: 'openshift.io/deployment.name',
  snapshot: 'openshift.io/encoded-deployment-config',
  phase: 'openshift.io/deployment.phase',
  statusReason: 'openshift.io/deployment.status-reason',
  cancelled: 'openshift.io/deployment.cancelled',
  replicas: 'openshift.io/deployment.replicas',
  desiredReplicas: 'kubectl.kubernetes.io/desired-replicas',
  sourceId: 'kubectl.kubernetes.io/update-source-id',
  noDeployer: 'deploy.openshift.io/deployer-pod.ignore',
  deployerFor: 'openshift.io/deployer-pod-for.name',
} as const;

const ADDED_LABELS = ['deployment', 'deploymentconfig'];
/** OpenShift fails a version that stays New for longer than its snapshot's timeout, paused or not. Ten years. */
const NO_TIMEOUT_SECONDS = 315_360_000;

export function numberOf({ metadata }: Controller): number {
  const number = Number(metadata.annotations?.[OPENSHIFT.version]);
  return Number.isInteger(number) ? number : -1;
}

export function phaseOf({ metadata }: Controller): string | undefined {
  return metadata.annotations?.[OPENSHIFT.phase];
}

export function isUnfinished(controller: Controller): boolean {
  return phaseOf(controller) !== 'Complete' && phaseOf(controller) !== 'Failed';
}

/** Equal for two numbered controllers that run the same template. */
export function essenceOf({ spec: { template, selector } }: Controller): string {
  const { labels, annotations, ...rest } = template.metadata ?? {};
  const metadata = {
    ...rest,
    labels: omit(labels, ...ADDED_LABELS),
    annotations: omit(annotations, OPENSHIFT.configName, OPENSHIFT.version, OPENSHIFT.controllerName),
  };
  return digest([templateDigest({ ...template, metadata }), omit(selector, ...ADDED_LABELS)]);
}

export function encodeSnapshot(config: DeploymentConfig, number: number): string {
  const { metadata, ...rest } = withoutServerFields(config);
  const spec = omit(config.spec, 'paused');
  return `${JSON.stringify({ ...rest, metadata: { ...metadata, uid: config.metadata.uid }, spec, status: { latestVersion: number } })}\n`;
}

/** The DeploymentConfig that a controller was made from: its snapshot, or else one rebuilt from the controller. */
export function decodeSnapshot(controller: Controller, name: string): DeploymentConfig {
  const { metadata, spec } = controller;
  const snapshot = parseJson(metadata.annotations?.[OPENSHIFT.snapshot]);
  const whole =
    isObject(snapshot) && isObject(snapshot.metadata) && isObject(snapshot.spec) && isObject(snapshot.spec.template);
  const fallback = { metadata: {}, spec: { selector: omit(spec.selector, ...ADDED_LABELS), template: spec.template } };
  const config = withoutServerFields((whole ? snapshot : fallback) as DeploymentConfig);
  return {
    ...config,
    apiVersion: 'apps.openshift.io/v1',
    kind: 'DeploymentConfig',
    metadata: { ...config.metadata, name, namespace: metadata.namespace },
  };
}

/** The controller that OpenShift would make for this version, at 0 replicas. */
export function numberedController(config: DeploymentConfig, number: number): Controller {
  const { name: configName, namespace, labels, uid } = config.metadata;
  const { template, selector, minReadySeconds } = config.spec;
  const name = `${configName}-${number}`;
  const added = { deployment: name, deploymentconfig: configName };
  const identity = { [OPENSHIFT.configName]: configName, [OPENSHIFT.version]: String(number) };
  return {
    apiVersion: 'v1',
    kind: 'ReplicationController',
    metadata: {
      name,
      namespace,
      labels: { ...labels, [OPENSHIFT.configName]: configName },
      annotations: { ...identity, [OPENSHIFT.snapshot]: encodeSnapshot(config, number), [OPENSHIFT.replicas]: '0' },
      ownerReferences: uid
        ? [{ apiVersion: config.apiVersion, kind: config.kind, name: configName, uid, controller: true }]
        : undefined,
    },
    spec: {
      replicas: 0,
      minReadySeconds,
      selector: { ...(selector ?? template.metadata?.labels), ...added },
      template: {
        ...template,
        metadata: {
          ...template.metadata,
          labels: { ...selector, ...template.metadata?.labels, ...added },
          annotations: { ...template.metadata?.annotations, ...identity, [OPENSHIFT.controllerName]: name },
        },
      },
    },
  };
}

/** In phase New and with no deployer pod, OpenShift leaves every controller of the DeploymentConfig alone. */
export function asInProgress(controller: Controller, config: DeploymentConfig, served: boolean): Controller {
  const block = config.spec.strategy?.type === 'Recreate' ? 'recreateParams' : 'rollingParams';
  const patient = withValueAt(config, ['spec', 'strategy', block, 'timeoutSeconds'], NO_TIMEOUT_SECONDS);
  return annotate(controller, {
    [OPENSHIFT.phase]: 'New',
    [OPENSHIFT.noDeployer]: 'true',
    [OPENSHIFT.cancelled]: undefined,
    [OPENSHIFT.desiredReplicas]: String(config.spec.replicas),
    [OPENSHIFT.snapshot]: encodeSnapshot(served ? patient : config, numberOf(controller)),
  });
}

/** `config` supplies the real timeout in place of the one that `asInProgress` wrote. */
export function asEnded(
  controller: Controller,
  phase: 'Complete' | 'Failed',
  config: DeploymentConfig | undefined,
): Controller {
  const ended = annotate(controller, {
    [OPENSHIFT.phase]: phase,
    [OPENSHIFT.noDeployer]: config?.metadata.annotations?.[OPENSHIFT.noDeployer],
    ...(phase === 'Complete' && {
      [OPENSHIFT.replicas]: String(controller.spec.replicas),
      [OPENSHIFT.desiredReplicas]: undefined,
      [OPENSHIFT.sourceId]: undefined,
    }),
  });
  const text = controller.metadata.annotations?.[OPENSHIFT.snapshot];
  if (!config || !text?.includes(String(NO_TIMEOUT_SECONDS))) return ended;
  const snapshot = withValueAt(JSON.parse(text) as unknown, ['spec', 'strategy'], config.spec.strategy);
  return annotate(ended, { [OPENSHIFT.snapshot]: `${JSON.stringify(snapshot)}\n` });
}
