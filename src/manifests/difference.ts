import { sameValue } from '../model/digest.js';
import { formatPath, isObject, omit, type Path } from '../model/json.js';
import { containersOf, LAST_APPLIED, type Workload } from '../model/kubernetes.js';
import type { ChangeSummary } from '../model/plan.js';

const MOST_PATHS = 50;

/** Images by value. Everything else by its path alone, since a value may be a secret. */
export function summariseChange(live: Workload | undefined, wanted: Workload): ChangeSummary {
  const before = new Map(containersOf(live?.spec.template ?? {}).map(({ name, image }) => [name, image ?? null]));
  const images = containersOf(wanted.spec.template)
    .map(({ name, image = '' }) => ({ container: name, from: before.get(name) ?? null, to: image }))
    .filter(({ from, to }) => from !== to);
  const essence = ({ metadata, spec }: Workload): object => ({
    metadata: { labels: metadata.labels, annotations: omit(metadata.annotations, LAST_APPLIED) },
    spec,
  });
  const paths = live ? differences(essence(live), essence(wanted), []).filter((path) => path.at(-1) !== 'image') : [];
  return { images, fields: paths.map(formatPath).slice(0, MOST_PATHS) };
}

export function differences(a: unknown, b: unknown, path: Path = []): Path[] {
  if (sameValue(a ?? {}, b ?? {})) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length)
    return a.flatMap((item, index) => differences(item, b[index], [...path, index]));
  if (!isObject(a) || !isObject(b)) return [path];
  return [...new Set([...Object.keys(a), ...Object.keys(b)])].flatMap((key) =>
    differences(a[key], b[key], [...path, key]),
  );
}
