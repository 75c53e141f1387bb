import { sameValue } from '../../model/digest.js';
import { formatPath, type Path } from '../../model/json.js';
import { AFFINITY, INIT_CONTAINERS, podTerms, TOLERATIONS } from './annotations.js';
import type { Draft } from './draft.js';
import { KINDS, POD_SPEC, SERVED_VERSIONS, type Shape } from './fields-1-5.js';
import { podTemplatePath } from './pod-template.js';
import { fillRollingUpdate, inheritLabels, UNLIMITED } from './workload-versions.js';

const ANNOTATIONS = { affinity: AFFINITY, tolerations: TOLERATIONS, initContainers: INIT_CONTAINERS };

/** Writes an object that is in today's form for Kubernetes 1.5, and names what that cannot express. */
export function toKubernetes15(draft: Draft): void {
  const [apiVersion = draft.object.apiVersion, shape] = KINDS.get(draft.form) ?? [];
  if (!SERVED_VERSIONS.includes(apiVersion)) {
    const message = `${draft.form} is not served by Kubernetes 1.5, and is not converted`;
    return draft.warn('NotConverted', ['apiVersion'], message, 'Rewrite it by hand, or leave it out.');
  }
  if (draft.object.apiVersion === 'apps/v1') keepMeaning(draft);
  if (draft.form === 'policy/v1 PodDisruptionBudget' && sameValue(draft.get(['spec', 'selector']), {}))
    draft.warn('NotConverted', ['spec', 'selector'], 'is empty, which selects no pod in 1.5', 'Name the labels.');
  draft.moveTo(apiVersion);
  if (shape) restrict(draft, [], shape);
  const template = podTemplatePath(draft.object);
  if (template) lowerPod(draft, template);
}

/** Today's defaults are written out, or named, where the old ones differ. */
function keepMeaning(draft: Draft): void {
  const { kind } = draft.object;
  inheritLabels(draft, 'Kubernetes 1.5');
  if (kind === 'Deployment') {
    fillRollingUpdate(draft, '25%', 'apps/v1');
    for (const [field, today] of Object.entries({ revisionHistoryLimit: 10, progressDeadlineSeconds: 600 })) {
      draft.fill(['spec', field], today, 'apps/v1');
      if (draft.get(['spec', field]) !== UNLIMITED) continue;
      draft.set(['spec', field], undefined);
      draft.note(`spec.${field} is left out, which is how 1.5 says that there is no limit`);
    }
  }
  if (kind === 'DaemonSet' || kind === 'StatefulSet') {
    const at = ['spec', 'updateStrategy'];
    if (draft.get([...at, 'type']) === 'OnDelete') draft.note('spec.updateStrategy is left out: 1.5 has only OnDelete');
    else
      draft.warn('FieldDropped', at, 'RollingUpdate does not exist in Kubernetes 1.5', 'Delete pods to update them.');
    draft.set(at, undefined);
  }
}

function drop(draft: Draft, path: Path, placeholder?: object): void {
  const remedy = 'Check that the object works without it.';
  draft.warn('FieldDropped', path, 'cannot be expressed in Kubernetes 1.5, and is left out', remedy);
  draft.set(path, placeholder);
}

function restrict(draft: Draft, at: Path, shape: Shape): void {
  if (Array.isArray(draft.get(at))) for (const item of draft.items(at)) restrict(draft, item, shape);
  for (const key of draft.keys(at)) {
    const inner = Object.hasOwn(shape, key) ? shape[key] : undefined;
    if (inner === undefined) drop(draft, [...at, key]);
    else if (inner !== true) restrict(draft, [...at, key], inner);
  }
}

function lowerPod(draft: Draft, template: Path): void {
  const spec = [...template, 'spec'];
  for (const term of podTerms(draft, [...spec, 'affinity'])) {
    // An empty list of namespaces means all of them in 1.5, and the pod's own today.
    if (sameValue(draft.get([...term, 'namespaceSelector']), {})) {
      draft.set([...term, 'namespaceSelector'], undefined);
      draft.set([...term, 'namespaces'], []);
    } else if (sameValue(draft.get([...term, 'namespaces']), [])) draft.set([...term, 'namespaces'], undefined);
  }
  const tolerations = draft.items([...spec, 'tolerations']);
  const evictions = tolerations.filter((item) => draft.get([...item, 'effect']) === 'NoExecute');
  // These tolerations are only emptied for now, so that later findings give the positions that the file has.
  for (const item of evictions) drop(draft, item, {});
  restrict(draft, spec, POD_SPEC);
  const kept = tolerations.filter((item) => !evictions.includes(item)).map((item) => draft.get(item));
  if (evictions.length > 0) draft.set([...spec, 'tolerations'], kept);

  const dnsPolicy = [...spec, 'dnsPolicy'];
  if (['None', 'ClusterFirstWithHostNet'].includes(draft.get(dnsPolicy) as string)) drop(draft, dnsPolicy);
  for (const [field, annotation] of Object.entries(ANNOTATIONS)) {
    const value = draft.get([...spec, field]);
    if (value === undefined) continue;
    draft.set([...spec, field], undefined);
    if (sameValue(value, []) || sameValue(value, {})) {
      draft.note(`the empty ${formatPath([...spec, field])} is left out`);
      continue;
    }
    draft.set([...template, 'metadata', 'annotations', annotation], JSON.stringify(value));
    draft.note(`${formatPath([...spec, field])} becomes the annotation ${annotation}`);
  }
}
