import { isDeepStrictEqual } from 'node:util';
import { viewOf } from '../../support/referee.js';
import { backendsIn, readyBehind, routeIn, selects, serviceIn } from './backends.js';
import { horizon, isShrinking, PUT_BACK_MS, workingTime } from './lag.js';
import { type Frame, isDraining, removalIn } from './replay.js';
import type { Story, Violation } from './story.js';

/** Promise 8: a backend that gets requests exists, and Rollward neither takes its last ready pod nor picks one with none. */
export function judgeBackends(story: Story, frames: Frame[]): Violation[] {
  if (!story.draw.routing?.rules) return [];
  const broken = (message: string): Violation[] => [{ promise: 8, message }];
  const losses: { at: number; pod: any }[] = [];
  const emptySince = new Map<string, number>();

  for (const frame of frames.filter(routeIn)) {
    const { object, before, at, version } = frame;
    const isLoss = isLostIn(story, frame);
    if (isLoss) losses.push({ at, pod: before });
    const backends = backendsIn(frame);
    const missing = backends.find((name) => !serviceIn(frame, name));
    if (missing) return broken(`The route sends requests to Service ${missing}, which does not exist at #${version}.`);

    for (const [name, since] of emptySince) {
      if (workingTime(story, since, at) > PUT_BACK_MS)
        return broken(`Service ${name} had lost its ready pods long before #${version}, and still got requests.`);
    }
    const empty = backends.filter((name) => readyBehind(frame, name).length === 0);
    for (const name of emptySince.keys()) if (!empty.includes(name)) emptySince.delete(name);
    for (const name of empty.filter((name) => !emptySince.has(name))) {
      emptySince.set(name, at);
      const isNews = losses.some((loss) => loss.at >= horizon(story, at) && selects(serviceIn(frame, name), loss.pod));
      // With no ready pod anywhere, no other backend would be better.
      const hasNoChoice = object.kind === 'HTTPRoute' && !frame.pods.some(({ ready }) => ready);
      if (isNews || hasNoChoice || (object.kind === 'Pod' && isShrinking(story, frames, frame))) continue;
      return broken(
        `The write of ${object.kind} ${object.metadata.name} at #${version} left Service ${name} with requests and no ready pod.`,
      );
    }
  }
  return [];
}

/** A ready pod has failed, or the chaos has deleted it. */
function isLostIn({ deleted }: Story, frame: Frame) {
  const { object, before } = frame;
  if (before?.kind !== 'Pod' || !viewOf(before).ready || (!frame.deleted && viewOf(object).ready)) return false;
  return deleted.has(object.metadata.uid) || !(removalIn(frame) ?? isDraining(before));
}

/** Promise 4: the route is as its owner wrote it, and no copy of the Service or draining pod is left. */
export function judgeRoutingEnd({ draw }: Story, frames: Frame[]): Violation[] {
  if (!draw.routing) return [];
  const essence = ({ spec, metadata }: any) => ({ spec, annotations: metadata.annotations });
  const [first, last] = [frames.find(routeIn), frames.at(-1)!];
  const messages = last.objects.flatMap((object) => {
    const { kind, metadata } = object;
    if (kind === 'Service' && metadata.name !== 'web') return `Service ${metadata.name} still exists.`;
    return isDraining(object) && !metadata.deletionTimestamp ? `Pod ${metadata.name} is still draining.` : [];
  });
  const [was, is] = [first, last].map((frame) => frame && routeIn(frame) && essence(routeIn(frame)));
  if (!isDeepStrictEqual(was, is)) messages.push(`The route is ${JSON.stringify(is)}, and was ${JSON.stringify(was)}.`);
  return messages.map((message) => ({ promise: 4, message }));
}
