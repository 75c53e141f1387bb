import fc from 'fast-check';
import type { WeightPolicy } from '../../src/model/scheduler.js';
import { apisOf, isAtLeast, minorOf } from '../../src/scheduler/versions.js';

export interface Case {
  from: string;
  to: string;
  weights: WeightPolicy;
  config: any;
  policy?: string | undefined;
}

const SCORERS = [
  'TaintToleration',
  'NodeAffinity',
  'InterPodAffinity',
  'PodTopologySpread',
  'ImageLocality',
  'NodeResourcesBalancedAllocation',
];
const FILTERS = [
  'NodePorts',
  'VolumeRestrictions',
  'VolumeZone',
  'EBSLimits',
  'VolumeBinding',
  'NodeResourcesFit',
  'InterPodAffinity',
];
const PREDICATES = [
  'GeneralPredicates',
  'PodFitsResources',
  'HostName',
  'NoDiskConflict',
  'CheckVolumeBinding',
  'MaxEBSVolumeCount',
  'MaxCinderVolumeCount',
  'MatchInterPodAffinity',
  'EvenPodsSpread',
];
const PRIORITIES = [
  'LeastRequested',
  'MostRequested',
  'SelectorSpread',
  'EvenPodsSpread',
  'InterPodAffinity',
  'NodeAffinity',
  'TaintToleration',
  'ImageLocality',
  'NodePreferAvoidPods',
  'Equal',
].map((name) => `${name}Priority`);
const SHAPE = [
  { utilization: 0, score: 0 },
  { utilization: 100, score: 10 },
];
const CPU = [{ name: 'cpu', weight: 2 }];

function diceOf(seed: number) {
  const rolls = fc.sample(fc.noBias(fc.nat(999_999)), { seed, numRuns: 600 });
  const next = () => rolls.pop()! / 1e6;
  const chance = (probability: number) => next() < probability;
  const pick = <T>(items: readonly T[]) => items[Math.floor(next() * items.length)]!;
  const some = <T>(items: T[], probability: number) => items.filter(() => chance(probability));
  return { chance, pick, some };
}
type Dice = ReturnType<typeof diceOf>;

const named = (names: string[]) => names.map((name) => ({ name }));

function pluginsOf({ chance, pick, some }: Dice, api: string) {
  const overrides = isAtLeast(api, 'v1beta2');
  const weighed = (name: string) => (chance(0.2) ? { name } : { name, weight: pick([1, 1, 2, 3, 7]) });
  const old = ['NodeResourcesLeastAllocated', 'NodeResourcesMostAllocated', 'RequestedToCapacityRatio'];
  const scorers = [...SCORERS, ...(overrides ? ['NodeResourcesFit'] : old)];
  const enabled = some(chance(0.5) ? scorers : scorers.toReversed(), 0.35);
  const disabled = chance(0.2)
    ? ['*']
    : [...new Set([...some(scorers, 0.15), ...some(enabled, overrides ? 0.1 : 0.95)])];
  const plugins: any = { score: { enabled: enabled.map(weighed), disabled: named(disabled) } };
  if (chance(0.15) && api !== 'v1alpha1') {
    plugins.score.enabled.push(weighed('SelectorSpread'));
    plugins.preScore = { enabled: named(['SelectorSpread']) };
  } else if (chance(0.15))
    plugins[api === 'v1alpha1' ? 'postFilter' : 'preScore'] = { disabled: named([pick(['*', ...SCORERS])]) };
  if (chance(0.3))
    plugins.filter = chance(0.5)
      ? { disabled: named(['*']), enabled: named(some(FILTERS, 0.5)) }
      : { disabled: named(some(FILTERS, 0.3)) };
  if (chance(0.15)) plugins.preFilter = { disabled: named([pick(['*', ...FILTERS])]) };
  if (chance(isAtLeast(api, 'v1beta3') ? 0.6 : 0.05))
    plugins.multiPoint = {
      enabled: some(scorers, 0.3).map(weighed),
      disabled: named(some([...scorers, ...FILTERS], 0.07)),
    };
  return plugins;
}

