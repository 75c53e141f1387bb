import { error, type Finding, type FindingCode, warning } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { count } from '../../model/wording.js';
import { pairsOf } from '../in-place/surge.js';
import { surgeOf } from '../scaling/bounds.js';
import { isActive } from '../scaling/readiness.js';
import { hostPortsOf, sharedHostPort } from './pod-needs.js';
import { type Ignoring, Room } from './room.js';
import { exclusion } from './selectors.js';
import type { ClusterNode, Situation } from './situation.js';

const MOST_NAMED = 5;

/** A DaemonSet's pod has one node to go to, so room elsewhere is no help, and a lack of it no harm. */
export function checkEachNode(situation: Situation, nodes: ClusterNode[]): Finding[] {
  const { pod, oldPods } = situation;
  const holders = new Set(oldPods.filter(isActive).map(({ spec }) => spec?.nodeName));
  const served = nodes.filter(({ metadata }) => holders.has(metadata.name));
  const kept = served.filter((node) => !exclusion(pod, node));
  const dropped = served.filter((node) => !kept.includes(node));
  const { refusals } = new Room(situation, nodes, 'best');
  const describe = (some: ClusterNode[]): string[] =>
    some.slice(0, MOST_NAMED).map(({ metadata: { name } }) => `node ${name}: ${refusals.get(name) ?? ''}`);

  if (served.length > 0 && nodes.every((node) => exclusion(pod, node))) {
    const message = 'No node matches a pod of the new version, so the DaemonSet would be left without pods.';
    return [error('Unschedulable', message, 'Check its nodeSelector, affinity and tolerations.', describe(dropped))];
  }
  const findings: Finding[] = [];
  const full = kept.filter(({ metadata }) => refusals.has(metadata.name));
  if (full.length > 0) {
    const message = `A pod of the new version does not fit on ${count(full.length, 'node')}, even with the old one gone.`;
    findings.push(error('Unschedulable', message, "Make room there, or relax the pod's demands.", describe(full)));
  }
  if (surgeOf(situation.plan.bounds) > 0)
    findings.push(
      ...checkSurge(
        situation,
        nodes,
        kept.filter((node) => !full.includes(node)),
      ),
    );
  if (dropped.length > 0) {
    const message = `The new version does not match ${count(dropped.length, 'node')} with a pod now. Those pods get no replacement, and the controller may remove them at once.`;
    findings.push(warning('Downtime', message, 'Check its nodeSelector, affinity and tolerations.', describe(dropped)));
  }
  return findings;
}

/** In a surge, each of these nodes has to hold a new pod beside its old one. */
function checkSurge(found: Situation, nodes: ClusterNode[], candidates: ClusterNode[]): Finding[] {
  // Of a pair that is taken over, the second pod is new already, or is stopped first.
  const successors = new Set(pairsOf(found.oldPods).map(({ successor }) => successor?.metadata.uid));
  const stays = ({ metadata }: Pod): boolean => !successors.has(metadata.uid);
  const situation = { ...found, oldPods: found.oldPods.filter(stays), clusterPods: found.clusterPods?.filter(stays) };
  const begun = new Set(found.newPods.filter(isActive).map(({ spec }) => spec?.nodeName));
  const names = candidates.map(({ metadata }) => metadata.name).filter((name) => !begun.has(name));
  const crampedAmong = (some: string[], ignoring?: Ignoring): string[] => {
    const room = new Room(situation, nodes, 'best', ignoring);
    return some.filter((name) => !room.hasRoomBesideOld(name));
  };
  const cramped = crampedAmong(names);
  if (cramped.length === 0) return [];

  const holders = situation.oldPods.filter((old) => isActive(old) && cramped.includes(old.spec?.nodeName ?? ''));
  const port = holders.map((old) => sharedHostPort(hostPortsOf(situation.pod), old)).find(Boolean);
  const [code, cause]: [FindingCode, string] = port
    ? ['HostPortDeadlock', `the old pod holds host port ${port}`]
    : crampedAmong(cramped, { antiAffinity: true }).length === 0
      ? ['AntiAffinityDeadlock', 'required anti-affinity keeps the two apart']
      : ['Unschedulable', 'too little of what it requests is left'];
  return [
    error(
      code,
      `A surge starts each new pod beside the old one, but on ${count(cramped.length, 'node')} ${cause}.`,
      `Pass --max-surge=0 --max-unavailable=1${situation.pace.style === 'batches' ? ' in place of updatePercent' : ''}, which stops each old pod first${code === 'Unschedulable' ? ', or make room there' : ''}.`,
      holders
        .slice(0, MOST_NAMED)
        .map(({ metadata, spec }) => `old pod ${metadata.name} is on node ${spec?.nodeName ?? ''}`),
    ),
  ];
}
