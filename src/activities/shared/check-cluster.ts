import { checkPermissions, checkVersion, type Permissions, reachCluster } from '../../kubernetes/cluster-check.js';
import { problem } from '../../model/findings.js';
import type { Context } from './context.js';

export interface ClusterNeeds {
  namespace: string;
  permissions: Permissions;
}

/** Rollouts that start together would each ask for the same twenty permissions. */
const GRANT_CACHE_MS = 30_000;

export class ClusterChecker {
  readonly #namespaces: string[] | undefined;
  readonly #answers = new Map<string, Promise<void>>();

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
    const ask = (): Promise<void> => checkPermissions(api, namespace, permissions);
    const earlier = this.#answers.get(key);
    // Only another rollout's success is reused. Its failure may have been a cancellation, or have been cured since.
    if (earlier) await earlier.catch(ask);
    else {
      const answer = ask();
      this.#answers.set(key, answer);
      setTimeout(() => this.#answers.delete(key), GRANT_CACHE_MS).unref();
      await answer;
    }
    return {};
  }
}
