import type { Draft } from './draft.js';

/** How extensions/v1beta1 said "no limit". */
export const UNLIMITED = 2_147_483_647;

const TEMPLATE_LABELS = ['spec', 'template', 'metadata', 'labels'];

/** Brings a Deployment, ReplicaSet, DaemonSet or StatefulSet of a beta version to apps/v1, meaning what it meant. */
export function upgradeWorkload(draft: Draft): void {
  const { form } = draft;
  const version = draft.object.apiVersion;
  draft.moveTo('apps/v1');
  deriveSelector(draft);
  if (version !== 'apps/v1beta2') inheritLabels(draft, version);

  if (form === 'extensions/v1beta1 Deployment') {
    fillRollingUpdate(draft, 1, version);
    draft.fill(['spec', 'revisionHistoryLimit'], UNLIMITED, version);
    draft.fill(['spec', 'progressDeadlineSeconds'], UNLIMITED, version);
  }
  if (form === 'apps/v1beta1 Deployment') draft.fill(['spec', 'revisionHistoryLimit'], 2, version);
  if (form === 'extensions/v1beta1 DaemonSet' || form === 'apps/v1beta1 StatefulSet')
    draft.fill(['spec', 'updateStrategy', 'type'], 'OnDelete', version);

  if (draft.get(['spec', 'rollbackTo']) !== undefined) {
    const remedy = 'To go back to a revision, use kubectl rollout undo.';
    draft.warn('Converted', ['spec', 'rollbackTo'], 'is left out, because apps/v1 has no such field', remedy);
  }
  if (draft.get(['spec', 'templateGeneration']) !== undefined)
    draft.note('left out what the server writes: spec.templateGeneration');
  for (const field of ['rollbackTo', 'templateGeneration']) draft.set(['spec', field], undefined);
}

export function fillRollingUpdate(draft: Draft, amount: number | string, version: string): void {
  if (draft.get(['spec', 'strategy', 'type']) === 'Recreate') return;
  for (const field of ['maxSurge', 'maxUnavailable'])
    draft.fill(['spec', 'strategy', 'rollingUpdate', field], amount, version);
  draft.set(['spec', 'strategy', 'type'], draft.get(['spec', 'strategy', 'type']) ?? 'RollingUpdate');
}

export function inheritLabels(draft: Draft, version: string): void {
  if (draft.keys(['metadata', 'labels']).length > 0 || draft.keys(TEMPLATE_LABELS).length === 0) return;
  draft.set(['metadata', 'labels'], draft.get(TEMPLATE_LABELS));
  draft.note(`metadata.labels is set to the pod template's labels, the default of ${version}`);
}

export function deriveSelector(draft: Draft): void {
  if (draft.get(['spec', 'selector']) !== undefined) return;
  if (draft.keys(TEMPLATE_LABELS).length === 0)
    throw draft.fault(TEMPLATE_LABELS, 'there are no labels to derive spec.selector from', 'Label the pod template.');
  draft.set(['spec', 'selector'], { matchLabels: draft.get(TEMPLATE_LABELS) });
  draft.note("spec.selector is derived from the pod template's labels");
}
