import { viewOf } from '../../support/referee.js';
import { hasShortDeadline, isGood, membersOf } from '../draw.js';
import { judgeCeiling, judgeFloor } from './bounds.js';
import { judgeQueries } from './features.js';
import { horizon } from './lag.js';
import type { Entry } from './ledger.js';
import { type Frame, imageOf, isTask, replay } from './replay.js';
import { overlaps, type Story, type Violation } from './story.js';
import { appOf, hasFinished, isIn, modesAtStart, nameOf, workloadsIn } from './release-parts.js';

export function judgeReleaseCourse(story: Story, entries: Entry[]): Violation[] {
  const frames = replay(entries).filter(({ version }) => version > story.revisions!.since);
  return [
    ...judgeBounds(story, entries),
    ...judgeService(story, frames),
    ...judgePruning(story, frames, modesAtStart(entries)),
    ...judgeJob(entries),
    ...judgeOutcome(story, entries),
    ...judgeQueries(story),
  ];
}

/** Promises 1 and 5. A workload has a floor if it was serving before the run, and until it is pruned. */
function judgeBounds(whole: Story, entries: Entry[]): Violation[] {
  return workloadsIn(whole, entries).flatMap(({ name, kind, story, frames }) => {
    const wasServing = isIn(whole.revisions!.old, { kind, metadata: { name } });
    const standing = frames.filter(({ objects }) => wasServing && objects.some((object) => object.kind === kind));
    const violations = [...judgeFloor(story, standing), ...judgeCeiling(story, frames)];
    return violations.map(({ promise, message }) => ({ promise, message: `${kind} ${name}: ${message}` }));
  });
}

function hasEndpoint(objects: any[]) {
  const service = objects.find(({ kind }) => kind === 'Service');
  const isBehind = ({ metadata }) =>
    Object.entries(service.spec.selector).every(([key, value]) => metadata.labels[key] === value);
  return service !== undefined && objects.some((pod) => pod.kind === 'Pod' && viewOf(pod).ready && isBehind(pod));
}

/** Promise 1, as the Service's clients see it. A pod that the chaos has just deleted may have been the one counted on. */
function judgeService(story: Story, frames: Frame[]): Violation[] {
  if (story.revisions!.old.length === 0) return [];
  let lostAt = -Infinity;
  let had = true;
  for (const { object, before, objects, at, version, deleted } of frames) {
    const isLoss =
      story.deleted.has(object.metadata.uid) && viewOf(before ?? object).ready && (deleted || !viewOf(object).ready);
    if (isLoss && appOf(object) === 'web') lostAt = at;
    const has = hasEndpoint(objects);
    if (had && !has && lostAt < horizon(story, at))
      return [{ promise: 1, message: `The change of ${nameOf(object)} at #${version} left the Service no ready pod.` }];
    had = has;
  }
  return [];
}

/** Promise 3: only a success prunes, only what was dropped, and only once no old pod is left that could need it. */
function judgePruning({ revisions, pipeline }: Story, frames: Frame[], modes: Map<string, unknown>): Violation[] {
  const isOld = (pod: any, pruned: any) => {
    const workload = revisions!.new.find((each) => each.spec?.template && appOf(each) === appOf(pod));
    // A workload that is dropped keeps its pods until it is pruned itself.
    if (!workload) return appOf(pod) !== appOf(pruned);
    return viewOf(pod).image !== imageOf(workload) || modes.get(pod.metadata.uid) === 'old';
  };
  return frames.flatMap(({ object, deleted, objects, version }): Violation[] => {
    if (!deleted || !isIn(revisions!.old, object)) return [];
    const broken = (why: string): Violation[] => [
      { promise: 3, message: `${nameOf(object)} was deleted at #${version}, ${why}.` },
    ];
    const { outcome = 'succeeded' } = pipeline!.result ?? {};
    if (isIn(revisions!.new, object)) return broken('although both revisions have it');
    if (outcome !== 'succeeded') return broken(`by a release that ended as ${outcome}`);
    const old = objects.find((pod) => pod.kind === 'Pod' && !hasFinished(pod) && isOld(pod, object));
    return old ? broken(`while the old ${nameOf(old)} still existed`) : [];
  });
}

/** Promise 2. */
function judgeJob(entries: Entry[]): Violation[] {
  const pods = entries.filter(({ object }) => isTask(object) && object.metadata.name.startsWith('migrate-'));
  const runs = new Set(pods.map(({ object }) => object.metadata.uid)).size;
  return runs > 1 ? [{ promise: 2, message: `The Job ran ${runs} times.` }] : [];
}

/** Promise 3. Without this, a release that went back at every fault would keep all its promises. */
function judgeOutcome(story: Story, entries: Entry[]): Violation[] {
  const { draw, outages, delays, revisions } = story;
  const { result, held, aborted } = story.pipeline!;
  if (held) return [{ promise: 3, message: `The release came to a hold: ${held.join(', ')}.` }];
  if (!result) return [];
  const images = Object.values(membersOf(draw)).map(({ image }) => image);
  const isSound = images.every(isGood) && !draw.release!.jobExit;
  const began = entries.findLast(({ version }) => version <= revisions!.since)?.at ?? 0;
  const restarted = outages.some(
    (outage) => outage.type === 'api-restart' && overlaps(outage, horizon(story, began), Infinity),
  );
  const isCutOff = result.findings.some(({ code }) => ['ClusterUnreachable', 'Forbidden'].includes(code));
  const isFounded = {
    succeeded: isSound,
    'rolled-back': !isSound || (isCutOff && restarted),
    aborted,
    refused: isCutOff && (restarted || delays.length > 0),
    'rollback-failed': images.some(hasShortDeadline) && restarted,
  }[result.outcome ?? ''];
  const message = `The release ended as ${result.outcome}, and nothing that happened explains it.`;
  return isFounded ? [] : [{ promise: 3, message }];
}
