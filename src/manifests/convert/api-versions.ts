import { upgradeAutoscaler } from './autoscaler.js';
import type { Draft } from './draft.js';
import { upgradeIngress } from './ingress.js';
import { upgradeWorkload } from './workload-versions.js';

type Upgrade = (draft: Draft) => void;

function forms<T>(versions: string, kinds: string, value: T): [string, T][] {
  return versions
    .split(' ')
    .flatMap((version) => kinds.split(' ').map((kind): [string, T] => [`${version} ${kind}`, value]));
}

const renamed =
  (apiVersion: string): Upgrade =>
  (draft) =>
    draft.moveTo(apiVersion);
const openShift = (group: string, kinds: string): [string, Upgrade][] =>
  forms('v1', kinds, renamed(`${group}.openshift.io/v1`));
const promoted = (group: string, kinds: string): [string, Upgrade][] =>
  forms(`${group}.k8s.io/v1beta1`, kinds, renamed(`${group}.k8s.io/v1`));

const ROLES = 'Role RoleBinding ClusterRole ClusterRoleBinding';
const BETA = 'extensions/v1beta1 apps/v1beta1 apps/v1beta2';

const UPGRADES = new Map<string, Upgrade>([
  ...forms(BETA, 'Deployment ReplicaSet DaemonSet StatefulSet', upgradeWorkload),
  ...forms('extensions/v1beta1 networking.k8s.io/v1beta1', 'Ingress', upgradeIngress),
  ...forms('extensions/v1beta1', 'NetworkPolicy', renamed('networking.k8s.io/v1')),
  ...forms('batch/v1beta1 batch/v2alpha1', 'CronJob', renamed('batch/v1')),
  ...forms('policy/v1beta1', 'PodDisruptionBudget', upgradeBudget),
  ...forms('autoscaling/v2beta1', 'HorizontalPodAutoscaler', upgradeAutoscaler),
  ...forms('autoscaling/v2beta2', 'HorizontalPodAutoscaler', renamed('autoscaling/v2')),
  ...forms('v1', 'Service', upgradeService),
  ...promoted('rbac.authorization', ROLES),
  ...promoted('storage', 'StorageClass CSIDriver'),
  ...promoted('scheduling', 'PriorityClass'),
  ...promoted('networking', 'IngressClass'),
  ...promoted('apiregistration', 'APIService'),
  ...promoted('coordination', 'Lease'),
  ...promoted('node', 'RuntimeClass'),
  ...openShift('apps', 'DeploymentConfig'),
  ...openShift('build', 'Build BuildConfig'),
  ...openShift('image', 'Image ImageStream ImageStreamTag ImageStreamImport'),
  ...openShift('route', 'Route'),
  ...openShift('template', 'Template'),
  ...openShift('project', 'Project ProjectRequest'),
  ...openShift('security', 'SecurityContextConstraints'),
  ...openShift('authorization', ROLES),
]);

/** Versions that no current server has. The alpha and beta versions that are still served are in other groups. */
const RETIRED =
  /^(extensions|apps|batch|policy|autoscaling|(apiextensions|rbac\.authorization|discovery|events)\.k8s\.io)\/v\d(alpha|beta)\d$|^admissionregistration\.k8s\.io\/v1beta1 (Mutating|Validating)Webhook/;
const SUCCESSORS = new Map([
  ['PetSet', 'Rewrite it as a StatefulSet.'],
  ['ScheduledJob', 'Rewrite it as a CronJob.'],
  ['ThirdPartyResource', 'Rewrite it as a CustomResourceDefinition.'],
  ['PodSecurityPolicy', "Use the namespace's Pod Security labels."],
]);

/** Moves an object to today's version of its kind. One that has no exact equivalent is named, and gives false. */
export function upgradeVersion(draft: Draft): boolean {
  UPGRADES.get(draft.form)?.(draft);
  if (!RETIRED.test(draft.object.apiVersion) && !RETIRED.test(draft.form)) return true;
  const message = `${draft.form} is no longer served and has no exact equivalent, so it is not converted`;
  draft.warn('NotConverted', ['apiVersion'], message, SUCCESSORS.get(draft.object.kind) ?? 'Rewrite it by hand.');
  return false;
}

/** An autoscaler finds its workload by group and kind, so it has to follow the workload's move. */
export function retargetAutoscaler(draft: Draft, toDeployment: boolean): void {
  if (draft.object.kind !== 'HorizontalPodAutoscaler') return;
  const at = ['spec', 'scaleTargetRef'];
  const [version, kind] = [draft.get([...at, 'apiVersion']), draft.get([...at, 'kind'])];
  const isConfig = kind === 'DeploymentConfig';
  const isOld = typeof version === 'string' && UPGRADES.has(`${version} ${String(kind)}`);
  if (!isOld && !(isConfig && toDeployment)) return;
  const apiVersion = isConfig && !toDeployment ? 'apps.openshift.io/v1' : 'apps/v1';
  const newKind = isConfig && toDeployment ? 'Deployment' : String(kind);
  draft.set([...at, 'apiVersion'], apiVersion);
  draft.set([...at, 'kind'], newKind);
  draft.note(`spec.scaleTargetRef now names ${apiVersion} ${newKind}`);
}

function upgradeBudget(draft: Draft): void {
  draft.moveTo('policy/v1');
  const at = ['spec', 'selector'];
  const terms = draft.keys([...at, 'matchLabels']).length + draft.items([...at, 'matchExpressions']).length;
  const misspelt = draft.keys(at).some((key) => key !== 'matchLabels' && key !== 'matchExpressions');
  if (draft.get(at) === undefined || terms > 0 || misspelt) return;
  draft.set(at, undefined);
  draft.note('the empty spec.selector is left out: it selected no pod, and in policy/v1 it would select all');
}

/** OpenShift 3 exported a Service's address under its first name too. */
function upgradeService(draft: Draft): void {
  const [old, current] = [draft.get(['spec', 'portalIP']), draft.get(['spec', 'clusterIP'])];
  if (old === undefined) return;
  draft.set(['spec', 'portalIP'], undefined);
  draft.set(['spec', 'clusterIP'], current ?? old);
  draft.note(`spec.portalIP ${current === undefined ? 'becomes' : 'is left out in favour of'} spec.clusterIP`);
}
