import { decodeSnapshot, numberOf, phaseOf } from './numbered-controller.js';
import { invalidInput } from '../model/findings.js';
import type { ControllerRevision } from '../model/in-place.js';
import { omit } from '../model/json.js';
import type { Controller, PodTemplate } from '../model/kubernetes.js';
import { formatTarget, type Target } from '../model/target.js';

/** An earlier version of a workload, and the controller that still has its template. */
export interface Revision {
  number: number;
  controller: string;
  template: PodTemplate;
  /** `undo` with no number does not go back to a version that is known to have failed. */
  failed: boolean;
}

export function deploymentRevision({ metadata, spec: { template } }: Controller): Revision {
  return {
    number: Number(metadata.annotations?.['deployment.kubernetes.io/revision'] ?? 0),
    controller: metadata.name,
    template: {
      ...template,
      metadata: { ...template.metadata, labels: omit(template.metadata?.labels, 'pod-template-hash') },
    },
    failed: false,
  };
}

/** A revision's data is a patch that replaces the template. */
export function templateOfRevision({ data }: ControllerRevision): PodTemplate {
  return omit(data?.spec?.template, '$patch');
}

export function configRevision(controller: Controller, name: string): Revision {
  const { template } = decodeSnapshot(controller, name).spec;
  return {
    number: numberOf(controller),
    controller: controller.metadata.name,
    template,
    failed: phaseOf(controller) !== 'Complete',
  };
}

/** As in kubectl, 0 means the one before the latest. */
export function chooseRevision(revisions: Revision[], wanted: number, target: Target): Revision {
  const sorted = revisions.toSorted((a, b) => a.number - b.number);
  const chosen =
    wanted === 0
      ? sorted.slice(0, -1).findLast(({ failed }) => !failed)
      : sorted.find(({ number }) => number === wanted);
  if (chosen) return chosen;
  throw invalidInput(
    `toRevision: ${formatTarget(target)} has no ${wanted === 0 ? 'earlier revision' : `revision ${wanted}`}.`,
    `It has: ${sorted.map(({ number }) => number).join(', ') || 'none'}.`,
  );
}
