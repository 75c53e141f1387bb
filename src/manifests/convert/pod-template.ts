import type { Path } from '../../model/json.js';
import { WORKLOAD_GROUPS, WORKLOAD_KINDS } from '../../model/target.js';
import type { ApiObject } from '../objects.js';

const GROUPS = ['batch', 'extensions', ...WORKLOAD_GROUPS];
const PATHS = new Map<string, Path>([
  ...[...Object.keys(WORKLOAD_KINDS), 'Job'].map((kind): [string, Path] => [kind, ['spec', 'template']]),
  ['CronJob', ['spec', 'jobTemplate', 'spec', 'template']],
  ['PodTemplate', ['template']],
  ['Pod', []],
]);

/** Where an object keeps its pod's metadata and spec. A custom resource that shares a kind's name has no such place. */
export function podTemplatePath({ apiVersion, kind }: Pick<ApiObject, 'apiVersion' | 'kind'>): Path | undefined {
  const [, group = 'apps', version] = /^(?:(.+)\/)?(v\w+)$/.exec(apiVersion) ?? [];
  return version && GROUPS.includes(group) ? PATHS.get(kind) : undefined;
}
