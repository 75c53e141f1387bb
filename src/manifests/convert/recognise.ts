import type { Finding } from '../../model/findings.js';
import { isObject, type Path } from '../../model/json.js';
import { nearMatch } from '../../model/wording.js';
import type { SourceObject } from '../objects.js';
import { Draft } from './draft.js';
import { podTemplatePath } from './pod-template.js';

/** The client library's description of a type, which is generated from the API server's own schema. */
interface Model {
  attributeTypeMap: { baseName: string; type: string }[];
}

/** By the name of the type, such as `V1Deployment`. */
export type Models = Readonly<Partial<Record<string, Model>>>;

/** The version that the library describes. */
const KUBERNETES = 'Kubernetes 1.34';
const MOST_FIELDS = 20;

/** Every kind that a manifest can have in these versions. Any other version may be a custom resource's. */
const KINDS = new Map(
  Object.entries({
    v1: `Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim
      Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount`,
    'apps/v1': 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet',
    'apps.openshift.io/v1': 'DeploymentConfig',
    'admissionregistration.k8s.io/v1': `MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
      ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`,
    'apiextensions.k8s.io/v1': 'CustomResourceDefinition',
    'apiregistration.k8s.io/v1': 'APIService',
    'autoscaling/v1': 'HorizontalPodAutoscaler',
    'autoscaling/v2': 'HorizontalPodAutoscaler',
    'batch/v1': 'CronJob Job',
    'coordination.k8s.io/v1': 'Lease',
    'discovery.k8s.io/v1': 'EndpointSlice',
    'networking.k8s.io/v1': 'IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR',
    'node.k8s.io/v1': 'RuntimeClass',
    'policy/v1': 'PodDisruptionBudget',
    'rbac.authorization.k8s.io/v1': 'ClusterRole ClusterRoleBinding Role RoleBinding',
    'route.openshift.io/v1': 'Route',
    'scheduling.k8s.io/v1': 'PriorityClass',
    'storage.k8s.io/v1': 'CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass',
    'template.openshift.io/v1': 'BrokerTemplateInstance Template TemplateInstance',
  }).map(([apiVersion, kinds]) => [apiVersion, kinds.split(/\s+/)]),
);
const ALL_KINDS = [...new Set([...KINDS.values()].flat()), 'List'];

/**
 * Names what today's API server would reject in an object that has been converted, so that silence means that there is
 * nothing of the sort. Only names are checked, and not values.
 */
export function unrecognisedIn(source: SourceObject, models: Models): Finding[] {
  const draft = new Draft(source);
  const fault = faultInForm(draft);
  if (fault) draft.warn('NotConverted', [fault[0]], `${fault[1]}, so the object is not converted`, fault[2]);
  for (const [path, meant] of fault ? [] : unknownFieldsOf(models, draft).slice(0, MOST_FIELDS)) {
    const remedy = meant ? `Did you mean ${meant}?` : "Remove it, or move it to where today's API has it.";
    draft.warn('NotConverted', path, `is not a field in ${KUBERNETES}, whose API server rejects it`, remedy);
  }
  return draft.findings;
}

function faultInForm(draft: Draft): [field: string, message: string, remedy: string] | undefined {
  const { apiVersion, kind } = draft.object;
  const isCore = !apiVersion.includes('/');
  const kinds = KINDS.get(apiVersion);
  if (isCore && kind === 'Config' && draft.get(['items']))
    return ['kind', 'Config is the list of OpenShift before v1', 'Make it a List in v1, and convert it again.'];
  if (kind === 'DeploymentConfig' && (isCore || kinds) && !draft.get(['spec'])) {
    const remedy = 'Move replicas, selector, strategy, triggers and the pod template under spec.';
    return ['spec', 'is missing, as in the layout of a DeploymentConfig before v1', remedy];
  }
  // The group of a custom resource has a dot.
  if (kinds ? kinds.includes(kind) : apiVersion.includes('.')) return undefined;
  const meant = ALL_KINDS.find((known) => known.toLowerCase() === kind.toLowerCase());
  const home = [...KINDS].find(([, served]) => served.includes(meant ?? ''))?.[0];
  if (meant && meant !== kind) return ['kind', `${kind} is in the wrong case`, `Write ${meant}.`];
  // `upgradeVersion` has already warned of a retired version.
  if (!kinds && !isCore) return undefined;
  if (!kinds || home) {
    const remedy = home ? `Rewrite it for ${home}.` : 'Rewrite it by hand.';
    return ['apiVersion', `${apiVersion} is not served for the kind ${kind}`, remedy];
  }
  const near = nearMatch(kind, kinds);
  const remedy = near ? `Did you mean ${near}?` : 'Check it and the apiVersion.';
  return ['kind', `${kind} is not one of ${apiVersion}`, remedy];
}

type Unknown = [path: Path, meant: string | undefined];

function unknownFieldsOf(models: Models, draft: Draft): Unknown[] {
  const { apiVersion, kind } = draft.object;
  if (!KINDS.has(apiVersion)) return [];
  const type = `${apiVersion.replace(/^.*v(?=\d+$)/, 'V')}${kind}`;
  if (models[type]) return unknownFields(models, draft.object, type, []);
  // Of OpenShift's kinds, only these parts are Kubernetes' own.
  const template = podTemplatePath(draft.object);
  return [
    ...unknownFields(models, draft.get(['metadata']), 'V1ObjectMeta', ['metadata']),
    ...(template ? unknownFields(models, draft.get(template), 'V1PodTemplateSpec', template) : []),
  ];
}

function unknownFields(models: Models, value: unknown, type: string, path: Path): Unknown[] {
  if (Array.isArray(value)) {
    const itemType = /^Array<(\w+)>$/.exec(type)?.[1] ?? '';
    return models[itemType]
      ? value.flatMap((item, index) => unknownFields(models, item, itemType, [...path, index]))
      : [];
  }
  const fields = models[type]?.attributeTypeMap;
  if (!fields || !isObject(value)) return [];
  return Object.entries(value).flatMap(([name, item]): Unknown[] => {
    const field = fields.find(({ baseName }) => baseName === name);
    if (field) return unknownFields(models, item, field.type, [...path, name]);
    const names = fields.map(({ baseName }) => baseName);
    return [[[...path, name], nearMatch(name, names)]];
  });
}
