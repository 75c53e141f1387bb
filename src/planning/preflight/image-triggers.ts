import { z } from 'zod';
import { type Finding, warning } from '../../model/findings.js';
import type { Container, Workload } from '../../model/kubernetes.js';

const TRIGGERS = 'image.openshift.io/triggers';
const FIELD_PATH = /^spec\.template\.spec\.(containers|initContainers)\[(?:(\d+)|\?\(@\.name=="([^"]+)"\))\]\.image$/;
const schema = z.array(
  z.object({ from: z.object({ name: z.string() }), fieldPath: z.string(), paused: z.boolean().nullish() }),
);

function triggersOf({ metadata }: Workload): z.infer<typeof schema> {
  try {
    return schema.parse(JSON.parse(metadata.annotations?.[TRIGGERS] ?? '[]'));
  } catch {
    // OpenShift does nothing for an annotation that it cannot read.
    return [];
  }
}

/** OpenShift sets an image that a trigger owns back to that of its stream, which would end the rollout. */
export function checkImageTriggers(live: Workload | undefined, wanted: Workload): Finding[] {
  return triggersOf(wanted).flatMap(({ from, fieldPath, paused }) => {
    const [, list, index, name] = FIELD_PATH.exec(fieldPath) ?? [];
    if (paused || !list) return [];
    const containersOf = (workload?: Workload): Container[] =>
      workload?.spec.template.spec?.[list as 'containers' | 'initContainers'] ?? [];
    const container = containersOf(wanted).find((each, at) => (name ? each.name === name : at === Number(index)));
    if (!container || containersOf(live).some((each) => each.name === container.name && each.image === container.image))
      return [];
    return warning(
      'OtherWriter',
      `The annotation ${TRIGGERS} ties the image of container ${container.name} to ${from.name}, so OpenShift will replace ${container.image ?? ''} unless that tag names it.`,
      `Set "paused": true in that trigger, or move the tag with oc tag.`,
    );
  });
}
