import { error, type Finding, type FindingCode, warning } from '../../model/findings.js';
import type { Sizes } from '../../model/plan.js';
import { count } from '../../model/wording.js';
import { isActive } from '../scaling/readiness.js';
import { describeFloor, type Fits, firstMisfit, type Outlook, remedyFor } from './checkpoints.js';
import { hostPortsOf, sharedHostPort } from './pod-needs.js';
import { groupBy } from '../../model/json.js';
import { type Ignoring, Room } from './room.js';
import type { ClusterNode, Situation } from './situation.js';

/** Why even a rollout that fits on no node as things stand may get through. */
function schedulingDoubt({ pod, nodeAutoscaler }: Situation): string | undefined {
  const { schedulerName = 'default-scheduler', schedulingGates = [] } = pod.spec ?? {};
  if (schedulerName !== 'default-scheduler') return `Scheduler ${schedulerName} may have other rules.`;
  if (schedulingGates.length > 0) return 'A scheduling gate may change its placement.';
  return nodeAutoscaler && `A node may be added, since ${nodeAutoscaler}.`;
}

/** `room` has the worst outlook. `everythingFits` also covers quota, so that the remedy works. */
export function checkScheduling(
  situation: Situation,
  nodes: ClusterNode[],
  room: Room,
  everythingFits: Fits,
): Finding[] {
  const feared = firstMisfit(situation, 'worst', room.fits);
  if (!feared) return [];
  const best = new Room(situation, nodes, 'best');
  const certain = firstMisfit(situation, 'best', best.fits);
  const outlook: Outlook = certain ? 'best' : 'worst';
  const judged = certain ? best : room;

  const { replicas, keepOld } = situation.plan.bounds;
  const neverFits = !judged.fits({ old: Math.min(keepOld, situation.oldPods.filter(isActive).length), new: replicas });
  const isToBlame = (ignoring: Ignoring): boolean =>
    new Room(situation, nodes, outlook, ignoring).fits(certain ?? feared);
  const [code, message] = neverFits
    ? (['Unschedulable', describeShortage(situation, judged)] as const)
    : describeDeadlock(situation, judged, certain ?? feared, isToBlame);
  const remedy = neverFits
    ? "Add a node that fits, relax the pod's demands, or lower replicas."
    : remedyFor(situation, everythingFits, 'add a node');

  const doubt = certain
    ? schedulingDoubt(situation)
    : 'It depends on which old pods go first, and on pods that can be preempted or will end.';
  const evidence = describeNodes(judged, nodes.length);
  return [doubt ? warning(code, `${message} ${doubt}`, remedy, evidence) : error(code, message, remedy, evidence)];
}

function describeShortage({ plan }: Situation, room: Room): string {
  const { replicas, keepOld } = plan.bounds;
  let most = 0;
  while (room.fits({ old: 0, new: most + 1 }) && most < replicas) most++;
  if (most === 0) return 'No node fits a pod of the new version.';
  return keepOld > 0
    ? `The nodes have no room for ${count(replicas, 'new pod')} beside the ${keepOld} old that stay.`
    : `The nodes have room for ${most} of the ${replicas} new pods, even with the old ones gone.`;
}

function describeDeadlock(
  situation: Situation,
  room: Room,
  stuck: Sizes,
  isToBlame: (ignoring: Ignoring) => boolean,
): [FindingCode, string] {
  const { pod, oldPods } = situation;
  const { eligible } = room;
  const holders = new Set(oldPods.filter(isActive).map(({ spec }) => spec?.nodeName));
  const crowd = eligible.every((node) => holders.has(node))
    ? `${eligible.length === 1 ? 'the one eligible node holds' : `all ${eligible.length} eligible nodes hold`} an old pod`
    : `the ${count(eligible.length, 'eligible node')} cannot hold ${stuck.new} new beside ${stuck.old} old`;
  const opening = `${describeFloor(situation)}, and ${crowd}`;

  if (isToBlame({ hostPorts: true })) {
    const ports = hostPortsOf(pod);
    const holder = oldPods.find((old) => sharedHostPort(ports, old));
    const port = (holder && sharedHostPort(ports, holder)) ?? ports[0]?.port ?? 0;
    return [
      'HostPortDeadlock',
      `${opening}. Host port ${port} can be held by one pod a node${holder ? `, such as ${holder.metadata.name}` : ''}.`,
    ];
  }
  return isToBlame({ antiAffinity: true, hostPorts: true })
    ? ['AntiAffinityDeadlock', `${opening}. Required anti-affinity keeps a new pod away from them.`]
    : ['Unschedulable', `${opening}. Too little of what a new pod requests is left.`];
}

function describeNodes({ refusals, eligible }: Room, all: number): string[] {
  const reasons = [...groupBy([...refusals.values()], (reason) => reason)].sort(([, a], [, b]) => b.length - a.length);
  return [
    `${eligible.length} of ${count(all, 'node')} eligible`,
    ...reasons.slice(0, 5).map(([reason, nodes]) => `${nodes.length} ${reason}`),
  ];
}
