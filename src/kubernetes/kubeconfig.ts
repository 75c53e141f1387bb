import { KubeConfig } from '@kubernetes/client-node';
import { invalidInput, problem } from '../model/findings.js';
import { messageOf } from '../model/wording.js';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

const HOW_TO_GET_ONE = 'Pass --kubeconfig or set KUBECONFIG. For a local cluster, run: rollward dev --sandbox';

export function loadKubeconfig({ kubeconfig, context }: KubeconfigOptions): KubeConfig {
  const config = new KubeConfig();
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    // As in kubectl, the first of several files chooses the context.
    else config.loadFromDefault(undefined, true);
  } catch (thrown) {
    // Only the first line: a YAML error goes on to quote the file, which holds credentials.
    const firstLine = messageOf(thrown).split('\n')[0] ?? '';
    const cause = thrown instanceof TypeError ? 'it is empty, or is not a kubeconfig.' : firstLine;
    throw problem('ClusterUnreachable', `Cannot read the kubeconfig: ${cause}`, HOW_TO_GET_ONE);
  }
  // With no kubeconfig at all, the library makes up a context for localhost:8080.
  if (config.getCurrentContext() === 'loaded-context') {
    throw problem('ClusterUnreachable', 'No Kubernetes cluster is configured.', HOW_TO_GET_ONE);
  }
  const contexts = config.getContexts().map(({ name }) => name);
  if (context !== undefined) {
    if (!contexts.includes(context)) {
      throw invalidInput(`--context: the kubeconfig has no context "${context}".`, `It has: ${contexts.join(', ')}.`);
    }
    config.setCurrentContext(context);
  }
  if (!config.getCurrentCluster()) {
    throw problem(
      'ClusterUnreachable',
      'The kubeconfig has no current cluster.',
      `Pass --context with one of: ${contexts.join(', ')}.`,
    );
  }
  return config;
}
