import type { Source } from '../../kubernetes/source.js';
import { verdictOf } from '../../lock/interruptions.js';
import type { Direction } from '../../model/plan.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { sampleOf } from '../../planning/scaling/samples.js';
import type { OpenSession } from './session.js';

/** Reads from the API server. */
export function observeLive(session: OpenSession, direction: Direction): Promise<Observation> {
  return observe(session, session.fence.live, direction);
}

async function observe(session: OpenSession, source: Source, direction: Direction): Promise<Observation> {
  const { record } = await session.fence.confirm(source);
  // Another attempt may have amended it. A watch may trail this one's own amendments.
  if (source === session.fence.live) session.record = record;
  const observation = await session.driver.observe(source, session.record.state, direction);
  session.sample?.(sampleOf(observation, direction, Date.now()));
  return observation;
}

/** A watch may trail our own writes, so bad news from it is checked with the API server before it is believed. */
export async function observeWatched(session: OpenSession, direction: Direction): Promise<Observation> {
  try {
    return await observe(session, session.view, direction);
  } catch (thrown) {
    if (!verdictOf(thrown)) throw thrown;
    return observeLive(session, direction);
  }
}

export async function confirmWatched({ fence, view }: OpenSession): Promise<void> {
  await fence.confirm(view).catch(() => fence.confirm());
}
