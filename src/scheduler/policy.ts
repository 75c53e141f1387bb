import { type Finding, invalidInput, warning } from '../model/findings.js';
import type { JsonObject } from '../model/json.js';
import { nearMatch } from '../model/wording.js';
import { type Config, DEFAULT_PROFILE, list, nameOf, names, ownArgs, ownProfiles, type Profile } from './config.js';
import { type Dialect, isOffered } from './dialect.js';
import { fault, refuseErrors } from './faults.js';
import { modernizeExtender } from './key-hops.js';
import { at, copy, move } from './origins.js';
import { POLICY_SHAPE } from './schema.js';
import { checkShape } from './shape.js';

interface Rule extends JsonObject {
  name: string;
  weight?: number;
  argument?: {
    labelsPresence?: { labels?: string[]; presence?: boolean };
    serviceAffinity?: { labels?: string[] };
    labelPreference?: { label?: string; presence?: boolean };
    serviceAntiAffinity?: { label?: string };
    requestedToCapacityRatioArguments?: JsonObject;
  };
}

interface Policy extends JsonObject {
  predicates?: Rule[];
  priorities?: Rule[];
  extenders?: JsonObject[];
}

const PREDICATES: Record<string, string[]> = {
  GeneralPredicates: ['NodeResourcesFit', 'NodeName', 'NodePorts', 'NodeAffinity'],
  PodFitsResources: ['NodeResourcesFit'],
  PodFitsHostPorts: ['NodePorts'],
  PodFitsPorts: ['NodePorts'],
  HostName: ['NodeName'],
  MatchNodeSelector: ['NodeAffinity'],
  NoDiskConflict: ['VolumeRestrictions'],
  NoVolumeZoneConflict: ['VolumeZone'],
  CheckVolumeBinding: ['VolumeBinding'],
  MaxCSIVolumeCountPred: ['NodeVolumeLimits'],
  MaxEBSVolumeCount: ['EBSLimits'],
  MaxGCEPDVolumeCount: ['GCEPDLimits'],
  MaxAzureDiskVolumeCount: ['AzureDiskLimits'],
  MaxCinderVolumeCount: ['CinderLimits'],
  MatchInterPodAffinity: ['InterPodAffinity'],
  EvenPodsSpread: ['PodTopologySpread'],
  PodToleratesNodeTaints: ['TaintToleration'],
  CheckNodeUnschedulable: ['NodeUnschedulable'],
};
const FORCED_FILTERS = ['TaintToleration', 'NodeUnschedulable'];

const priorities = ({ minor }: Dialect): Record<string, string[]> => ({
  LeastRequestedPriority: ['NodeResourcesLeastAllocated'],
  MostRequestedPriority: ['NodeResourcesMostAllocated'],
  BalancedResourceAllocation: ['NodeResourcesBalancedAllocation'],
  SelectorSpreadPriority: [minor === 18 ? 'DefaultPodTopologySpread' : 'PodTopologySpread'],
  ServiceSpreadingPriority: [minor === 18 ? 'DefaultPodTopologySpread' : 'PodTopologySpread'],
  EvenPodsSpreadPriority: ['PodTopologySpread'],
  InterPodAffinityPriority: ['InterPodAffinity'],
  NodeAffinityPriority: ['NodeAffinity'],
  TaintTolerationPriority: ['TaintToleration'],
  ImageLocalityPriority: ['ImageLocality'],
  NodePreferAvoidPodsPriority: ['NodePreferAvoidPods'],
  EqualPriority: [],
});

function pluginsFor(rule: Rule, table: Record<string, string[]>, { minor }: Dialect): string[] {
  if (Object.hasOwn(table, rule.name)) return table[rule.name] ?? [];
  const message = `${at(rule)}a Policy for 1.${minor} cannot have ${rule.name}.`;
  if (/^CheckNode(\w+Pressure|Condition)$|NoExecuteTaints$/.test(rule.name))
    throw invalidInput(message, 'Remove it. Taints, which are always checked, do its work.');
  const meant = nearMatch(rule.name, Object.keys(table));
  throw invalidInput(message, meant ? `Did you mean ${meant}?` : 'Remove it.');
}

function addLabels(profile: Profile, plugin: string, key: string, labels: string[] = []): string[] {
  const args = ownArgs(profile, plugin);
  args[key] = [...((args[key] ?? []) as string[]), ...labels];
  return [plugin];
}

function filtersFor(rule: Rule, profile: Profile, dialect: Dialect): string[] {
  const { labelsPresence, serviceAffinity } = rule.argument ?? {};
  if (serviceAffinity) return addLabels(profile, 'ServiceAffinity', 'affinityLabels', serviceAffinity.labels);
  if (!labelsPresence) return pluginsFor(rule, PREDICATES, dialect);
  const key = labelsPresence.presence ? 'presentLabels' : 'absentLabels';
  return addLabels(profile, 'NodeLabel', key, labelsPresence.labels);
}

function scorersFor(rule: Rule, profile: Profile, dialect: Dialect): string[] {
  const { labelPreference, serviceAntiAffinity, requestedToCapacityRatioArguments: ratio } = rule.argument ?? {};
  if (serviceAntiAffinity)
    return addLabels(profile, 'ServiceAffinity', 'antiAffinityLabelsPreference', [serviceAntiAffinity.label ?? '']);
  if (labelPreference) {
    const key = labelPreference.presence ? 'presentLabelsPreference' : 'absentLabelsPreference';
    return addLabels(profile, 'NodeLabel', key, [labelPreference.label ?? '']);
  }
  if (!ratio) return pluginsFor(rule, priorities(dialect), dialect);
  for (const key of Object.keys(ratio)) copy(ratio, key, ownArgs(profile, 'RequestedToCapacityRatio'));
  return ['RequestedToCapacityRatio'];
}

