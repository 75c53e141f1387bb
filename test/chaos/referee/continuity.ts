import { controllerKindOf } from './ledger.js';
import { type Frame, imageOf, removalIn, tenuresIn } from './replay.js';
import type { Story, Violation } from './story.js';

/** Promise 2: one controller for each version, and no new pod thrown away on the way to a success. */
export function judgeContinuity(story: Story, frames: Frame[]): Violation[] {
  const { draw, attempts, deleted, resizes } = story;
  const messages: string[] = [];
  const tenures = tenuresIn(frames).map((tenure) => ({ ...tenure, ...attempts.find(({ id }) => id === tenure.id)! }));

  const born = frames.flatMap(({ object, before }) =>
    !before && object.kind === controllerKindOf(draw.kind) ? object : [],
  );
  for (const image of new Set(born.map(imageOf))) {
    const names = born.filter((object) => imageOf(object) === image).map(({ metadata }) => metadata.name);
    // A rollback deletes a bare controller, so a later rollout of the same version makes its own.
    const owners = new Set(tenures.filter((tenure) => tenure.image === image).map(({ id }) => id));
    if (names.length > Math.max(1, owners.size))
      messages.push(`${image} has had several controllers: ${names.join(', ')}.`);
  }

  const shrunk = resizes.some(({ size }) => size < draw.size);
  for (const { id, image, result, frames } of tenures) {
    if (result?.outcome !== 'succeeded' || shrunk) continue;
    const made = new Set(frames.filter(({ before }) => !before).map(({ object }) => object.metadata.uid));
    const wasted = frames.find((frame) => {
      const { uid } = frame.object.metadata;
      return removalIn(frame)?.image === image && made.has(uid) && !deleted.has(uid);
    });
    if (wasted)
      messages.push(`${id} started over: it removed its own pod ${wasted.object.metadata.name} at #${wasted.version}.`);
  }
  return messages.map((message) => ({ promise: 2, message }));
}
