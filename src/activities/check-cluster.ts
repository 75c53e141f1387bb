import { checkPermissions, checkVersion, type Permissions, reachCluster } from '../kubernetes/cluster-check.js';
import { problem } from '../model/findings.js';
import type { Context } from './context.js';

export interface ClusterNeeds {
  namespace: string;
  permissions: Permissions;
}

/** Many rollouts at once ask the same twenty questions. */
const GRANT_MEMORY_MS = 30_000;

export class ClusterChecker {
  readonly #namespaces: string[] | undefined;
  readonly #granted = new Set<string>();

  constructor(namespaces?: string[]) {
    this.#namespaces = namespaces;
  }

  async check({ api }: Pick<Context, 'api'>, { namespace, permissions }: ClusterNeeds): Promise<object> {
    if (this.#namespaces && !this.#namespaces.includes(namespace)) {
      throw problem(
        'Forbidden',
        `namespace: the worker may act only in ${this.#namespaces.join(', ')}, and not in ${namespace}.`,
        `Add ${namespace} to the worker's --namespaces.`,
      );
    }
    checkVersion(await reachCluster(api));
    const key = JSON.stringify([namespace, permissions]);
    if (!this.#granted.has(key)) {
      await checkPermissions(api, namespace, permissions);
      this.#granted.add(key);
      setTimeout(() => this.#granted.delete(key), GRANT_MEMORY_MS).unref();
    }
    return {};
  }
}
