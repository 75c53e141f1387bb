import type { Frame } from './replay.js';
import type { Story } from './story.js';

/** From Rollward's look at the pods, through its write, to the controller's deletion. */
const LAG_MS = 2000;
/** After a restart of the API server, the controllers' own watches back off. */
export const RECONNECT_MS = 15_000;
/** "Within seconds", on a busy machine, with pods that take time to stop. */
export const PUT_BACK_MS = 20_000;

/** What happened since this time may be news to whoever acts at `at`. The clock stands still while requests are held up. */
export function horizon({ delays, outages }: Story, at: number) {
  const stalls = [...delays, ...outages]
    .filter(({ type }) => type !== 'worker-kill' && type !== 'temporal-restart')
    .map(({ type, from, to }) => ({ from, to: type === 'api-restart' ? to + RECONNECT_MS : to }));
  let [time, left] = [at, LAG_MS];
  for (const { from, to } of stalls.sort((a, b) => b.to - a.to)) {
    if (from >= time) continue;
    const gap = Math.max(0, time - to);
    if (gap >= left) break;
    [time, left] = [from, left - gap];
  }
  return time - left;
}

/** The sizes that the workload has had by a frame, oldest first, and those of them that someone may still be acting on. */
export function sizesAt(story: Story, frames: Frame[], frame: Frame) {
  const resizes = story.resizes.filter(({ version }) => version <= frame.version);
  const all = [story.draw.size, ...resizes.map(({ size }) => size)];
  const since = horizon(story, frame.at);
  const known = resizes.filter((resize) => frames.find(({ version }) => version >= resize.version)!.at < since);
  return { all, recent: all.slice(known.length), latest: all.at(-1)! };
}

/** Kubernetes carries out an autoscaler's shrink with no regard for routes and drains. */
export function isShrinking(story: Story, frames: Frame[], frame: Frame) {
  const { recent } = sizesAt(story, frames, frame);
  return recent.some((size, index) => size < (recent[index - 1] ?? 0));
}

/** How much of this time Rollward and Kubernetes could work. */
export function workingTime({ outages, delays }: Story, from: number, to: number) {
  const stalls = [...outages, ...delays].map((span) => ({
    from: span.from,
    to: span.to + (span.type === 'api-restart' ? RECONNECT_MS : 0),
  }));
  let working = 0;
  for (let at = from; at < to; at += 100)
    if (!stalls.some((stall) => stall.from <= at && at <= stall.to)) working += 100;
  return working;
}
