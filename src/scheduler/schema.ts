import type { Dialect } from './dialect.js';
import { ANY_MAP, DURATION, NUMBER, oneOf, type Shape, SWITCH, TEXT, whole } from './shape.js';
import { isAtLeast } from './versions.js';

const TEXTS = { items: TEXT };
const PERCENT = whole(0, 100);
const LONG = whole(-Infinity, Infinity);
const ENTRIES = { items: { keys: { name: TEXT, weight: whole() }, required: ['name'] } };
const PLUGIN_SET = { keys: { enabled: ENTRIES, disabled: ENTRIES } };
const texts = (...keys: string[]): Record<string, Shape> => Object.fromEntries(keys.map((key) => [key, TEXT]));

const resources = (lenient = false): Shape => ({ items: { keys: { name: TEXT, weight: LONG }, lenient } });
const curve = (lenient = false): Shape => ({ items: { keys: { utilization: PERCENT, score: whole(0, 10) }, lenient } });

/** A Policy and the alpha APIs share an older form. */
function extenders(isOld: boolean): Shape {
  const tls = texts('serverName', 'certFile', 'keyFile', 'caFile', 'certData', 'keyData', 'caData');
  const keys = {
    ...texts('urlPrefix', 'filterVerb', 'preemptVerb', 'prioritizeVerb', 'bindVerb'),
    weight: LONG,
    [isOld ? 'enableHttps' : 'enableHTTPS']: SWITCH,
    tlsConfig: { keys: { insecure: SWITCH, ...tls }, lenient: isOld },
    httpTimeout: isOld ? LONG : DURATION,
    nodeCacheCapable: SWITCH,
    managedResources: { items: { keys: { name: TEXT, ignoredByScheduler: SWITCH }, lenient: isOld } },
    ignorable: SWITCH,
  };
  return { items: { keys, lenient: isOld } };
}

function profileKeys({ minor, api, overrides }: Dialect): Record<string, Shape | false> {
  const always = ['queueSort', 'preFilter', 'filter', 'score', 'reserve', 'permit', 'preBind', 'bind', 'postBind'];
  const points = {
    ...Object.fromEntries(always.map((point) => [point, PLUGIN_SET])),
    preEnqueue: minor >= 26 && PLUGIN_SET,
    postFilter: api !== 'v1alpha2' && PLUGIN_SET,
    preScore: api !== 'v1alpha1' && PLUGIN_SET,
    unreserve: minor === 18 && PLUGIN_SET,
    multiPoint: minor >= 23 && overrides && PLUGIN_SET,
  };
  return {
    schedulerName: TEXT,
    plugins: { keys: points, lenient: api === 'v1alpha1' },
    pluginConfig: { items: { keys: { name: TEXT, args: ANY_MAP }, required: ['name'] } },
  };
}

const ALGORITHM_SOURCE = {
  keys: {
    provider: oneOf('DefaultProvider', 'ClusterAutoscalerProvider'),
    policy: { keys: { file: { keys: texts('path') }, configMap: { keys: texts('namespace', 'name') } } },
  },
};

export function configShape(dialect: Dialect): Shape {
  const { minor, api } = dialect;
  const isFirst = api === 'v1alpha1';
  const profile = { ...profileKeys(dialect), percentageOfNodesToScore: minor >= 26 && api === 'v1' && PERCENT };
  const election = {
    ...texts('resourceLock', 'resourceName', 'resourceNamespace'),
    ...(isFirst && texts('lockObjectName', 'lockObjectNamespace')),
    leaderElect: SWITCH,
    leaseDuration: DURATION,
    renewDeadline: DURATION,
    retryPeriod: DURATION,
  };
  const connection = { ...texts('kubeconfig', 'acceptContentTypes', 'contentType'), qps: NUMBER, burst: whole(0) };
  const keys = {
    ...texts('apiVersion', 'kind'),
    ...(isFirst && profileKeys(dialect)),
    algorithmSource: isFirst && ALGORITHM_SOURCE,
    hardPodAffinitySymmetricWeight: isFirst && PERCENT,
    profiles: !isFirst && { items: { keys: profile } },
    extenders: !isFirst && extenders(minor === 18),
    leaderElection: { keys: election, lenient: isFirst },
    clientConnection: { keys: connection, lenient: isFirst },
    healthzBindAddress: !isAtLeast(api, 'v1beta3') && TEXT,
    metricsBindAddress: !isAtLeast(api, 'v1beta3') && TEXT,
    bindTimeoutSeconds: minor === 18 && LONG,
    disablePreemption: minor === 18 && SWITCH,
    parallelism: minor >= 20 && whole(1),
    delayCacheUntilActive: minor >= 28 && api === 'v1' && SWITCH,
    enableProfiling: SWITCH,
    enableContentionProfiling: SWITCH,
    percentageOfNodesToScore: PERCENT,
    podInitialBackoffSeconds: whole(1),
    podMaxBackoffSeconds: whole(1),
  };
  return { keys, lenient: isFirst };
}

