import { viewOf } from '../../support/referee.js';
import { backendsIn, routeIn, selects, serviceIn } from './backends.js';
import { isShrinking } from './lag.js';
import { type Frame, isDraining } from './replay.js';
import { overlaps, type Story, type Violation } from './story.js';

/** Events carry no time, so the referee has only that of their arrival. */
const JITTER_MS = 100;

/** Promise 8: a ready pod is stopped only when its drain has passed, and no request can reach it. */
export function judgeDrains(story: Story, frames: Frame[]): Violation[] {
  const { routing } = story.draw;
  const drainMs = routing?.drainMs ?? routing?.propagationMs;
  if (!drainMs) return [];
  for (const frame of frames) {
    const { object, before, deleted, version } = frame;
    const isStopped = before?.kind === 'Pod' && viewOf(before).ready && (deleted || object.metadata.deletionTimestamp);
    if (!isStopped || story.deleted.has(object.metadata.uid)) continue;
    const fault = isDraining(before)
      ? judgeDrained(story, frames, frame, drainMs)
      : judgeUndrained(story, frames, frame);
    if (fault) return [{ promise: 8, message: `Pod ${object.metadata.name} was stopped at #${version}, ${fault}.` }];
  }
  return [];
}

const firstOf = (frames: Frame[], { metadata }: any, matches: (pod: any) => boolean) =>
  frames.find(({ object }) => object.metadata.uid === metadata.uid && matches(object))!;

const backendOf = (frame: Frame) => backendsIn(frame).find((name) => selects(serviceIn(frame, name), frame.before));

function judgeDrained({ outages, reapplied }: Story, frames: Frame[], frame: Frame, drainMs: number) {
  const { at } = firstOf(frames, frame.object, isDraining);
  // A watch that has to reconnect delivers its events in a heap.
  const isTimed = !outages.some((outage) => outage.type === 'api-restart' && overlaps(outage, at - 1000, frame.at));
  if (isTimed && frame.at - at < drainMs - JITTER_MS) return `${frame.at - at} ms into its drain of ${drainMs} ms`;
  // The owner's own route names the Service that the pod has never left.
  const backend = reapplied?.includes(routeIn(frame)?.metadata.generation) ? undefined : backendOf(frame);
  return backend && `after a drain, while Service ${backend} sent it requests`;
}

function judgeUndrained(story: Story, frames: Frame[], frame: Frame) {
  const backend = isShrinking(story, frames, frame) ? undefined : backendOf(frame);
  return backend && `with no drain, while Service ${backend} sent it requests`;
}
