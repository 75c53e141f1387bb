import { error, type Finding, invalidInput, problem } from '../../model/findings.js';
import type { Amount } from '../../model/plan.js';
import { count } from '../../model/wording.js';
import type { InPlace, WorkloadFacts } from '../facts.js';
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
  checkStyle(settings, inPlace);
  const surging = inPlace.perNode ? withSurge(settings, strategy.maxSurge) : undefined;
  // A node that is down uses up no surge, as in the DaemonSet controller.
  if (surging) return { settings: surging, findings: remarkOnDownNodes(inPlace.downNodes, Infinity) };
  checkRoom(settings, facts, inPlace);

  const byOtherMeans = settings.updatePercent !== undefined || settings.minimumReplicas !== undefined;
  const amount = settings.maxUnavailable ?? (byOtherMeans ? undefined : strategy.maxUnavailable);
  if (amount === undefined) return { settings, findings: remarkOnDownNodes(inPlace.downNodes, Infinity) };
  if (isZero(amount)) {
    throw invalidInput(
      `${settings.maxUnavailable === undefined ? "The workload's own " : ''}maxUnavailable is 0, but with no surge a ${inPlace.kind}'s pod stops before its replacement starts.`,
      `Give maxUnavailable ${inPlace.perNode ? 'or maxSurge ' : ''}1 or more.`,
    );
  }
  if (!inPlace.perNode) return { settings, findings: [] };
  const down = inPlace.downNodes.length;
  // The DaemonSet controller rounds up, unlike the Deployment controller.
  const budget = resolveAmount(amount, facts.size.replicas + down, Math.ceil);
  return {
    settings:
      settings.updatePercent === undefined
        ? { ...settings, maxSurge: 0, maxUnavailable: Math.max(1, budget - down) }
        : settings,
    findings: remarkOnDownNodes(inPlace.downNodes, budget),
  };
}

/** As in Kubernetes, a DaemonSet has a surge or unavailable pods, and never both. The input's choice wins over its own. */
function withSurge<T extends PaceSettings>(settings: T, own: Amount): T | undefined {
  const { maxSurge, maxUnavailable, updatePercent, minimumReplicas } = settings;
  if (updatePercent !== undefined) return updatePercent > 0 ? settings : undefined;
  const stopsFirst = maxUnavailable === undefined ? minimumReplicas !== undefined : !isZero(maxUnavailable);
  const surge = maxSurge ?? (stopsFirst ? 0 : own);
  if (isZero(surge)) return undefined;
  if (!isZero(maxUnavailable ?? 0)) {
    throw invalidInput(
      `maxSurge is ${surge} and maxUnavailable is ${maxUnavailable ?? 0}, but a DaemonSet can have only one of them above 0.`,
      'Leave one of them out.',
    );
  }
  return { ...settings, maxSurge: surge, maxUnavailable: 0 };
}

function checkStyle({ strategy, maxSurge = 0, updatePercent = -1 }: PaceSettings, { kind, perNode }: InPlace): void {
  const surging = [
    strategy === 'blue-green' && 'strategy blue-green',
    !perNode && !isZero(maxSurge) && `maxSurge ${maxSurge}`,
    !perNode && updatePercent > 0 && `updatePercent ${updatePercent}`,
  ].find(Boolean);
  if (surging) {
    throw invalidInput(
      `${surging} needs extra pods, but Rollward replaces a ${kind}'s pods in place.`,
      `Leave it out, and set the pace with ${perNode ? 'maxSurge or ' : ''}maxUnavailable.`,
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
function checkRoom(
  { minimumReplicas = 0 }: PaceSettings,
  { size, sizeNow }: WorkloadFacts,
  { kind, perNode }: InPlace,
): void {
  const least = Math.min(size.replicas, sizeNow);
  if (minimumReplicas === 0 || minimumReplicas < least) return;
  throw problem(
    'MinimumUnreachable',
    `minimumReplicas is ${minimumReplicas}, but with no surge, one of the ${kind}'s ${count(least, 'pod')} has to stop.`,
    `Lower minimumReplicas to ${Math.max(0, least - 1)}${perNode ? ', or allow a surge with maxSurge 1' : ''}.`,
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
