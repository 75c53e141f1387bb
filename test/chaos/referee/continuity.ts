import { IN_PLACE_KINDS } from '../../support/workloads.js';
import { oldImageOf } from '../draw.js';
import { controllerKindOf } from './ledger.js';
import { type Frame, imageOf, removalIn, tenuresIn } from './replay.js';
import type { Story, Violation } from './story.js';

/** Promise 2: one controller for each version, and no new pod thrown away on the way to a success. */
export function judgeContinuity(story: Story, frames: Frame[]): Violation[] {
  const { draw, attempts, deleted, resizes } = story;
  const messages: string[] = [];
  const tenures = tenuresIn(frames).map((tenure) => ({ ...tenure, ...attempts.find(({ id }) => id === tenure.id)! }));

  // A creation that arrives after its rollout has ended is empty, and promise 4 sees that it is taken back.
  const isStray = (frame: Frame) =>
    !tenures.some(({ image, frames }) => image === imageOf(frame.object) && frames.includes(frame)) &&
    frames.every(({ object }) => object.metadata.uid !== frame.object.metadata.uid || object.spec?.replicas === 0);
  const born = frames
    .filter((frame) => !frame.before && frame.object.kind === controllerKindOf(draw.kind) && !isStray(frame))
    .map(({ object }) => object);
  for (const image of new Set(born.map(imageOf))) {
    const names = born.filter((object) => imageOf(object) === image).map(({ metadata }) => metadata.name);
    // A rollback deletes a bare controller, so a later rollout of the same version makes its own.
    const owners = new Set(tenures.filter((tenure) => tenure.image === image).map(({ id }) => id));
    if (names.length > Math.max(1, owners.size + Number(image === oldImageOf(draw))))
      messages.push(`${image} has had several controllers: ${names.join(', ')}.`);
  }

  const shrunk = resizes.some(({ size }, index) => size < (resizes[index - 1] ?? draw).size);
  // A canary that was pushed past its step has to be put back.
  const pushed = draw.steps.length > 0 && resizes.length + deleted.size > 0;
  for (const { id, image, result, frames } of tenures) {
    if (result?.outcome !== 'succeeded' || shrunk || pushed) continue;
    const made = new Set(frames.filter(({ before }) => !before).map(({ object }) => object.metadata.uid));
    // Not any removal of a pod: a controller that was cut off from a reply may make one too many, and take it back.
    const wasted = frames.find((frame) => {
      const { object, before, pods } = frame;
      if (!IN_PLACE_KINDS.includes(draw.kind)) {
        if (before?.kind !== controllerKindOf(draw.kind) || imageOf(object) !== image) return false;
        return frame.deleted || object.spec.replicas < before.spec.replicas;
      }
      const pod = removalIn(frame);
      const ours = pod?.image === image && made.has(object.metadata.uid) && !deleted.has(object.metadata.uid);
      return ours && !pods.some(({ place }) => place === pod.place);
    });
    if (wasted)
      messages.push(
        `${id} started over: it took back ${wasted.object.kind} ${wasted.object.metadata.name} at #${wasted.version}.`,
      );
  }
  return messages.map((message) => ({ promise: 2, message }));
}
