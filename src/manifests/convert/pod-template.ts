import type { Path } from '../../model/json.js';
import type { ApiObject } from '../objects.js';

const IN_SPEC = 'Deployment ReplicaSet ReplicationController DeploymentConfig StatefulSet DaemonSet Job'.split(' ');
const PATHS = new Map<string, Path>([
  ...IN_SPEC.map((kind): [string, Path] => [kind, ['spec', 'template']]),
  ['CronJob', ['spec', 'jobTemplate', 'spec', 'template']],
  ['PodTemplate', ['template']],
  ['Pod', []],
]);

/** Where an object keeps its pod's metadata and spec. A custom resource that shares a kind's name has no such place. */
export function podTemplatePath({ apiVersion, kind }: Pick<ApiObject, 'apiVersion' | 'kind'>): Path | undefined {
  return /^((apps|batch|extensions|apps\.openshift\.io)\/)?v\w+$/.test(apiVersion) ? PATHS.get(kind) : undefined;
}
