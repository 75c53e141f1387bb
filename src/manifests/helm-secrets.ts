import { error, type Finding } from '../model/findings.js';
import { isObject, valueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { isA, labelOfObject } from '../model/object-kinds.js';

const MOST_KEYS = 10;

/** Helm marks what it installs. A chart's own label is all that shows where `helm template` made the object. */
function isHelms({ metadata: { labels = {}, annotations = {} } }: KubeObject): boolean {
  const labelled = [labels['app.kubernetes.io/managed-by'], labels.heritage].includes('Helm');
  return labelled || 'meta.helm.sh/release-name' in annotations || 'helm.sh/hook' in annotations;
}

/** `helm template` cannot read the cluster, so a chart that keeps its passwords by `lookup` renders new ones. */
export function checkHelmSecret(live: KubeObject, wanted: KubeObject): Finding[] {
  const values = valueAt(live, ['data']);
  if (!isA(live, 'Secret') || !isHelms(live) || !isObject(values)) return [];
  const lost = Object.keys(values).filter((key) => valueAt(wanted, ['data', key]) !== values[key]);
  if (lost.length === 0) return [];
  const keys = lost.slice(0, MOST_KEYS).join(', ') + (lost.length > MOST_KEYS ? ' and more' : '');
  return [
    error(
      'OtherWriter',
      `${labelOfObject(live)} belongs to Helm, and the manifests would replace its value of ${keys}. helm template makes up new passwords each time.`,
      'Give the chart the live values, or leave the Secret out. If the change is meant, pass --force.',
    ),
  ];
}
