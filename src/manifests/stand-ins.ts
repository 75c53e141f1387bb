// A stand-in is a pod that no node will take. It holds a drained pod's place in its controller until the scale-down.
import { omit } from '../model/json.js';
import { type Controller, type Pod, type PodTemplate, withSpec } from '../model/kubernetes.js';

/**
 * A stored format. It is a node selector and a label on each stand-in and on the template that makes them, and a label
 * on that template's controller. Its value is the id of the lock.
 */
export const STAND_IN = 'rollward/stand-in-v1';

type Labels = Record<string, string> | undefined;

function unmarked(labels: Labels): Labels {
  const rest = omit(labels, STAND_IN);
  return Object.keys(rest).length > 0 ? rest : undefined;
}

export function isStandIn({ spec }: Pod): boolean {
  return spec?.nodeSelector?.[STAND_IN] !== undefined && !spec.nodeName;
}

export function makesStandIns({ spec }: Controller): boolean {
  return spec.template.spec?.nodeSelector?.[STAND_IN] !== undefined;
}

/** The controller, changed so that each pod it makes from now on is a stand-in. */
export function withStandIns(controller: Controller, lockId: string): Controller {
  const { metadata, spec } = controller.spec.template;
  const mark = { [STAND_IN]: lockId };
  const template = {
    metadata: { ...metadata, labels: { ...metadata?.labels, ...mark } },
    spec: spec && { ...spec, nodeSelector: { ...spec.nodeSelector, ...mark } },
  };
  const labels = { ...controller.metadata.labels, ...mark };
  return withSpec({ ...controller, metadata: { ...controller.metadata, labels } }, { template });
}

/** The template as its owner wrote it. */
export function ownTemplate(template: PodTemplate): PodTemplate {
  const { metadata, spec } = template;
  if ((metadata?.labels?.[STAND_IN] ?? spec?.nodeSelector?.[STAND_IN]) === undefined) return template;
  const nodeSelector = unmarked(spec?.nodeSelector);
  return {
    metadata: { ...metadata, labels: omit(metadata?.labels, STAND_IN) },
    spec: spec && { ...omit(spec, 'nodeSelector'), ...(nodeSelector && { nodeSelector }) },
  };
}

/** Gives the same object if there is nothing to take off. */
export function withoutStandIns(controller: Controller): Controller {
  const { metadata, spec } = controller;
  const template = ownTemplate(spec.template);
  if (template === spec.template && metadata.labels?.[STAND_IN] === undefined) return controller;
  return withSpec({ ...controller, metadata: { ...metadata, labels: unmarked(metadata.labels) } }, { template });
}
