import { oldImageOf } from '../draw.js';
import { weightOf } from './backends.js';
import { PUT_BACK_MS, sizesAt, workingTime } from './lag.js';
import { type Frame, isDraining } from './replay.js';
import type { Story, Violation } from './story.js';

const hasGate = ({ draw }: Story) => draw.steps.some((step) => 'approval' in step);

/** Whether this image has more pods, or more weight, than the step before the gate allows. */
export function isPastGate(story: Story, frames: Frame[], frame: Frame, image: string) {
  const { kind, steps, features } = story.draw;
  const pods = frame.objects.filter(
    (object) =>
      object.kind === 'Pod' &&
      !object.metadata.deletionTimestamp &&
      !isDraining(object) &&
      object.spec.containers[0].image === image,
  );
  if (features.blueGreen) {
    const { selector } = frame.objects.find((object) => object.kind === 'Service').spec;
    return pods.some(({ metadata }) =>
      Object.entries(selector).every(([key, value]) => metadata.labels[key] === value),
    );
  }
  const halt = steps[steps.findIndex((step) => 'approval' in step) - 1] ?? {};
  const { replicas, weight, percent = weight ?? 0 } = halt as { replicas?: number; percent?: number; weight?: number };
  if (weight !== undefined && weightOf(frame, image) > weight) return true;
  const { all, recent } = sizesAt(story, frames, frame);
  // A StatefulSet's pod that was within its step when it started is not downgraded after a shrink.
  const size = Math.max(...(kind === 'StatefulSet' ? all : recent));
  return pods.length > (replicas ?? Math.ceil((size * percent) / 100));
}

/** Promise 6. Until it is approved, a version goes past its step only if it is pushed, and is then put back. */
export function judgeGates(story: Story, frames: Frame[]): Violation[] {
  if (!hasGate(story)) return [];
  const images = new Set(story.attempts.map(({ image }) => image).filter((image) => image !== oldImageOf(story.draw)));
  return [...images]
    .flatMap((image) => judgeImage(story, frames, image) ?? [])
    .map((message) => ({ promise: 6, message }));
}

function judgeImage(story: Story, frames: Frame[], image: string) {
  const { attempts, approvals, resizes, deleted, draw } = story;
  const opened = approvals.find((approval) => approval.image === image)?.version ?? Infinity;
  if (
    opened === Infinity &&
    attempts.some((attempt) => attempt.image === image && attempt.result?.outcome === 'succeeded')
  )
    return `${image} succeeded with no approval.`;

  const deletion = frames.find(({ object }) => deleted.has(object.metadata.uid) && object.metadata.deletionTimestamp);
  const pushes = [...resizes.map(({ version }) => version), deletion?.version ?? Infinity];
  const firstPush = draw.features.blueGreen ? Infinity : Math.min(...pushes);
  let since: number | undefined;
  for (const frame of frames.filter(
    ({ version, objects }) => version <= opened && objects.some(({ kind }) => kind === 'Pod'),
  )) {
    since = isPastGate(story, frames, frame, image) ? (since ?? frame.at) : undefined;
    if (since === undefined) continue;
    if (frame.version < firstPush) return `${image} went past its step at #${frame.version}, before any approval.`;
    const until = frames[frames.indexOf(frame) + 1]?.at ?? frame.at;
    if (workingTime(story, since, until) > PUT_BACK_MS)
      return `${image} was pushed past its step, and was still there at #${frame.version}.`;
  }
  return undefined;
}
