import { formatDuration } from '../model/duration.js';
import { error, Problem } from '../model/findings.js';
import type { Size } from '../model/plan.js';
import type { Halt } from '../model/steps.js';
import { NO_CLUES } from '../planning/clues.js';
import { diagnose } from '../planning/diagnosis.js';
import { upTo } from '../planning/halts.js';
import type { Observation } from '../planning/observation.js';
import { isActive, isReady } from '../planning/readiness.js';
import { suspectsOf } from '../planning/suspects.js';
import { isResized } from '../planning/verdict.js';
import { type Context, type Turn, withSession } from './context.js';
import { Inquiry } from './inquiry.js';
import { confirmWatched, observeWatched } from './observe.js';
import { failOnRelapse } from './relapse.js';

export interface Watch extends Turn {
  failOnCrash: boolean;
  begun: boolean;
  /** The halt that has been reached, with every new pod ready. */
  resting?: { halt: Halt; size: Size };
}

/** How long a Service that has switched may have no ready pod, while the old version stands by. */
const EMPTY_SERVICE_MS = 3000;

/** Scales nothing. It throws when the rollout cannot go on waiting, and returns only if a halt's size has changed. */
export function keepWatch(context: Context, { failOnCrash, begun, resting, ...turn }: Watch): Promise<object> {
  return withSession(context, turn, async (session) => {
    const inquiry = new Inquiry(session.fence);
    const { progressDeadlineMs } = session.record.timing;
    for (let unreadySince: number | undefined; ; await session.view.changed(unreadySince ? 1000 : 60_000)) {
      if (!begun) {
        await confirmWatched(session);
        continue;
      }
      const observation = upTo(resting?.halt, await observeWatched(session, 'forward'), session.record.start);
      if (resting && isResized(observation, resting.size)) return {};
      const ready = observation.new?.pods.filter(isReady).length ?? 0;
      unreadySince = resting && ready < resting.size.replicas ? (unreadySince ?? firstLapse(observation)) : undefined;
      const unserved = ready === 0 && session.record.resolution.pins !== undefined;
      const patienceMs = Math.min(progressDeadlineMs, unserved ? EMPTY_SERVICE_MS : Infinity);
      if (unreadySince && Date.now() - unreadySince > patienceMs) {
        const lapse = `A new pod has not been ready for ${formatDuration(patienceMs)}.`;
        const cause = (await investigate(inquiry, observation))?.finding ?? error('NotReady', '');
        throw new Problem(
          inquiry.qualify({ ...cause, severity: 'error', message: `${cause.message} ${lapse}`.trim() }),
        );
      }
      if (failOnCrash) await failOnRelapse(session, inquiry, observation);
      if (failOnCrash && diagnose(observation, NO_CLUES, Date.now())?.final) {
        const diagnosis = await investigate(inquiry, observation);
        if (diagnosis?.final) throw new Problem(inquiry.qualify(diagnosis.finding));
      }
    }
  });
}

/** From the pods, since a pause or a new run starts the watch afresh. */
function firstLapse({ new: fresh }: Observation): number {
  const unready = fresh?.pods.filter((pod) => isActive(pod) && !isReady(pod)) ?? [];
  const times = unready.flatMap(
    ({ status }) => status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime ?? [],
  );
  return Math.min(Date.now(), ...times.map(Date.parse));
}

async function investigate(inquiry: Inquiry, observation: Observation): Promise<ReturnType<typeof diagnose>> {
  await inquiry.gather(suspectsOf(observation, inquiry.clues, Date.now(), true));
  return diagnose(observation, inquiry.clues, Date.now());
}
