// How an object says which release it belongs to.
import { isKeptByHelm } from '../manifests/helm-hooks.js';
import { error, type Finding } from '../model/findings.js';
import { annotate, controllerOf, type KubeObject } from '../model/kubernetes.js';
import { holdsData, labelOfObject } from '../model/object-kinds.js';
import { HELM_NAME, RELEASE, type ReleaseName } from '../model/release.js';

const HELM_NAMESPACE = 'meta.helm.sh/release-namespace';

export function withMarks(object: KubeObject, { name, namespace }: ReleaseName, isChart: boolean): KubeObject {
  if (!isChart) return annotate(object, { [RELEASE]: `${namespace}/${name}` });
  const labels = { ...object.metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
  return annotate(
    { ...object, metadata: { ...object.metadata, labels } },
    { [HELM_NAME]: name, [HELM_NAMESPACE]: namespace },
  );
}

function releasesOf({ metadata: { annotations = {} } }: KubeObject): string[] {
  const helms = annotations[HELM_NAME] && `${annotations[HELM_NAMESPACE] ?? ''}/${annotations[HELM_NAME]}`;
  return [annotations[RELEASE], helms].filter((release) => release !== undefined);
}

export function ownerOf(live: KubeObject, { name, namespace }: ReleaseName): 'ours' | 'nobody' | { other: string } {
  const releases = releasesOf(live);
  const other = releases.find((release) => release !== `${namespace}/${name}`);
  return other !== undefined ? { other } : releases.length > 0 ? 'ours' : 'nobody';
}

/** For an object that is taken from another release. A `null` removes that one's mark, where it is of the other form. */
export function withoutOtherMarks(marked: KubeObject): KubeObject {
  const removed = Object.fromEntries([RELEASE, HELM_NAME, HELM_NAMESPACE].map((key) => [key, null]));
  const annotations = { ...removed, ...marked.metadata.annotations } as Record<string, string>;
  return { ...marked, metadata: { ...marked.metadata, annotations } };
}

/** Files adopt what has no mark, as `kubectl apply` would. A chart does not, as Helm would not. */
export function checkOwner(live: KubeObject, release: ReleaseName, adopts: boolean): Finding[] {
  const owner = ownerOf(live, release);
  if (owner === 'ours' || (owner === 'nobody' && adopts)) return [];
  const [namespace, name] = owner === 'nobody' ? [] : owner.other.split('/');
  const whose = name
    ? `belongs to release ${name} of namespace ${namespace ?? ''}`
    : "exists, and has no marks of Helm's";
  return [
    error(
      'OtherWriter',
      `${labelOfObject(live)} ${whose}.`,
      'Leave it out or rename it. To take it over, pass --force.',
    ),
  ];
}

/** Why pruning leaves an object, as far as the object itself shows. */
export function reasonNotToPrune(live: KubeObject, release: ReleaseName): string | undefined {
  const owner = ownerOf(live, release);
  const { annotations = {}, labels = {} } = live.metadata;
  const fluxs = 'kustomize.toolkit.fluxcd.io/prune';
  const isKept =
    isKeptByHelm(live) ||
    /\bPrune=(false|confirm)\b/.test(annotations['argocd.argoproj.io/sync-options'] ?? '') ||
    [annotations[fluxs], labels[fluxs]].includes('disabled');
  if (owner === 'nobody') return 'it no longer has the mark of this release';
  if (owner !== 'ours') return `it belongs to release ${owner.other}`;
  if (holdsData(live)) return 'deleting it would delete what it holds';
  if (isKept) return 'it is marked to be kept';
  const controller = controllerOf(live);
  return controller && `${controller.kind} ${controller.name} controls it`;
}
