import { viewOf } from '../../support/referee.js';
import { IN_PLACE_KINDS } from '../../support/workloads.js';
import { horizon, sizesAt } from './lag.js';
import { controllerKindOf } from './ledger.js';
import { limitsAt } from './limits.js';
import { type Frame, isDraining, removalIn } from './replay.js';
import { overlaps, type Story, type Violation } from './story.js';

/**
 * Promises 1 and 5. A ready pod that is told to go counts against Rollward, whichever controller did it, unless the
 * chaos deleted that very pod. Each pod that was lost to something else just before lowers the floor by one.
 */
export function judgeFloor(story: Story, frames: Frame[]): Violation[] {
  const losses: number[] = [];
  for (const frame of frames) {
    const { object, before, at } = frame;
    if (before?.kind !== 'Pod' || !viewOf(before).ready || isDraining(before)) continue;
    if (!removalIn(frame) || story.deleted.has(object.metadata.uid)) {
      if (frame.deleted || !viewOf(object).ready) losses.push(at);
      continue;
    }
    const { recent, latest } = sizesAt(story, frames, frame);
    // Kubernetes carries out an autoscaler's shrink with no regard for the floor.
    const floor = Math.min(...recent.map((size) => limitsAt(story.draw, size).floor - Math.max(0, size - latest)));
    const excused = losses.filter((lost) => lost >= horizon(story, at)).length;
    const ready = frame.pods.filter((pod) => pod.ready).length;
    if (ready + excused >= floor) continue;

    const message = `Removing pod ${object.metadata.name} at #${frame.version} left ${ready} ready, below the floor of ${floor}, with ${excused} just lost to other causes.`;
    const unattended = story.outages.some(
      (outage) => ['worker-kill', 'temporal-restart'].includes(outage.type) && overlaps(outage, at, at),
    );
    return (unattended ? ([1, 5] as const) : ([1] as const)).map((promise) => ({ promise, message }));
  }
  return [];
}

/** Promise 1. Only a rise counts: after an autoscaler's shrink, the total is above the ceiling through nobody's fault. */
export function judgeCeiling(story: Story, frames: Frame[]): Violation[] {
  const { kind } = story.draw;
  // A DaemonSet's controller, cut off from a reply, may make the same pod twice. That is no surge.
  const totalIn = ({ pods, objects }: Frame): number =>
    IN_PLACE_KINDS.includes(kind)
      ? new Set(pods.map(({ place, image }) => `${place} ${image}`)).size
      : objects.reduce(
          (total, object) => total + (object.kind === controllerKindOf(kind) ? object.spec.replicas : 0),
          0,
        );
  for (const [index, frame] of frames.entries()) {
    const total = totalIn(frame);
    if (index === 0 || total <= totalIn(frames[index - 1]!)) continue;
    const { all, recent } = sizesAt(story, frames, frame);
    // A percentage is resolved once, so a surge outlives a shrink.
    const ceiling = Math.max(...recent) + Math.max(...all.map((size) => limitsAt(story.draw, size).surge));
    if (total > ceiling)
      return [
        { promise: 1, message: `The total rose to ${total} at #${frame.version}, above the ceiling of ${ceiling}.` },
      ];
  }
  return [];
}
