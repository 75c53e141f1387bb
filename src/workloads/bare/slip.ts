import type { Source } from '../../kubernetes/source.js';
import { sameValue } from '../../model/digest.js';
import { sizesOf } from '../../planning/scaling/observation.js';
import { excessOver, wholeOf, withoutGrowth } from '../../planning/scaling/stand.js';
import { writerOf } from '../common.js';
import type { Limit, Session, Slip } from '../driver.js';
import { resized } from '../pushes.js';
import { resizeBack } from '../size-back.js';
import type { BareState } from './state.js';

/** Nothing moves a bare controller but a write of its size. */
export function findBareSlip(_: Source, session: Session<BareState>, limit: Limit): Promise<Slip | undefined> {
  const { observation, bounds, still } = limit;
  const sizes = sizesOf(observation);
  const goal = withoutGrowth(limit.sizes, sizes.new, wholeOf(observation.size));
  const excess = excessOver(goal, sizes.new);
  if (still ? sameValue(sizes, goal) : !excess) return Promise.resolve(undefined);

  const resize = resizeBack(observation, goal, bounds);
  // Rollward has written the size of each controller that has pods, so one that has another manager was pushed.
  const sides = [
    ...(observation.new ? [observation.new] : []),
    ...observation.old.filter(({ isEarlier }) => isEarlier),
  ];
  const pushed = sides.find(({ controller }) => writerOf(controller, ['spec', 'replicas']))?.controller;
  return Promise.resolve({
    push: pushed ? { ...resized(pushed), excess } : undefined,
    mend: resize && (() => session.scale(resize.controller, resize.replicas)),
  });
}
