import { type Finding, info, invalidInput, warning } from '../model/findings.js';
import type { ControllerRevision } from '../model/in-place.js';
import { omit } from '../model/json.js';
import { annotate, CHANGE_CAUSE, type Controller, type KubeObject, type PodTemplate } from '../model/kubernetes.js';
import { formatTarget, type Target } from '../model/target.js';
import { decodeSnapshot, numberOf, phaseOf } from './numbered-controller.js';
import { ownTemplate } from './stand-ins.js';

/** An earlier version of a workload, and the controller that still has its template. */
export interface Revision {
  number: number;
  kind: string;
  controller: string;
  template: PodTemplate;
  /** `undo` with no number does not go back to a version that is known to have failed. */
  failed: boolean;
}

const MARKS = / ?\[[\w.-]+ did not succeed\]/g;

/** The mark has the revision's name, because Kubernetes copies a change cause from one revision to the next. */
function markOf(controller: string): string {
  return `[${controller} did not succeed]`;
}

/** A stored format: the end of the change cause, where `kubectl rollout history` shows it, says that a revision failed. */
export function withVerdict<T extends KubeObject>(
  object: T,
  { controller, failed }: Pick<Revision, 'controller' | 'failed'>,
): T {
  const cause = object.metadata.annotations?.[CHANGE_CAUSE]?.replace(MARKS, '') ?? '';
  return annotate(object, { [CHANGE_CAUSE]: `${cause} ${failed ? markOf(controller) : ''}`.trim() || undefined });
}

/** What a revision takes from the object that holds it. */
export function heldBy({ kind, metadata: { name, annotations } }: KubeObject): Omit<Revision, 'number' | 'template'> {
  return { kind, controller: name, failed: annotations?.[CHANGE_CAUSE]?.includes(markOf(name)) ?? false };
}

export function deploymentRevision(replicaSet: Controller): Revision {
  const template = ownTemplate(replicaSet.spec.template);
  return {
    ...heldBy(replicaSet),
    number: Number(replicaSet.metadata.annotations?.['deployment.kubernetes.io/revision'] ?? 0),
    template: {
      ...template,
      metadata: { ...template.metadata, labels: omit(template.metadata?.labels, 'pod-template-hash') },
    },
  };
}

/** A revision's data is a patch that replaces the template. */
export function templateOfRevision({ data }: ControllerRevision): PodTemplate {
  return omit(data?.spec?.template, '$patch');
}

export function configRevision(controller: Controller, name: string): Revision {
  const { template } = decodeSnapshot(controller, name).spec;
  const held = heldBy(controller);
  return { ...held, number: numberOf(controller), template, failed: held.failed || phaseOf(controller) !== 'Complete' };
}

export function inOrder(revisions: Revision[]): Revision[] {
  return revisions.toSorted((a, b) => a.number - b.number);
}

/** 0 means the last one before the latest that has not failed. The finding says which that is. */
export function chooseRevision(
  revisions: Revision[],
  wanted: number,
  target: Target,
): { revision: Revision; finding: Finding } {
  const sorted = inOrder(revisions);
  const earlier = sorted.slice(0, -1);
  const revision =
    wanted === 0 ? earlier.findLast(({ failed }) => !failed) : sorted.find(({ number }) => number === wanted);
  if (!revision) {
    const list = sorted.map(({ number, failed }) => `${number}${failed ? ' (did not succeed)' : ''}`).join(', ');
    const none = earlier.length > 0 ? 'earlier revision that succeeded' : 'earlier revision';
    throw invalidInput(
      `toRevision: ${formatTarget(target)} has no ${wanted === 0 ? none : `revision ${wanted}`}.`,
      `It has: ${list || 'none'}.`,
    );
  }
  const going = `Going to ${describe(revision)}`;
  if (revision.failed) return { revision, finding: warning('Revision', `${going}, which did not succeed before.`) };
  const passedOver = earlier.filter(({ number }) => wanted === 0 && number > revision.number).map(describe);
  const passing = passedOver.length > 0 ? ` It passes over what did not succeed: ${passedOver.join(', ')}.` : '';
  return { revision, finding: info('Revision', `${going}.${passing}`) };
}

function describe({ number, template }: Revision): string {
  return `revision ${number} (${(template.spec?.containers ?? []).map(({ image }) => image).join(', ')})`;
}