/** The arguments of a built-in plugin, if it takes any. */
export function argsShape(plugin: string, { minor, overrides }: Dialect): Shape | undefined {
  const lenient = minor === 18;
  const scoringStrategy = {
    keys: {
      type: oneOf('LeastAllocated', 'MostAllocated', 'RequestedToCapacityRatio'),
      resources: resources(),
      requestedToCapacityRatio: { keys: { shape: curve() } },
    },
  };
  const labels = ['presentLabels', 'absentLabels', 'presentLabelsPreference', 'absentLabelsPreference'];
  const byPlugin: Record<string, Record<string, Shape | false> | false> = {
    DefaultPreemption: minor >= 20 && { minCandidateNodesPercentage: PERCENT, minCandidateNodesAbsolute: whole(0) },
    DynamicResources: minor >= 34 && { filterTimeout: DURATION },
    InterPodAffinity: { hardPodAffinityWeight: PERCENT, ignorePreferredTermsOfExistingPods: minor >= 27 && SWITCH },
    NodeAffinity: minor >= 20 && { addedAffinity: ANY_MAP },
    NodeLabel: !overrides && Object.fromEntries(labels.map((key) => [key, TEXTS])),
    NodeResourcesBalancedAllocation: minor >= 22 && { resources: resources() },
    NodeResourcesFit: {
      ignoredResources: TEXTS,
      ignoredResourceGroups: !lenient && TEXTS,
      scoringStrategy: minor >= 22 && scoringStrategy,
    },
    NodeResourcesLeastAllocated: !lenient && !overrides && { resources: resources() },
    NodeResourcesMostAllocated: !lenient && !overrides && { resources: resources() },
    PodTopologySpread: {
      defaultConstraints: { items: ANY_MAP },
      defaultingType: minor >= 20 && oneOf('System', 'List'),
    },
    RequestedToCapacityRatio: !overrides && { shape: curve(lenient), resources: resources(lenient) },
    ServiceAffinity: !overrides && { affinityLabels: TEXTS, antiAffinityLabelsPreference: TEXTS },
    VolumeBinding: !lenient && { bindTimeoutSeconds: whole(0), shape: minor >= 22 && curve() },
  };
  const keys = Object.hasOwn(byPlugin, plugin) && byPlugin[plugin];
  return keys ? { keys: { ...texts('apiVersion', 'kind'), ...keys }, lenient } : undefined;
}

const PREDICATE_ARGUMENT = {
  serviceAffinity: { keys: { labels: TEXTS } },
  labelsPresence: { keys: { labels: TEXTS, presence: SWITCH } },
};
const PRIORITY_ARGUMENT = {
  serviceAntiAffinity: { keys: { label: TEXT } },
  labelPreference: { keys: { label: TEXT, presence: SWITCH } },
  requestedToCapacityRatioArguments: { keys: { shape: curve(), resources: resources() } },
};

export const POLICY_SHAPE: Shape = {
  keys: {
    ...texts('apiVersion', 'kind'),
    predicates: { items: { keys: { name: TEXT, argument: { keys: PREDICATE_ARGUMENT } }, required: ['name'] } },
    priorities: {
      items: {
        keys: { name: TEXT, weight: whole(1), argument: { keys: PRIORITY_ARGUMENT } },
        required: ['name', 'weight'],
      },
    },
    extenders: extenders(true),
    hardPodAffinitySymmetricWeight: PERCENT,
    alwaysCheckAllPredicates: SWITCH,
  },
};
