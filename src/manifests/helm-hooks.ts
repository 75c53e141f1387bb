// Helm's hook annotations, read as Helm reads them.
import { valueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';

export type HookEvent = `${'pre' | 'post'}-${'install' | 'upgrade' | 'rollback'}`;
export type DeletePolicy = 'before-hook-creation' | 'hook-succeeded' | 'hook-failed';

/** Among hooks of one weight and name, Helm goes by kind. A Job's account and role usually share its name. */
const KIND_ORDER =
  'PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob'.split(
    ' ',
  );

function wordsOf(object: object, key: string): string[] {
  const text = valueAt(object, ['metadata', 'annotations', `helm.sh/${key}`]);
  return typeof text === 'string' || typeof text === 'number'
    ? (String(text)
        .toLowerCase()
        .match(/[\w-]+/g) ?? [])
    : [];
}

export const eventsOf = (object: object): string[] => wordsOf(object, 'hook');
export const isHook = (object: object): boolean => eventsOf(object).length > 0;
export const weightOf = (object: object): number => Number(wordsOf(object, 'hook-weight')[0]) || 0;
export const isKeptByHelm = (object: object): boolean => wordsOf(object, 'resource-policy').includes('keep');

export function hasPolicy(hook: KubeObject, policy: DeletePolicy): boolean {
  const given = wordsOf(hook, 'hook-delete-policy');
  return (given.length > 0 ? given : ['before-hook-creation']).includes(policy);
}

/** The hooks of an event, in the order in which they run. */
export function hooksFor(event: HookEvent, objects: KubeObject[]): KubeObject[] {
  const rank = ({ kind }: KubeObject): number =>
    KIND_ORDER.includes(kind) ? KIND_ORDER.indexOf(kind) : KIND_ORDER.length;
  const byName = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
    Number(a.name > b.name) - Number(a.name < b.name);
  return objects
    .filter((object) => eventsOf(object).includes(event))
    .sort((a, b) => weightOf(a) - weightOf(b) || byName(a, b) || rank(a) - rank(b));
}

/** The hooks to delete once an event is over, the latest first. `failed` is the one at which it stopped. */
export function spentHooks(ran: KubeObject[], failed?: KubeObject): KubeObject[] {
  return ran.filter((hook) => hasPolicy(hook, hook === failed ? 'hook-failed' : 'hook-succeeded')).reverse();
}
