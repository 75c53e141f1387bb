import { join } from 'node:path';
import envPaths from 'env-paths';
import type { KubeApi } from '../../../kubernetes/api.js';
import { digest } from '../../../model/digest.js';

/** By API server as well as by name, so that an open rollout is never continued on another cluster. */
export function databaseFor(cluster: string, api: KubeApi): string {
  return join(envPaths('rollward', { suffix: '' }).data, `${cluster}-${digest(api.server).slice(0, 8)}.db`);
}
