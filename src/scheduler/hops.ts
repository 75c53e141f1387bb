import type { Dialect } from './dialect.js';
import { isAtLeast } from './versions.js';

/** What changes with one API version, or with one version of the binary. Paths are those of `slotsAt`. */
export interface Hop {
  to: { api: string } | { minor: number };
  movedKeys?: Record<string, string>;
  /** Each with what to do instead. */
  droppedKeys?: Record<string, string>;
  /** Keys that, when true, become a disabled plugin. */
  switches?: Record<string, { point: string; plugin: string }>;
  mergedPoints?: Record<string, string>;
  renamedPlugins?: Record<string, string>;
  /** Plugins whose work another one takes over, though not exactly. */
  replacedPlugins?: Record<string, { by: string; difference: string }>;
  /** Scorers that become a `scoringStrategy.type` of NodeResourcesFit. */
  strategies?: Record<string, string>;
  /** Plugins without an equivalent, each with the nearest thing. */
  removedPlugins?: Record<string, string>;
  /** An argument that has to be spelt out from now on, where another one is given. */
  impliedArgs?: { plugin: string; given: string; key: string; value: string }[];
}

const STRATEGIES = {
  NodeResourcesLeastAllocated: 'LeastAllocated',
  NodeResourcesMostAllocated: 'MostAllocated',
  RequestedToCapacityRatio: 'RequestedToCapacityRatio',
};
export const RESOURCE_SCORERS = Object.keys(STRATEGIES);

const SECURE_PORT = 'Aim probes and scrapers at the secure port, 10259 by default, with HTTPS.';
const BY_CSI = {
  by: 'NodeVolumeLimits',
  difference: 'It takes the limits from the CSI driver, which must be installed.',
};

const HOPS: Hop[] = [
  {
    to: { api: 'v1alpha2' },
    movedKeys: {
      schedulerName: 'profile.schedulerName',
      plugins: 'profile.plugins',
      pluginConfig: 'profile.pluginConfig',
      hardPodAffinitySymmetricWeight: 'args.InterPodAffinity.hardPodAffinityWeight',
      'leaderElection.lockObjectName': 'leaderElection.resourceName',
      'leaderElection.lockObjectNamespace': 'leaderElection.resourceNamespace',
    },
    mergedPoints: { postFilter: 'preScore' },
  },
  {
    to: { api: 'v1beta1' },
    movedKeys: { bindTimeoutSeconds: 'args.VolumeBinding.bindTimeoutSeconds' },
    switches: { disablePreemption: { point: 'postFilter', plugin: 'DefaultPreemption' } },
    mergedPoints: { unreserve: 'reserve' },
    renamedPlugins: { DefaultPodTopologySpread: 'SelectorSpread' },
    removedPlugins: { NodeResourceLimits: 'Nothing scores by limits. The nearest is to raise requests towards them.' },
  },
  {
    to: { api: 'v1beta2' },
    strategies: STRATEGIES,
    removedPlugins: {
      NodeLabel: "The nearest is node affinity: in the pods, or as NodeAffinity's addedAffinity argument.",
      ServiceAffinity: 'The nearest is pod affinity or anti-affinity, in the pods.',
      NodePreferAvoidPods: 'The nearest is a PreferNoSchedule taint on nodes that have the preferAvoidPods annotation.',
    },
    impliedArgs: [{ plugin: 'PodTopologySpread', given: 'defaultConstraints', key: 'defaultingType', value: 'List' }],
  },
  { to: { minor: 23 }, droppedKeys: { healthzBindAddress: SECURE_PORT, metricsBindAddress: SECURE_PORT } },
  { to: { api: 'v1beta3' }, droppedKeys: { healthzBindAddress: SECURE_PORT, metricsBindAddress: SECURE_PORT } },
  {
    to: { api: 'v1' },
    replacedPlugins: {
      SelectorSpread: {
        by: 'PodTopologySpread',
        difference: 'With defaultingType: System, the default, it spreads over nodes and zones by another formula.',
      },
    },
  },
  {
    to: { minor: 31 },
    replacedPlugins: { EBSLimits: BY_CSI, GCEPDLimits: BY_CSI, AzureDiskLimits: BY_CSI, CinderLimits: BY_CSI },
  },
];

export function hopsBetween(source: Dialect, target: Dialect): Hop[] {
  const isPast = ({ api, minor }: Dialect, { to }: Hop): boolean =>
    'api' in to ? isAtLeast(api, to.api) : minor >= to.minor;
  return HOPS.filter((hop) => !isPast(source, hop) && isPast(target, hop));
}

export function successorOf(plugin: string): string | undefined {
  if (RESOURCE_SCORERS.includes(plugin)) return "NodeResourcesFit's scoringStrategy";
  return HOPS.map((hop) => hop.renamedPlugins?.[plugin] ?? hop.replacedPlugins?.[plugin]?.by).find(Boolean);
}
