import { error, type Finding, info, warning } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import type { Amount, Bounds, Pace } from '../../model/plan.js';
import { count } from '../../model/wording.js';
import type { InPlace } from '../facts.js';
import { resolveAmount } from '../scaling/bounds.js';
import { isActive, isReady } from '../scaling/readiness.js';
import { selects } from './selectors.js';
import type { Budget } from './situation.js';

export interface BudgetFloor {
  name: string;
  /** Ready pods that the budget needs of this workload. */
  floor: number;
  /** It also covers other workloads' pods, which were counted as they are now. */
  shared: boolean;
  /** "minAvailable 2". */
  rule: string;
}

/** A rollout does not evict, so Kubernetes would not hold it to a budget. This is the floor that does. */
export function budgetFloors(budgets: Budget[], namespacePods: Pod[], own: Pod[], total: number): BudgetFloor[] {
  const ownIds = new Set(own.map(({ metadata }) => metadata.uid));
  return budgets.flatMap(({ metadata: { name }, spec = {} }) => {
    const covered = (pod: Pod): boolean => isActive(pod) && selects(spec.selector, pod.metadata.labels);
    const { minAvailable, maxUnavailable } = spec;
    if (!own.some(covered) || (minAvailable ?? maxUnavailable) === undefined) return [];
    const others = namespacePods.filter((pod) => covered(pod) && !ownIds.has(pod.metadata.uid));
    const expected = total + others.length;
    // The disruption controller rounds both up.
    const resolve = (amount: Amount): number => resolveAmount(amount, expected, Math.ceil);
    const desired = minAvailable === undefined ? expected - resolve(maxUnavailable ?? 0) : resolve(minAvailable);
    const rule = minAvailable === undefined ? `maxUnavailable ${maxUnavailable ?? 0}` : `minAvailable ${minAvailable}`;
    return [{ name, rule, floor: desired - others.filter(isReady).length, shared: others.length > 0 }];
  });
}

/** The floor to roll with. A budget that cannot be kept is an error, and never a change of pace. */
export function applyBudgets(
  floors: BudgetFloor[],
  pace: Pace,
  bounds: Bounds,
  inPlace?: InPlace,
): { floor: number; findings: Finding[] } {
  const total = bounds.replicas + bounds.keepOld;
  const [budget] = floors.toSorted((a, b) => b.floor - a.floor);
  const floor = Math.min(budget?.floor ?? 0, total);
  if (!budget || budget.floor <= bounds.minAvailable) return { floor: 0, findings: [] };

  const needs = `PodDisruptionBudget ${budget.name} (${budget.rule}) needs ${count(budget.floor, 'ready pod')} of this workload`;
  const refuse = (why: string, remedy: string): ReturnType<typeof applyBudgets> => ({
    floor: 0,
    findings: [error('DisruptionBudget', `${needs}, ${why}.`, remedy)],
  });
  const canSurge = !inPlace || (inPlace.perNode && floor === total);
  const rolling = `${canSurge ? '--max-surge=1 ' : ''}--max-unavailable=${total - floor}`;
  if (floor > bounds.minAvailable) {
    if (pace.style === 'recreate')
      return refuse('but recreate stops them all', `Pass --strategy=rolling ${rolling}, or relax the budget.`);
    if (pace.style === 'batches') {
      return refuse(
        `but updatePercent ${pace.updatePercent} leaves ${bounds.minAvailable}`,
        `Pass ${rolling} in its place, or relax the budget.`,
      );
    }
    if (floor >= bounds.maxTotal)
      return refuse(
        'and with no surge that leaves no room to move',
        canSurge
          ? `Pass ${inPlace ? rolling : '--max-surge=1'}, or relax the budget.`
          : 'Relax the budget, or add a pod first.',
      );
  }
  const finding =
    budget.floor > total
      ? warning(
          'DisruptionBudget',
          `${needs}, which ends with only ${total}. None is taken away before its replacement is ready.`,
        )
      : info('DisruptionBudget', `${needs}, which raises the floor from ${bounds.minAvailable} to ${floor}.`);
  return { floor, findings: [finding] };
}