/** The parts of GeneralPredicates. 1.18 refuses them beside it, and later versions run their plugin once. */
const GENERAL = ['PodFitsResources', 'PodFitsHostPorts', 'PodFitsPorts', 'HostName', 'MatchNodeSelector'];

function overlapFaults(rules: Rule[]): Finding[] {
  if (!names(rules).includes('GeneralPredicates')) return [];
  return rules
    .filter(({ name }) => GENERAL.includes(name))
    .map((rule) =>
      fault(`${at(rule)}1.18 refuses ${rule.name} beside GeneralPredicates, which includes it.`, 'Remove it.'),
    );
}

/** Written as differences from the defaults, because a closed list would shut out the filters of later versions. */
function foldPredicates(rules: Rule[], profile: Profile, dialect: Dialect): void {
  if (dialect.minor === 18) refuseErrors(overlapFaults(rules));
  const wanted = new Set([...FORCED_FILTERS, ...rules.flatMap((rule) => filtersFor(rule, profile, dialect))]);
  const defaults = names(dialect.defaults.filter);
  for (const point of ['preFilter', 'filter', 'reserve', 'preBind']) {
    for (const name of names(dialect.defaults[point])) if (!wanted.has(name)) list(profile, point, 'disabled', name);
    for (const name of wanted)
      if (!defaults.includes(name) && isOffered(dialect, name, point)) list(profile, point, 'enabled', name);
  }
}

/** Preferences of one kind become one plugin, so the scheduler insists that they weigh the same. */
function unevenPreferences(rules: Rule[]): Finding[] {
  return (['labelPreference', 'serviceAntiAffinity'] as const).flatMap((kind) => {
    const [first, ...others] = rules.filter(({ argument }) => argument?.[kind]);
    return others
      .filter(({ weight }) => weight !== first?.weight)
      .map((rule) => fault(`${at(rule, 'weight')}the ${kind} priorities differ in weight.`, 'Give all the same.'));
  });
}

function foldPriorities(rules: Rule[], profile: Profile, dialect: Dialect): void {
  refuseErrors(unevenPreferences(rules));
  list(profile, 'score', 'disabled', '*');
  const isEven = ({ name }: Rule): boolean => name === 'EvenPodsSpreadPriority';
  // The last weight given for a plugin counts, and that of EvenPodsSpreadPriority wherever it stands.
  for (const rule of [...rules.filter((other) => !isEven(other)), ...rules.filter(isEven)])
    for (const name of scorersFor(rule, profile, dialect)) {
      const entry = list(profile, 'score', 'enabled', name);
      const earlier = ['NodeLabel', 'ServiceAffinity'].includes(name) ? (entry.weight ?? 0) : 0;
      copy(rule, 'weight', entry);
      entry.weight = earlier + (rule.weight ?? 1);
    }
  const spreadsByDefault = rules.some(({ name }) => /^(SelectorSpread|ServiceSpreading)Priority$/.test(name));
  if (dialect.minor >= 20 && rules.some(isEven) && !spreadsByDefault)
    ownArgs(profile, 'PodTopologySpread').defaultingType = 'List';
}

/** Beside a Policy, 1.22 throws a file's profiles away, names included. 1.19 to 1.21 take a name, and nothing more. */
function clearProfiles(config: Config, { minor }: Dialect): Finding[] {
  const { profiles = [] } = config;
  const place = at(config, 'profiles');
  const hasMore = profiles.length > 1 || profiles.some(({ plugins, pluginConfig }) => plugins ?? pluginConfig);
  if (minor > 18 && minor < 22 && hasMore)
    throw invalidInput(
      `${place}1.${minor} refuses a Policy beside plugins or several profiles.`,
      'Give one or the other.',
    );
  if (minor < 22 || (!hasMore && profiles.every((profile) => nameOf(profile) === DEFAULT_PROFILE))) return [];
  delete config.profiles;
  const message = `${place}beside a Policy, 1.22 ignores the profiles (${profiles.map(nameOf).join(', ')}) and runs as ${DEFAULT_PROFILE}.`;
  return [
    warning('NoEffect', message, 'If it should have another name, convert it, and set schedulerName in the result.'),
  ];
}

/** Rewrites a Policy as the plugins and extenders of a configuration. */
export function foldPolicy(document: JsonObject, config: Config, dialect: Dialect): Finding[] {
  const findings = refuseErrors(checkShape(document, POLICY_SHAPE, `1.${dialect.minor} (Policy)`));
  const policy = document as Policy;
  findings.push(...clearProfiles(config, dialect));
  for (const profile of ownProfiles(config)) {
    if (policy.predicates) foldPredicates(policy.predicates, profile, dialect);
    if (policy.priorities) foldPriorities(policy.priorities, profile, dialect);
    if (policy.hardPodAffinitySymmetricWeight)
      copy(policy, 'hardPodAffinitySymmetricWeight', ownArgs(profile, 'InterPodAffinity'), 'hardPodAffinityWeight');
  }
  if (policy.alwaysCheckAllPredicates) {
    const message = `${at(policy, 'alwaysCheckAllPredicates')}alwaysCheckAllPredicates has no place in a configuration file.`;
    findings.push(
      warning('NoEquivalent', message, 'Pods land where they did. Events name only the first filter that failed.'),
    );
  }
  if (policy.extenders?.length) {
    if (config.extenders?.length)
      findings.push(
        warning('NoEffect', `${at(config, 'extenders')}the Policy replaces these extenders.`, 'Remove them.'),
      );
    if (dialect.minor > 18) policy.extenders.forEach(modernizeExtender);
    move(policy, 'extenders', config);
  }
  return findings;
}
