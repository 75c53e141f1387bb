import { invalidInput } from '../model/findings.js';
import { isObject, type JsonObject, omit, type Path, valueAt, withValueAt } from '../model/json.js';

const LISTS = ['initContainers', 'containers'].map((list) => ['spec', 'template', 'spec', list]);

function containersAt(workload: unknown, list: string[]): unknown[] {
  const containers = valueAt(workload, list);
  return Array.isArray(containers) ? containers : [];
}

function isBlank(container: unknown): container is JsonObject {
  if (!isObject(container)) return false;
  const image = container.image ?? '';
  return typeof image === 'string' && image.trim() === '';
}

/** The containers that leave their image to an ImageChange trigger. */
export function blankImages(workload: unknown): { name: string; path: Path }[] {
  return LISTS.flatMap((list) =>
    containersAt(workload, list).flatMap((container, index) =>
      isBlank(container) ? [{ name: String(container.name), path: [...list, index, 'image'] }] : [],
    ),
  );
}

/** Moves an input's `image` or `images` into the blanks of its manifest. Without blanks, the input stays as it is. */
export function placeGivenImages(input: JsonObject, check: (images: JsonObject) => void): JsonObject {
  const { image, images, manifest } = input;
  const names = blankImages(manifest).map(({ name }) => name);
  const [first] = names;
  if (first === undefined || (image === undefined) === (images === undefined)) return input;
  check(image === undefined ? { images } : { image });
  if (image !== undefined && names.length > 1) {
    throw invalidInput(
      `image does not say which blank image to fill: the manifest has ${names.join(', ')}.`,
      `Name it with images, as in --images ${first}=IMAGE.`,
    );
  }
  const given = new Map(isObject(images) ? Object.entries(images) : [[first, image]]);
  const stray = [...given.keys()].find((name) => !names.includes(name));
  if (stray !== undefined) {
    throw invalidInput(
      `images: the manifest has no container "${stray}" with a blank image.`,
      `Beside a manifest, images only fills the blank ones: ${names.join(', ')}.`,
    );
  }
  const fill = (container: unknown): unknown =>
    isBlank(container) && given.has(String(container.name))
      ? { ...container, image: given.get(String(container.name)) }
      : container;
  const filled = LISTS.filter((list) => containersAt(manifest, list).length > 0).reduce(
    (object, list) => withValueAt(object, list, containersAt(object, list).map(fill)),
    manifest,
  );
  return { ...omit(input, 'image', 'images'), manifest: filled };
}
