/** The fields that a map may have. `true` takes a value whole, and a list's items share one shape. */
export interface Shape {
  [field: string]: Shape | true;
}

const fields = (names: string, nested: Shape = {}): Shape => ({
  ...Object.fromEntries(names.split(/\s+/).map((name) => [name, true] as const)),
  ...nested,
});

const handler = fields('exec httpGet', { tcpSocket: fields('port') });
const probe = fields('initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold', handler);
const reference = fields('name key');
const container = fields(
  'name image command args workingDir ports terminationMessagePath imagePullPolicy stdin stdinOnce tty',
  {
    env: fields('name value', {
      valueFrom: fields('fieldRef resourceFieldRef', { configMapKeyRef: reference, secretKeyRef: reference }),
    }),
    resources: fields('limits requests'),
    volumeMounts: fields('name readOnly mountPath subPath'),
    livenessProbe: probe,
    readinessProbe: probe,
    lifecycle: { postStart: handler, preStop: handler },
    securityContext: fields('capabilities privileged seLinuxOptions runAsUser runAsNonRoot readOnlyRootFilesystem'),
  },
);
const volume = fields(
  `name gcePersistentDisk awsElasticBlockStore gitRepo nfs iscsi glusterfs persistentVolumeClaim rbd flexVolume cinder
  cephfs flocker downwardAPI fc azureFile vsphereVolume quobyte azureDisk photonPersistentDisk`,
  {
    hostPath: fields('path'),
    emptyDir: fields('medium'),
    secret: fields('secretName items defaultMode'),
    configMap: fields('name items defaultMode'),
  },
);
const nodeTerm = fields('matchExpressions');
const podTerm = fields('labelSelector namespaces topologyKey');
const podRules = {
  requiredDuringSchedulingIgnoredDuringExecution: podTerm,
  preferredDuringSchedulingIgnoredDuringExecution: fields('weight', { podAffinityTerm: podTerm }),
};

/** With `affinity`, `tolerations` and `initContainers`, which are moved into annotations afterwards. */
export const POD_SPEC = fields(
  `restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy nodeSelector serviceAccountName
  serviceAccount nodeName hostNetwork hostPID hostIPC imagePullSecrets hostname subdomain`,
  {
    containers: container,
    initContainers: container,
    volumes: volume,
    securityContext: fields('seLinuxOptions runAsUser runAsNonRoot supplementalGroups fsGroup'),
    tolerations: fields('key operator value effect'),
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: nodeTerm },
        preferredDuringSchedulingIgnoredDuringExecution: fields('weight', { preference: nodeTerm }),
      },
      podAffinity: podRules,
      podAntiAffinity: podRules,
    },
  },
);

const controller = fields('replicas minReadySeconds selector template');
const job = fields('parallelism completions activeDeadlineSeconds selector manualSelector template');
const spec = (shape: Shape): Shape => fields('apiVersion kind metadata', { spec: shape });
const claim = spec(fields('accessModes selector resources volumeName'));
const deployment = fields('strategy revisionHistoryLimit paused progressDeadlineSeconds', controller);
const statefulSet = fields('replicas selector template serviceName', { volumeClaimTemplates: claim });
const cronJob = fields('schedule startingDeadlineSeconds concurrencyPolicy suspend', { jobTemplate: spec(job) });
const service = fields(
  'selector clusterIP type externalIPs sessionAffinity loadBalancerIP loadBalancerSourceRanges externalName',
  { ports: fields('name protocol port targetPort nodePort') },
);

/** Today's form of a kind, with its version in Kubernetes 1.5 and the fields that it had there. */
export const KINDS = new Map<string, [apiVersion: string, shape?: Shape]>([
  ['apps/v1 Deployment', ['extensions/v1beta1', spec(deployment)]],
  ['apps/v1 ReplicaSet', ['extensions/v1beta1', spec(controller)]],
  ['apps/v1 DaemonSet', ['extensions/v1beta1', spec(fields('selector template'))]],
  ['apps/v1 StatefulSet', ['apps/v1beta1', spec(statefulSet)]],
  ['apps.openshift.io/v1 DeploymentConfig', ['v1']],
  ['batch/v1 Job', ['batch/v1', spec(job)]],
  ['batch/v1 CronJob', ['batch/v2alpha1', spec(cronJob)]],
  ['policy/v1 PodDisruptionBudget', ['policy/v1beta1', spec(fields('minAvailable selector'))]],
  ['v1 ReplicationController', ['v1', spec(controller)]],
  ['v1 ConfigMap', ['v1', fields('apiVersion kind metadata data')]],
  ['v1 Secret', ['v1', fields('apiVersion kind metadata data stringData type')]],
  ['v1 Service', ['v1', spec(service)]],
  ['v1 PersistentVolumeClaim', ['v1', claim]],
  ['v1 ServiceAccount', ['v1', fields('apiVersion kind metadata secrets imagePullSecrets')]],
]);

export const SERVED_VERSIONS = [
  'v1',
  'extensions/v1beta1',
  'apps/v1beta1',
  'autoscaling/v1',
  'batch/v1',
  'batch/v2alpha1',
  'policy/v1beta1',
  'rbac.authorization.k8s.io/v1alpha1',
  'storage.k8s.io/v1beta1',
];
