import type { Finding } from '../../model/findings.js';
import type { Halt } from '../../model/steps.js';
import { surgeOf } from '../../planning/scaling/bounds.js';
import { type Observation, sizesOf } from '../../planning/scaling/observation.js';
import { resizedTo } from '../../planning/scaling/resized.js';
import { describePush, isNews, type Stand, wholeOf } from '../../planning/scaling/stand.js';
import { announce } from './announce.js';
import { putBack } from './put-back.js';
import type { OpenSession } from './session.js';

/** How far a rollout that is about to wait has come. */
export interface Place {
  halt?: Halt;
  /** It has reached the halt. */
  arrived?: boolean;
  stage?: number;
}

/** Writes in the lock where the pods are to stay, so that any later attempt knows, whatever has happened since. */
export async function takeStand(
  session: OpenSession,
  { halt, arrived, stage }: Place,
  observation: Observation,
): Promise<void> {
  const size = wholeOf(observation.size);
  let sizes = sizesOf(observation);
  // The controller may not yet have filled its surge.
  if (observation.growsItself && !observation.inPlace) {
    const { ceiling = size + surgeOf(session.record.bounds) } = observation;
    const fresh = Math.min(size, Math.max(1, sizes.new, ceiling - sizes.old));
    sizes = { old: Math.max(sizes.old, size - fresh), new: fresh };
  }
  const isAtHalt = halt !== undefined && arrived === true;
  const stand = { step: session.fence.step, halt, midway: isAtHalt ? undefined : { sizes, size }, size, stage };
  const isWhole = halt === undefined && sizes.old === 0;
  session.record = await session.fence.amendOnCourse((lock) => ({ ...lock, stand: isWhole ? null : stand }));
}

export async function leaveStand(session: OpenSession): Promise<void> {
  session.record = await session.fence.amendOnCourse((lock) => ({ ...lock, stand: null }));
}

/** One look at a rollout that waits. `settled` is false while something is being put back. */
export async function keepStand(
  session: OpenSession,
  observation: Observation,
): Promise<{ settled: boolean; findings: Finding[] }> {
  const { step } = session.fence;
  // An earlier attempt noted it, and did not live to report it.
  if (session.record.stand?.push?.step === step)
    return { settled: false, findings: [describePush(session.record.stand.push)] };

  const slip = (await session.router?.keep(session, observation)) ?? (await putBack(session, observation));
  const { stand } = session.record;
  if (!stand || stand.step > step) return { settled: true, findings: [] };

  const findings: Finding[] = [];
  let changes: Partial<Stand> | undefined;
  if (slip?.push && isNews(slip.push, stand.push)) {
    // Pods that stay new follow from what opened the way for them.
    const push = {
      ...slip.push,
      ...(slip.push.kept && stand.push && { by: stand.push.by, what: stand.push.what }),
      step,
    };
    findings.push(describePush(push));
    changes = { push };
    await announce(session, { reason: 'RolloutPushed', message: describePush(push).message, isWarning: true });
  } else if (!slip) {
    const size = wholeOf(observation.size);
    if (size !== stand.size) findings.push(resizedTo(size));
    if (size !== stand.size || stand.push) changes = { size, push: undefined };
  }
  if (changes)
    session.record = await session.fence.amendOnCourse((lock) =>
      lock.stand?.step === stand.step ? { ...lock, stand: { ...lock.stand, ...changes } } : lock,
    );
  return { settled: !slip, findings };
}
