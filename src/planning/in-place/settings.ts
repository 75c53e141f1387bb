import { error, type Finding, invalidInput, problem } from '../../model/findings.js';
import { count } from '../../model/wording.js';
import type { WorkloadFacts } from '../facts.js';
import { resolveAmount } from '../scaling/bounds.js';
import { isZero, type PaceSettings } from '../scaling/pace.js';
import { describeDownNodes, leftOutNodes } from './nodes.js';

/** Refuses what such a kind cannot honour, and takes what dead nodes have used out of `maxUnavailable`. */
export function settleInPlace<T extends PaceSettings>(
  settings: T,
  facts: WorkloadFacts,
): { settings: T; findings: Finding[] } {
  const { inPlace, replacesPods, strategy } = facts;
  if (!inPlace || !replacesPods || strategy.type !== 'rolling') return { settings, findings: [] };
  checkNoSurge(settings, inPlace.kind);
  checkRoom(settings, facts, inPlace.kind);

  const byOtherMeans = settings.updatePercent !== undefined || settings.minimumReplicas !== undefined;
  const amount = settings.maxUnavailable ?? (byOtherMeans ? undefined : strategy.maxUnavailable);
  if (amount === undefined) return { settings, findings: remarkOnDownNodes(inPlace.downNodes, Infinity) };
  if (isZero(amount)) {
    throw invalidInput(
      `${settings.maxUnavailable === undefined ? "The workload's own " : ''}maxUnavailable is 0, but Rollward stops a ${inPlace.kind}'s pod before its replacement starts.`,
      'Give maxUnavailable 1 or more.',
    );
  }
  if (!inPlace.perNode) return { settings, findings: [] };
  const down = inPlace.downNodes.length;
  // The DaemonSet controller rounds up, unlike the Deployment controller.
  const budget = resolveAmount(amount, facts.size.replicas + down, Math.ceil);
  return {
    settings:
      settings.updatePercent === undefined ? { ...settings, maxUnavailable: Math.max(1, budget - down) } : settings,
    findings: remarkOnDownNodes(inPlace.downNodes, budget),
  };
}

function checkNoSurge({ strategy, maxSurge = 0, updatePercent = -1 }: PaceSettings, kind: string): void {
  const surging = [
    strategy === 'blue-green' && 'strategy blue-green',
    !isZero(maxSurge) && `maxSurge ${maxSurge}`,
    updatePercent > 0 && `updatePercent ${updatePercent}`,
  ].find(Boolean);
  if (surging) {
    throw invalidInput(
      `${surging} needs extra pods, but Rollward replaces a ${kind}'s pods in place.`,
      'Leave it out, and set the pace with maxUnavailable.',
    );
  }
  if (strategy === 'recreate' || updatePercent === -100) {
    throw invalidInput(
      `${strategy === 'recreate' ? 'strategy recreate' : 'updatePercent -100'} waits for every old pod to go, but a ${kind} starts each new pod as soon as its own old one has gone.`,
      'If the versions may overlap, use maxUnavailable 100%.',
    );
  }
}

/** The smaller size counts, because a rollback has to keep the minimum too. */
function checkRoom({ minimumReplicas = 0 }: PaceSettings, { size, sizeNow }: WorkloadFacts, kind: string): void {
  const least = Math.min(size.replicas, sizeNow);
  if (minimumReplicas === 0 || minimumReplicas < least) return;
  throw problem(
    'MinimumUnreachable',
    `minimumReplicas is ${minimumReplicas}, but a ${kind} of ${count(least, 'pod')} has no surge, so one of them has to stop.`,
    `Lower minimumReplicas to ${Math.max(0, least - 1)}.`,
  );
}

function remarkOnDownNodes(nodes: string[], budget: number): Finding[] {
  if (nodes.length === 0) return [];
  if (nodes.length < budget) return [leftOutNodes(nodes)];
  return [
    error(
      'NodeDown',
      `maxUnavailable lets no pod stop: budget ${budget}, already used ${nodes.length}. ${describeDownNodes(nodes)}`,
      `Bring them back or delete them, or pass --max-unavailable=${nodes.length + 1} to roll the other nodes.`,
    ),
  ];
}
