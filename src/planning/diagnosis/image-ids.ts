import { type Finding, warning } from '../../model/findings.js';
import { containersOf, type Pod } from '../../model/kubernetes.js';
import { count } from '../../model/wording.js';
import { isReady, statusesOf } from '../scaling/readiness.js';

/** One warning for each tag under which the ready pods run more than one image. */
export function changedImages(pods: Pod[]): Finding[] {
  const tags = new Map<string, Map<string, string[]>>();
  for (const pod of pods.filter(isReady)) {
    for (const { name, image, imageID } of statusesOf(pod)) {
      // A status may give any of the names that the node has for the image.
      const tag = containersOf(pod).find((container) => container.name === name)?.image ?? image;
      if (!imageID || tag.includes('@')) continue;
      const id = imageID.slice(imageID.lastIndexOf('@') + 1);
      const ids = tags.get(tag) ?? new Map<string, string[]>();
      tags.set(tag, ids.set(id, [...(ids.get(id) ?? []), pod.metadata.name]));
    }
  }
  return [...tags]
    .filter(([, ids]) => ids.size > 1)
    .map(([tag, ids]) =>
      warning(
        'ImageChanged',
        `Ready pods run ${ids.size} different images under the tag ${tag}.`,
        'Roll to a digest, or to a tag that does not move.',
        [...ids]
          .slice(0, 10)
          .map(([id, names]) => `${id} in ${count(new Set(names).size, 'pod')}, such as ${names[0] ?? ''}`),
      ),
    );
}
