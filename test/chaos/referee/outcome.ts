import { BARE_KINDS } from '../../support/workloads.js';
import { FAILS_LATE, hasShortDeadline, isGood, oldImageOf } from '../draw.js';
import { horizon, sizesAt } from './lag.js';
import { type Frame, imageOf, tenuresIn } from './replay.js';
import { type Attempt, overlaps, type Story, type Violation } from './story.js';

const RESTORED = ['rolled-back', 'aborted'];
const broken = (message: string): Violation => ({ promise: 3, message });

/** Each tenure, with the version that its outcome says is serving. */
function claimsIn({ attempts, draw }: Story, frames: Frame[]) {
  let stable = oldImageOf(draw);
  return tenuresIn(frames)
    .filter(({ wrote }) => wrote)
    .map((tenure) => {
      const { image, result } = attempts.find(({ id }) => id === tenure.id)!;
      const outcome = result?.outcome ?? '';
      if (outcome === 'succeeded') stable = image;
      return {
        ...tenure,
        outcome,
        serving: outcome === 'succeeded' || RESTORED.includes(outcome) ? stable : undefined,
      };
    });
}

/** Promise 3, at the time of each verdict: the version that it names had been whole, with no other since. */
export function judgeVerdicts(story: Story, frames: Frame[]): Violation[] {
  const untrue = claimsIn(story, frames).flatMap(({ id, outcome, serving, frames: own }) => {
    if (!serving) return [];
    const last = own.at(-1)!;
    const alone = own.slice(own.findLastIndex(({ pods }) => pods.some(({ image }) => image !== serving)) + 1);
    const isWhole = (frame: Frame) =>
      frame.pods.filter(({ ready }) => ready).length >= Math.min(...sizesAt(story, frames, frame).recent);
    return alone.some(isWhole) ? [] : broken(`${id} said ${outcome} at #${last.version}, before ${serving} was whole.`);
  });
  const unfounded = story.attempts.flatMap((attempt) =>
    !attempt.result || isFounded(story, frames, attempt)
      ? []
      : broken(`${attempt.id} ended as ${attempt.result.outcome}, and nothing that happened explains it.`),
  );
  return [...untrue, ...unfounded];
}

/** Without this, a Rollward that gave up at every fault would keep all its promises. */
function isFounded(story: Story, frames: Frame[], attempt: Attempt): boolean {
  const { draw, attempts, outages, delays, resizes, deleted } = story;
  const { image, result } = attempt;
  const { hooksExit, checkExit, verifySeconds } = draw.features;
  // A pipeline's undo runs no hook and no check.
  const isUndo = image === oldImageOf(draw);
  const [hookFails, checkFails] = [hooksExit, checkExit].map((exit) => !isUndo && Boolean(exit));
  const aborted = (attempt.aborted ?? story.pipeline?.aborted ?? false) && !isUndo;
  const tenures = tenuresIn(frames);
  const held = tenures.some(({ id, wrote }) => id === attempt.id && wrote);
  const other = attempts.find((candidate) => candidate !== attempt);
  const said = (code: string) => result!.findings.some((finding) => finding.code === code);
  const restarted = outages.some(
    (outage) => outage.type === 'api-restart' && overlaps(outage, horizon(story, frames[0]!.at), frames.at(-1)!.at),
  );
  if (said('Attached') && !held && other?.image === image && other.result?.outcome === result!.outcome) return true;

  switch (result!.outcome) {
    case 'succeeded':
      return held && !hookFails && !checkFails && (isGood(image) || (image === FAILS_LATE && !verifySeconds));
    case 'unchanged':
      return other?.image === image && other.result?.outcome === 'succeeded';
    case 'aborted':
      return aborted;
    case 'detached':
      return aborted && other?.image === image;
    case 'rolled-back':
      if (attempt.recovered) return true;
      if ((hookFails && said('HookFailed')) || (checkFails && said('CheckFailed'))) return true;
      // After a switch, a Service with no ready pod is a failure, whoever has taken them.
      return !isGood(image) || (draw.features.blueGreen === true && deleted.size > 0 && said('NotReady'));
    case 'superseded':
      return other?.onConflict === 'replace';
    case 'rollback-failed':
      return hasShortDeadline(image) && restarted;
    case 'refused':
      if (held) return false;
      if (said('Busy')) return attempt.onConflict === 'refuse' && tenures.length > 0;
      if (said('RouteNotAccepted')) return restarted;
      if (said('ClusterUnreachable') || said('Forbidden')) return restarted || delays.length > 0;
      // The plan is made for the pods that there are.
      return (
        ['MinimumUnreachable', 'InvalidInput'].some(said) && (other !== undefined || resizes.length + deleted.size > 0)
      );
    default:
      return false;
  }
}

/** Promise 3, when all is quiet: the workload is as the last verdict says. */
export function judgeEndState(story: Story, frames: Frame[]): Violation[] {
  const { kind } = story.draw;
  const claim = claimsIn(story, frames).at(-1);
  const serving = claim ? claim.serving : oldImageOf(story.draw);
  if (claim?.outcome === 'rollback-failed') return [];
  if (!serving) return [broken(`The last rollout to hold the lock ended as ${claim!.outcome}.`)];

  const last = frames.at(-1)!;
  const templates = last.objects.filter((object) => object.kind === kind).map(imageOf);
  if (String(templates) !== serving) {
    const subject = BARE_KINDS.includes(kind) ? 'The controllers have' : 'The template has';
    return [broken(`${subject} ${templates.join(' and ')}, and not just ${serving}.`)];
  }
  const { latest } = sizesAt(story, frames, last);
  // OpenShift would pass on a late change of size, but its controllers are not running.
  const unfollowed =
    kind === 'DeploymentConfig' ? sizesAt(story, frames, claim?.frames.at(-1) ?? frames[0]!).recent : [];
  const sound = last.pods.filter(({ image, ready }) => image === serving && (ready || serving === FAILS_LATE)).length;
  if (sound === last.pods.length && [latest, ...unfollowed].includes(sound)) return [];
  return [
    broken(`It ends with ${last.pods.length} pods, of which ${sound} are ready with ${serving}, and not ${latest}.`),
  ];
}
