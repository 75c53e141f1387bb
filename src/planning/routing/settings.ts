// What `traffic` and `drain` demand of a rollout's pace.
import { invalidInput } from '../../model/findings.js';
import type { Bounds } from '../../model/plan.js';
import type { Request } from '../../model/request.js';
import { DEFAULT_PROPAGATION_MS } from '../../model/traffic.js';
import type { WorkloadFacts } from '../facts.js';
import { surgeOf } from '../scaling/bounds.js';
import { isZero, type PaceSettings } from '../scaling/pace.js';

type Settings = PaceSettings & Pick<Request, 'traffic' | 'drain'>;

export function drainTime({ drain, traffic }: Pick<Request, 'traffic' | 'drain'>): number {
  return drain ?? (traffic ? (traffic.propagation ?? DEFAULT_PROPAGATION_MS) : 0);
}

/** Drains overlap, so if new pods are quick, every pod that goes is still draining when the last new one is ready. */
export function mostDraining({ sizeNow, start, size }: WorkloadFacts): number {
  return Math.max(0, sizeNow - Math.min(start.new, size.replicas) - size.keepOld);
}

/** Behind a route every pod stays until others can carry its share, so the floor is the full size. */
export function settleRouting<T extends Settings>(settings: T, facts: WorkloadFacts): T {
  const { traffic, drain, strategy, maxSurge, updatePercent } = settings;
  const asked = traffic ? 'traffic' : drain ? 'drain' : undefined;
  if (asked && facts.inPlace)
    throw invalidInput(
      `${asked} needs a controller for each version, which a ${facts.inPlace.kind} does not have.`,
      `Leave ${asked} out${traffic ? '' : ', and give the pods a preStop sleep'}.`,
    );
  if (!traffic || !facts.replacesPods) return settings;
  if (strategy === 'recreate' || (strategy === undefined && facts.strategy.type === 'recreate'))
    throw invalidInput(
      `traffic runs both versions together, and ${strategy ? 'the' : "the workload's own"} strategy is Recreate.`,
      'Give strategy rolling, if they may.',
    );
  const surge = maxSurge ?? (facts.strategy.type === 'rolling' ? facts.strategy.maxSurge : 1);
  if (updatePercent === undefined ? isZero(surge) : updatePercent < 0)
    throw invalidInput(
      'traffic needs a surge: with none, a pod would stop before another can take its requests.',
      'Give maxSurge 1 or more.',
    );
  return updatePercent === undefined ? { ...settings, maxUnavailable: 0 } : settings;
}

/** With no surge, a workload that grows itself stops its first pod itself. */
export function checkRoomToDrain({ drain }: Settings, facts: WorkloadFacts, bounds: Bounds): void {
  const stopsFirst = bounds.oldGoneFirst || (facts.growsItself && surgeOf(bounds) === 0);
  if (!drain || !facts.replacesPods || bounds.replicas === 0 || !stopsFirst) return;
  throw invalidInput(
    'drain needs a surge: these settings stop pods before any new one starts.',
    'Use strategy rolling with maxSurge 1 or more, or leave drain out.',
  );
}
