import type { KubeApi } from '../../kubernetes/api.js';
import { isHook } from '../../manifests/helm-hooks.js';
import { readReleaseObjects } from '../../manifests/release-objects.js';
import { problem } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import type { Part, Source } from '../../model/release.js';
import { type Content, objectsOfRecord } from '../../release/content.js';
import { withMarks, withoutOtherMarks } from '../../release/marks.js';
import { findRecordSecret, recordIn } from './helm-store.js';
import { readContent } from './store.js';

/** Every activity of every stage needs the content, and reading it may take a second. */
const recent = new Map<string, Promise<Content | undefined>>();
const KEPT_MS = 60_000;
const MOST_KEPT = 8;

function cached(key: string, read: () => Promise<Content | undefined>): Promise<Content | undefined> {
  const known = recent.get(key);
  // Another caller's failure may have been its cancellation.
  if (known) return known.then((content) => content ?? read(), read);
  const reading = read();
  recent.set(key, reading);
  setTimeout(() => recent.delete(key), KEPT_MS).unref();
  for (const oldest of [...recent.keys()].slice(0, -MOST_KEPT)) recent.delete(oldest);
  return reading;
}

/** Callers share the answer, so none may change it. It is nothing if the source is not in this cluster. */
export async function findSource(api: KubeApi, source: Source): Promise<Content | undefined> {
  const { name, namespace, content, helmRevision } = source;
  if (content)
    return cached([api.server, namespace, name, content.id, content.digest].join(), () =>
      readContent(api, source, content),
    );
  if (helmRevision === undefined) return { version: 1, salt: '', objects: [] };
  const secret = await findRecordSecret(api, source, helmRevision);
  if (!secret) return undefined;
  return cached(secret.metadata.uid ?? '', () => {
    const record = recordIn(secret);
    const { objects, updatePercents } = readReleaseObjects(objectsOfRecord(record), namespace);
    return Promise.resolve({ version: 1, salt: '', objects, updatePercents, chart: { record } });
  });
}

export async function loadSource(api: KubeApi, source: Source): Promise<Content> {
  const content = await findSource(api, source);
  if (content) return content;
  const what = source.content
    ? `Secret rollward-content-${source.content.id}-0`
    : `Helm's record of revision ${source.helmRevision ?? ''}`;
  throw problem(
    'NoEarlierVersion',
    `${what}, which had the objects of release ${source.name}, has been deleted.`,
    'Deploy it again.',
  );
}

/** An object as it is written. Hooks, and the definitions of `crds/`, belong to no release. */
export function asWritten({ objects, chart }: Content, place: number, source: Source, isTaken = false): KubeObject {
  const object = objects[place] as KubeObject;
  if (isHook(object) || place < (chart?.crds ?? 0)) return object;
  const marked = withMarks(object, source, chart !== undefined);
  return isTaken ? withoutOtherMarks(marked) : marked;
}

export async function objectsOf(api: KubeApi, { source, taken = [] }: Part): Promise<(place: number) => KubeObject> {
  const content = await loadSource(api, source);
  return (place) => asWritten(content, place, source, taken.includes(place));
}
