import { V1 } from '../../support/workloads.js';
import { RECONNECT_MS, sizesAt } from './lag.js';
import type { Frame } from './replay.js';
import type { Story, Violation } from './story.js';

/** "Within seconds", on a busy machine, with pods that take time to stop. */
const PUT_BACK_MS = 20_000;

const hasGate = ({ draw }: Story) => draw.steps.some((step) => 'approval' in step);

/** Whether more pods of this image are exposed than the step before the gate allows. */
export function isPastGate(story: Story, frames: Frame[], frame: Frame, image: string) {
  const { kind, steps, features } = story.draw;
  const pods = frame.objects.filter(
    (object) =>
      object.kind === 'Pod' && !object.metadata.deletionTimestamp && object.spec.containers[0].image === image,
  );
  if (features.blueGreen) {
    const { selector } = frame.objects.find((object) => object.kind === 'Service').spec;
    return pods.some(({ metadata }) =>
      Object.entries(selector).every(([key, value]) => metadata.labels[key] === value),
    );
  }
  const { replicas, percent = 0 } = steps[0] as { replicas?: number; percent?: number };
  const { all, recent } = sizesAt(story, frames, frame);
  // A StatefulSet's pod that was within its step when it started is not downgraded after a shrink.
  const size = Math.max(...(kind === 'StatefulSet' ? all : recent));
  return pods.length > (replicas ?? Math.ceil((size * percent) / 100));
}

/** How much of this time Rollward and Kubernetes could work. */
function workingTime({ outages, delays }: Story, from: number, to: number) {
  const stalls = [...outages, ...delays].map((span) => ({
    from: span.from,
    to: span.to + (span.type === 'api-restart' ? RECONNECT_MS : 0),
  }));
  let working = 0;
  for (let at = from; at < to; at += 100)
    if (!stalls.some((stall) => stall.from <= at && at <= stall.to)) working += 100;
  return working;
}

/** Promise 6. Until it is approved, a version goes past its step only if it is pushed, and is then put back. */
export function judgeGates(story: Story, frames: Frame[]): Violation[] {
  if (!hasGate(story)) return [];
  const images = new Set(story.attempts.map(({ image }) => image).filter((image) => image !== V1));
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
