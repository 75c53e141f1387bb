// What a release changes, for people: by path in its status, and line by line in `rollward diff`.
import { withoutServerFields } from '../manifests/change.js';
import { differences } from '../manifests/difference.js';
import { formatPath, isObject, omit, valueAt } from '../model/json.js';
import { CHANGE_CAUSE, type KubeObject, LAST_APPLIED } from '../model/kubernetes.js';
import { isA, labelOfObject } from '../model/object-kinds.js';
import type { ChangeSummary } from '../model/plan.js';
import { someOf } from '../model/wording.js';
import { hideValues } from '../manifests/secret-values.js';
import { imagesIn } from '../planning/dependencies.js';

const MOST_LINES = 300;
const MOST_PATHS = 10;

export interface ObjectChange extends Partial<ChangeSummary> {
  /** As `kind/name`. */
  object: string;
  namespace?: string;
  /** `run` is a Job or a hook. `restart` replaces pods whose template is the same. `wait` writes nothing. */
  action: 'create' | 'update' | 'run' | 'restart' | 'wait' | 'prune';
}

export function changeTo(
  object: KubeObject,
  action: ObjectChange['action'],
  summary?: Partial<ChangeSummary>,
): ObjectChange {
  return { object: labelOfObject(object), namespace: object.metadata.namespace, action, ...summary };
}

/** Without what the server and the tools note there. kubectl's note on a Secret has its values in clear. */
export function asShown(object: KubeObject): KubeObject {
  const { metadata, ...rest } = withoutServerFields(object);
  const annotations = omit(metadata.annotations, LAST_APPLIED, CHANGE_CAUSE, 'deployment.kubernetes.io/revision');
  return {
    ...rest,
    metadata: { ...metadata, annotations: Object.keys(annotations).length > 0 ? annotations : undefined },
  };
}

export function changedPaths(live: KubeObject, wanted: KubeObject): string[] {
  return differences(asShown(live), asShown(wanted)).map(formatPath);
}

/** Of a Job, a hook, or another object with pods that no rollout plans. */
export function changedImages(before: KubeObject | undefined, after: KubeObject): ChangeSummary['images'] {
  const was = imagesIn(before);
  return [...imagesIn(after)].flatMap(([container, to]) =>
    was.get(container) === to ? [] : { container, from: was.get(container) ?? null, to },
  );
}

/** The two sides of a diff. A Secret's values show only whether they change. */
export function masked(live: KubeObject | undefined, wanted: KubeObject | undefined): (KubeObject | undefined)[] {
  const hide = (
    object: KubeObject | undefined,
    other: KubeObject | undefined,
    side: string,
  ): KubeObject | undefined => {
    if (!object || !isA(object, 'Secret')) return object && asShown(object);
    const shown = asShown(object);
    const hidden = (field: string): Record<string, string> | undefined => {
      const map = valueAt(shown, [field]);
      const text = (key: string): string =>
        other && valueAt(other, [field, key]) !== valueAt(map, [key]) ? `(masked, ${side})` : '(masked)';
      return isObject(map) ? Object.fromEntries(Object.keys(map).map((key) => [key, text(key)])) : undefined;
    };
    // Other tools, too, keep a copy of the whole object in an annotation.
    const notes = Object.entries(shown.metadata.annotations ?? {}).map(
      ([key, text]) =>
        [key, /^\s*[{[]/.test(text) ? '(masked)' : hideValues(other ?? object, hideValues(object, text))] as const,
    );
    const metadata = { ...shown.metadata, annotations: notes.length > 0 ? Object.fromEntries(notes) : undefined };
    return { ...shown, metadata, ...{ data: hidden('data'), stringData: hidden('stringData') } };
  };
  return [hide(live, wanted, 'before'), hide(wanted, live, 'after')];
}

export function describeChange({ object, namespace, action, fields = [] }: ObjectChange, home: string): string {
  const paths =
    fields.length > 0
      ? `: ${someOf(
          fields.map((path) => path.slice(0, 120)),
          MOST_PATHS,
        )}`
      : '';
  return `${action === 'wait' ? 'wait for' : action} ${object}${namespace && namespace !== home ? ` in ${namespace}` : ''}${paths}`;
}

/** Images by value, and everything else by its path alone. */
export function summaryOf(changes: ObjectChange[], home: string): ChangeSummary {
  const images = changes.flatMap(({ object, images = [] }) =>
    images.map((image) => ({ ...image, container: `${image.container} of ${object}` })),
  );
  // What is deleted must not be among what is cut off.
  const sorted = changes.toSorted((a, b) => Number(b.action === 'prune') - Number(a.action === 'prune'));
  const more = changes.length > MOST_LINES ? [`and ${changes.length - MOST_LINES} more objects`] : [];
  return {
    images: images.slice(0, MOST_LINES),
    fields: [...sorted.slice(0, MOST_LINES).map((change) => describeChange(change, home)), ...more],
  };
}
