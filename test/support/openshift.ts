import type { KubeApi } from '../../src/kubernetes/api.js';
import { eventually } from './eventually.js';

const fields = (properties: object) => ({ type: 'object', properties });
const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const [integer, boolean, text] = [{ type: 'integer' }, { type: 'boolean' }, { type: 'string' }];
const amount = { 'x-kubernetes-int-or-string': true };
const hooks = { timeoutSeconds: integer, pre: anything, post: anything };

/** Like today's OpenShift, it has no updatePercent, and drops what it does not know. */
const SPEC = fields({
  replicas: integer,
  minReadySeconds: integer,
  revisionHistoryLimit: integer,
  paused: boolean,
  test: boolean,
  selector: { type: 'object', additionalProperties: text },
  template: anything,
  triggers: { type: 'array', items: anything },
  strategy: fields({
    type: text,
    activeDeadlineSeconds: integer,
    resources: anything,
    labels: anything,
    customParams: anything,
    recreateParams: fields({ ...hooks, mid: anything }),
    rollingParams: fields({
      ...hooks,
      maxSurge: amount,
      maxUnavailable: amount,
      updatePeriodSeconds: integer,
      intervalSeconds: integer,
    }),
  }),
});

/** Serves the kind as a CRD. OpenShift's own controllers are not running. */
export async function serveDeploymentConfigs(api: KubeApi) {
  const version = {
    name: 'v1',
    served: true,
    storage: true,
    subresources: { status: {} },
    schema: { openAPIV3Schema: fields({ spec: SPEC, status: anything }) },
  };
  const names = {
    kind: 'DeploymentConfig',
    plural: 'deploymentconfigs',
    singular: 'deploymentconfig',
    shortNames: ['dc'],
  };
  const body = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'deploymentconfigs.apps.openshift.io' },
    spec: { group: 'apps.openshift.io', scope: 'Namespaced', names, versions: [version] },
  };
  await api.call({ method: 'POST', path: '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', body });
  await eventually('the kind is served', () =>
    api.call({ method: 'GET', path: '/apis/apps.openshift.io/v1' }).catch(() => undefined),
  );
}

/** A numbered controller as OpenShift makes it. It is written apart from the product's, so as to check that. */
export function versionOf(config: any, number: number, phase: string, replicas: number) {
  const { name: configName, uid } = config.metadata;
  const name = `${configName}-${number}`;
  const labels = { ...config.spec.template.metadata.labels, deployment: name, deploymentconfig: configName };
  const identity = {
    'openshift.io/deployment-config.name': configName,
    'openshift.io/deployment-config.latest-version': String(number),
  };
  return {
    apiVersion: 'v1',
    kind: 'ReplicationController',
    metadata: {
      name,
      labels: { 'openshift.io/deployment-config.name': configName },
      annotations: {
        ...identity,
        'openshift.io/deployment.phase': phase,
        'openshift.io/encoded-deployment-config': JSON.stringify(config),
        ...(phase !== 'Complete' && { 'kubectl.kubernetes.io/desired-replicas': String(config.spec.replicas) }),
      },
      ownerReferences: uid && [
        { apiVersion: config.apiVersion, kind: config.kind, name: configName, uid, controller: true },
      ],
    },
    spec: {
      replicas,
      minReadySeconds: config.spec.minReadySeconds,
      selector: labels,
      template: {
        metadata: {
          labels,
          annotations: {
            ...config.spec.template.metadata.annotations,
            ...identity,
            'openshift.io/deployment.name': name,
          },
        },
        spec: config.spec.template.spec,
      },
    },
  };
}
