import { error, type Finding, warning } from '../../model/findings.js';
import { count } from '../../model/wording.js';
import { isActive } from '../scaling/readiness.js';
import { Room } from './room.js';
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
  if (dropped.length > 0) {
    const message = `The new version does not match ${count(dropped.length, 'node')} with a pod now. Those pods get no replacement, and the controller may remove them at once.`;
    findings.push(warning('Downtime', message, 'Check its nodeSelector, affinity and tolerations.', describe(dropped)));
  }
  return findings;
}
