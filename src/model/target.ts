import { invalidInput } from './findings.js';
import { isReleaseTarget } from './release.js';

/**
 * The kinds that Rollward can roll. The compiler asks for a driver for each, in `workloads/index.ts`. `controllerKind` is
 * that of one version's controller, and `null` for a workload that owns the pods of every version itself.
 */
export const WORKLOAD_KINDS = {
  Deployment: { apiVersion: 'apps/v1', shortName: 'deploy', controllerKind: 'ReplicaSet' },
  DeploymentConfig: { apiVersion: 'apps.openshift.io/v1', shortName: 'dc', controllerKind: 'ReplicationController' },
  ReplicaSet: { apiVersion: 'apps/v1', shortName: 'rs', controllerKind: 'ReplicaSet' },
  ReplicationController: { apiVersion: 'v1', shortName: 'rc', controllerKind: 'ReplicationController' },
  StatefulSet: { apiVersion: 'apps/v1', shortName: 'sts', controllerKind: null },
  DaemonSet: { apiVersion: 'apps/v1', shortName: 'ds', controllerKind: null },
} as const;

export type WorkloadKind = keyof typeof WORKLOAD_KINDS;

export interface Target {
  kind: WorkloadKind;
  name: string;
}

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const KINDS = Object.keys(WORKLOAD_KINDS) as WorkloadKind[];

export const WORKLOAD_GROUPS = KINDS.flatMap((kind) => WORKLOAD_KINDS[kind].apiVersion.split('/').slice(0, -1));

export const SUPPORTED_KINDS = KINDS.map((kind) => `${kind} (${WORKLOAD_KINDS[kind].shortName})`).join(', ');

/** Accepts what kubectl does: `deploy`, `Deployment`, `deployments`, `deployment.apps`. */
export function findKind(word: string): WorkloadKind | undefined {
  const [name = '', ...rest] = word.toLowerCase().split('.');
  const group = rest.join('.').replace(/^v1\./, '');
  if (rest.length > 0 && !WORKLOAD_GROUPS.includes(group)) return undefined;
  return KINDS.find((kind) =>
    [kind.toLowerCase(), `${kind.toLowerCase()}s`, WORKLOAD_KINDS[kind].shortName].includes(name),
  );
}

export function parseTarget(text: string, field = 'target'): Target {
  const [word = '', name, ...rest] = text.split('/');
  if (name === undefined || rest.length > 0) {
    throw invalidInput(`${field}: "${text}" is not of the form kind/name.`, 'Write it as in deployment/web.');
  }
  const kind = findKind(word);
  if (!kind) throw invalidInput(`${field}: Rollward cannot roll a "${word}".`, `Use one of ${SUPPORTED_KINDS}.`);
  if (!OBJECT_NAME.test(name)) {
    throw invalidInput(`${field}: "${name}" is not a Kubernetes name.`, 'Use lower-case letters, digits, "-" and ".".');
  }
  return { kind, name };
}

export function formatTarget({ kind, name }: { kind: string; name: string }): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** A ReplicaSet or a ReplicationController: one version's controller. As a target, no workload owns it. */
export function isBare({ kind }: { kind: string }): boolean {
  return kind === 'ReplicaSet' || kind === 'ReplicationController';
}

export function sameTarget(a: Target, b: Target): boolean {
  return a.kind === b.kind && a.name === b.name;
}

export function isPipelineTarget(text: string | undefined): boolean {
  return /^pipeline\/[^/]+$/.test(text ?? '');
}

/** The namespace in which a TARGET is looked for. Without `-n`, a pipeline is looked for in all. */
export function namespaceFor(target: string | undefined, given: string | undefined): string | undefined {
  return given ?? (isPipelineTarget(target) ? undefined : 'default');
}

/** The TARGET that a REF names, unless it is an id. */
export function targetIn(ref: string): string | undefined {
  if (isPipelineTarget(ref) || isReleaseTarget(ref)) return ref;
  const [kind = '', ...rest] = ref.split('/');
  return rest.length === 1 && findKind(kind) ? formatTarget(parseTarget(ref, 'REF')) : undefined;
}
