import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { viewOf } from '../../support/referee.js';
import type { Entry } from './ledger.js';
import { BORROWED, judgeLeftovers } from './leftovers.js';
import { imageOf, isTask, replay } from './replay.js';
import type { Story, Violation } from './story.js';
import { appOf, isIn, modesAtStart, nameOf, workloadsIn } from './release-parts.js';

export function judgeReleaseEnd(story: Story, entries: Entry[]): Violation[] {
  const { outcome } = story.pipeline!.result!;
  const objects = replay(entries).at(-1)?.objects ?? [];
  // It has said that the cluster is neither revision, and may keep what a later undo needs.
  if (outcome === 'rollback-failed') return tracesIn(objects.filter(({ kind }) => kind === 'Lease'));
  const age = outcome === 'succeeded' ? 'new' : 'old';
  const untruths = [
    ...wrongObjects(story, objects, age),
    ...wrongPods(story, entries, age),
    ...wrongJob(story, entries, age),
  ];
  return [
    ...untruths.map((what): Violation => ({ promise: 3, message: `It ended as ${outcome}, but ${what}.` })),
    ...tracesIn(objects.filter((object) => !appOf(object))),
    ...workloadsIn(story, entries).flatMap(({ story, frames }) =>
      frames.length > 0 ? judgeLeftovers(story, frames) : [],
    ),
  ];
}

type Age = 'old' | 'new';

/** What differs between the revisions. */
function essenceOf({ kind, data, spec }: any) {
  if (!spec?.template) return kind === 'Service' ? spec.selector : data;
  const [{ image, envFrom }] = spec.template.spec.containers;
  return { image, envFrom, labels: spec.template.metadata.labels };
}

function wrongObjects({ revisions }: Story, objects: any[], age: Age): string[] {
  const { old, new: next, [age]: wanted } = revisions!;
  const strays = objects.filter((object) => isIn([...old, ...next], object) && !isIn(wanted, object));
  const wrong = wanted
    .filter(({ kind }) => kind !== 'Job')
    .flatMap((manifest) => {
      const live = objects.find((object) => nameOf(object) === nameOf(manifest));
      if (!live) return `${nameOf(manifest)} is missing`;
      const isRight = isDeepStrictEqual(essenceOf(live), essenceOf(manifest));
      return isRight ? [] : `${nameOf(live)} has ${JSON.stringify(essenceOf(live))}`;
    });
  return [...strays.map((object) => `${nameOf(object)} is left`), ...wrong];
}

function wrongPods(story: Story, entries: Entry[], age: Age): string[] {
  const modes = modesAtStart(entries);
  // What replaces an evicted pod reads whatever is there. A way back may leave it running, if it says so.
  const isAnnounced = (pod: string) =>
    age === 'old' &&
    story.deleted.size > 0 &&
    story.pipeline!.result!.findings.some(({ code, message }) => code === 'NotUndone' && message.includes(pod));
  return workloadsIn(story, entries).flatMap(({ name, kind, size, frames }) => {
    const manifest = story.revisions![age].find((each) => nameOf(each) === `${kind} ${name}`);
    const pods = (frames.at(-1)?.objects ?? []).filter((pod) => pod.kind === 'Pod' && !viewOf(pod).terminating);
    const sound = pods.map(viewOf).filter(({ ready, image }) => manifest && ready && image === imageOf(manifest));
    if (sound.length !== pods.length || pods.length !== (manifest ? size : 0))
      return `${name} has ${pods.length} pods, of which ${sound.length} are ready and ${age}`;
    const stale = pods.find(({ metadata }) => (modes.get(metadata.uid) ?? age) !== age && !isAnnounced(metadata.name));
    return stale ? `${nameOf(stale)} started with the ${modes.get(stale.metadata.uid)} configuration` : [];
  });
}

/** A Job that failed stays, so that its output can be read. */
function wrongJob({ revisions }: Story, entries: Entry[], age: Age): string[] {
  const last = entries.findLast(({ object }) => isTask(object) && object.metadata.name.startsWith('migrate-'));
  const phase = last && !last.deleted ? last.object.status.phase : undefined;
  if (revisions![age].some(({ kind }) => kind === 'Job'))
    return phase === 'Succeeded' ? [] : ['its Job has not completed'];
  return phase === undefined || phase === 'Failed' ? [] : [`the pod of its Job is left, ${phase}`];
}

/** Promise 4, for what belongs to no workload. */
function tracesIn(objects: any[]): Violation[] {
  return objects.flatMap((object): Violation[] => {
    const { kind, type, data, metadata } = object;
    const left = (what: string): Violation[] => [{ promise: 4, message: `${nameOf(object)} ${what}.` }];
    if (kind === 'Lease' || type?.startsWith('rollward/undo')) return left('still exists');
    if (type === 'rollward/release-v1' && JSON.parse(String(gunzipSync(Buffer.from(data.gzip, 'base64')))).open)
      return left('still has an open revision');
    const mark = kind !== 'Secret' && BORROWED.exec(JSON.stringify([metadata.annotations, metadata.labels]));
    return mark ? left(`still has ${mark[0]}`) : [];
  });
}
