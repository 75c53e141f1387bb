import { type Finding, invalidInput } from '../model/findings.js';
import type { KubeObject } from '../model/kubernetes.js';
import { isA } from '../model/object-kinds.js';
import { manifestTarget, type Manifest } from '../model/request.js';
import { checkObject, checkRepeats, inNamespace } from './apply-request.js';
import { isWorkload } from './choose.js';
import { convertObject } from './convert/index.js';
import { withPlaces } from './faults.js';
import { isHook } from './helm-hooks.js';
import type { SourceObject } from './objects.js';
import { withStoredValues } from './secret-values.js';

/** The release's lock names each object, in one annotation. */
export const MOST_OBJECTS = 5000;
/** Each may be a stage, and the stages travel in one payload. */
export const MOST_WORKLOADS = 500;
export const LARGEST_BYTES = 32 * 1024 * 1024;

export interface ReleaseObjects {
  /** In today's API forms. Each names a namespace, which is ignored where its kind has none. */
  objects: KubeObject[];
  /** The `updatePercent` that converting took out of an old manifest, by the object's place. */
  updatePercents?: Record<number, number | undefined>;
  findings: Finding[];
}

/** Checks and converts the objects of a release. Throws a `Problem`, which quotes no value of an object. */
export function readReleaseObjects(sources: SourceObject[], namespace: string, mayHaveSecrets = true): ReleaseObjects {
  checkCounts(sources);
  for (const source of sources) {
    checkObject(source, mayHaveSecrets);
    if (source.generated.length === 0) continue;
    const message = `${source.locate([])}: the Template makes up ${source.generated.join(', ')} anew for each deploy.`;
    throw invalidInput(message, 'Give each a value with -p.');
  }
  const converted = sources.map((source) => convertObject(source));
  const objects = converted
    .map(({ object }) => inNamespace(object as unknown as KubeObject, namespace))
    .map((object) => (isA(object, 'Secret') ? withStoredValues(object) : object));
  for (const [index, object] of objects.entries()) if (isWorkload(object)) checkWorkload(object, sources[index]);
  // A chart may have one hook in several forms, for several events.
  const isPlain = (_: unknown, index: number): boolean => !isHook(objects[index] ?? {});
  checkRepeats(objects.filter(isPlain), sources.filter(isPlain));
  if (Buffer.byteLength(JSON.stringify(objects)) > LARGEST_BYTES)
    throw tooMuch(`${LARGEST_BYTES / 2 ** 20} MiB as JSON`);

  const percents = converted.flatMap(({ updatePercent }, index) =>
    updatePercent ? [[index, updatePercent] as const] : [],
  );
  return {
    objects,
    ...(percents.length > 0 && { updatePercents: Object.fromEntries(percents) }),
    findings: [...sources, ...converted].flatMap(({ findings }) => findings),
  };
}

function checkCounts(sources: SourceObject[]): void {
  if (sources.every(({ value }) => isHook(value)))
    throw invalidInput(
      `The release has no object${sources.length > 0 ? ' but hooks' : ''}, and so would prune all that it had.`,
      'Check what made the manifests. To remove an application, use helm uninstall or kubectl delete.',
    );
  if (sources.length > MOST_OBJECTS) throw tooMuch(`${MOST_OBJECTS} objects`);
  if (sources.filter(({ value }) => isWorkload(value) || isA(value, 'Job')).length > MOST_WORKLOADS)
    throw tooMuch(`${MOST_WORKLOADS} workloads and Jobs`);
}

function tooMuch(limit: string): Error {
  return invalidInput(`The release is past the limit of ${limit}.`, 'Split it into several releases.');
}

function checkWorkload(workload: KubeObject, source: SourceObject | undefined): void {
  try {
    manifestTarget(workload as Manifest);
  } catch (thrown) {
    throw withPlaces(thrown, () => source?.locate([]));
  }
}