function argsOf({ chance, pick, some }: Dice, api: string) {
  const strategy = { type: pick(['MostAllocated', 'LeastAllocated']), resources: CPU };
  const constraint = { maxSkew: 2, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' };
  const isNew = isAtLeast(api, 'v1beta2');
  const optional = {
    InterPodAffinity: { hardPodAffinityWeight: pick([0, 5, 5, 5, 100, 101]) },
    PodTopologySpread: {
      defaultConstraints: [constraint],
      ...(chance(isNew ? 0.9 : 0.1) && api >= 'v1beta' && { defaultingType: 'List' }),
    },
    ...(isNew
      ? { NodeResourcesFit: { scoringStrategy: strategy } }
      : { NodeResourcesMostAllocated: { resources: CPU } }),
  };
  const chosen = some(Object.entries(optional), 0.25);
  if (!isNew || chance(0.05)) chosen.push(['RequestedToCapacityRatio', { shape: SHAPE, resources: CPU }] as any);
  const label = (name: string) =>
    isAtLeast(api, 'v1beta1') &&
    chance(0.3) && { apiVersion: `kubescheduler.config.k8s.io/${api}`, kind: `${name}Args` };
  return chosen.map(([name, args]) => ({ name, args: { ...label(name), ...args } }));
}

function policyOf({ chance, pick, some }: Dice) {
  const priorities: any[] = some(PRIORITIES, 0.5).map((name) => ({ name, weight: pick([1, 1, 2, 5]) }));
  if (chance(0.2))
    priorities.push({
      name: 'Packing',
      weight: 3,
      argument: { requestedToCapacityRatioArguments: { shape: SHAPE, resources: CPU } },
    });
  for (const label of some(['ssd', 'gpu'], 0.2))
    priorities.push({ name: label, weight: pick([2, 3]), argument: { labelPreference: { label, presence: true } } });
  const predicates: any[] = named(some(PREDICATES, 0.6));
  if (chance(0.2))
    predicates.push({ name: 'Sound', argument: { labelsPresence: { labels: ['broken'], presence: false } } });
  const extenders = [{ urlPrefix: 'http://127.0.0.1:1', enableHttps: false, httpTimeout: 5e9 }];
  return JSON.stringify({
    kind: 'Policy',
    apiVersion: 'v1',
    ...(chance(0.7) && { predicates }),
    ...(chance(0.8) && { priorities }),
    ...(chance(0.3) && { extenders }),
  });
}

/** A configuration and where to take it. Some are ones that the scheduler refuses, or with which it binds nothing. */
export function generateCase(seed: number, versions: string[]): Case {
  const dice = diceOf(seed);
  const { chance, pick } = dice;
  const from = pick(versions);
  const to = pick(chance(0.15) ? versions : versions.filter((version) => version >= from));
  const hasPolicy = from <= '1.22' && chance(0.3);
  const api = hasPolicy ? apisOf(minorOf(from))[0]! : pick(apisOf(minorOf(from)));
  const profile = (schedulerName: string) => ({
    schedulerName,
    ...(!hasPolicy && { plugins: pluginsOf(dice, api), pluginConfig: argsOf(dice, api) }),
  });
  const config = {
    apiVersion: `kubescheduler.config.k8s.io/${api}`,
    kind: 'KubeSchedulerConfiguration',
    ...(api === 'v1alpha1'
      ? profile('first')
      : { profiles: (!hasPolicy && chance(0.2) ? ['first', 'second'] : ['first']).map(profile) }),
    ...(chance(0.3) && {
      leaderElection: { resourceLock: pick(['leases', 'leases', 'endpoints', 'configmapsleases']) },
    }),
    ...(from === '1.18' && hasPolicy && { algorithmSource: { policy: { file: { path: 'policy' } } } }),
    ...(from === '1.18' && chance(0.5) && { disablePreemption: chance(0.5), bindTimeoutSeconds: 30 }),
    ...(chance(0.1) && { [pick(['parallelism', 'percentageOfNodesToScore'])]: 8 }),
  };
  return {
    from,
    to,
    weights: pick(['adopt', 'keep'] as const),
    config,
    policy: hasPolicy ? policyOf(dice) : undefined,
  };
}
