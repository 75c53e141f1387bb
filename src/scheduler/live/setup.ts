import type { KubeApi } from '../../kubernetes/api.js';
import { problem } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { ConfigMap, Container } from '../../model/kubernetes.js';
import { flagValue, type Setup } from '../index.js';
import { commandLine, originOf, type PodSpec, schedulerContainer } from '../pod-setup.js';
import { parseYaml } from '../running.js';

export interface LiveSetup {
  container: Container;
  setup: Setup;
  /** The ConfigMap behind `--config`. */
  source?: { volume: string; key: string; configMap: ConfigMap };
  /** Set when a file that the scheduler reads is out of the API server's reach: "PATH is in a hostPath volume". */
  unreadable?: string;
}

const POLICY_KEY = 'policy.cfg';

/** What a scheduler with this spec would be given if it started now. */
export async function readSetup(api: KubeApi, namespace: string, spec: PodSpec): Promise<LiveSetup> {
  const container = schedulerContainer(spec);
  const { flags } = commandLine(container);
  const live: LiveSetup = { container, setup: { flags } };
  const readMounted = async (path: string): Promise<LiveSetup['source']> => {
    const origin = originOf(spec, container, path);
    if ('configMap' in origin)
      return { ...origin, configMap: await holding(api, namespace, origin.configMap, origin.key) };
    live.unreadable = `${path} is in ${origin.elsewhere}`;
    return undefined;
  };
  const textOf = (source: LiveSetup['source']): string | undefined => source?.configMap.data?.[source.key];

  const configPath = flagValue(flags, 'config');
  if (configPath) {
    live.source = await readMounted(configPath);
    live.setup.file = textOf(live.source);
    live.setup.fileName = live.source && `configmap/${live.source.configMap.metadata.name}, key ${live.source.key}`;
  }
  const policy = policyPlace(live.setup);
  if (policy.path) live.setup.policy = textOf(await readMounted(policy.path));
  else if (policy.configMap) {
    const { data } = await holding(api, policy.namespace ?? 'kube-system', policy.configMap, POLICY_KEY);
    live.setup.policy = data?.[POLICY_KEY];
  }
  return live;
}

/** A `v1alpha1` file names its Policy itself. Later, only flags do. */
function policyPlace({ file = '', flags }: Setup): Partial<Record<'path' | 'configMap' | 'namespace', string>> {
  const named = valueAt(parseYaml(file), ['algorithmSource', 'policy']);
  const place = (flag: string, ...path: string[]): string | undefined => {
    const value = valueAt(named, path);
    return typeof value === 'string' ? value : flagValue(flags, flag);
  };
  return {
    path: place('policy-config-file', 'file', 'path'),
    configMap: place('policy-configmap', 'configMap', 'name'),
    namespace: place('policy-configmap-namespace', 'configMap', 'namespace'),
  };
}

async function holding(api: KubeApi, namespace: string, name: string, key: string): Promise<ConfigMap> {
  const configMap = await api.get<ConfigMap>('ConfigMap', namespace, name);
  if (configMap?.data?.[key] !== undefined) return configMap;
  throw problem(
    'ConfigMissing',
    `The scheduler reads key ${key} of ConfigMap ${name} in namespace ${namespace}, which ${configMap ? 'has no such key' : 'does not exist'}.`,
    'Put it back. A scheduler that restarts will not come up without it.',
  );
}
