import { condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import type { TimedRequest } from '../../activities/index.js';
import type { ChangeSummary } from '../../model/plan.js';
import { outlineOf } from '../../planning/outline.js';
import { progressOfPods } from '../../planning/standing.js';
import { EXTENSIONS } from '../extensions.js';
import { handover, isHistoryLong, type Run } from '../shared/run.js';
import { ownChecks } from './checks.js';
import { combine } from './extension.js';
import { ownHold } from './hold.js';
import { ownHooks } from './hooks.js';
import { ownLock } from './lock.js';
import type { Rollout } from './parts.js';
import { PodScaler } from './pods.js';
import type { Carried, Position } from './position.js';
import { ownSteps } from './steps.js';
import { workflowSteps } from './workflow-steps.js';
import { ownWaits } from './waits.js';

/** Hands each part its share of the position, and gathers the shares again to continue as new. */
export function assemble(run: Run, request: TimedRequest, position: Position): Rollout {
  const { journal, steering, signers, gates } = run;
  const { ownership } = position;
  journal.show({ change: ownership.change, progress: () => (pods.route ? progressOfPods(pods.route) : null) });

  const lock = ownLock(run, position);
  const { call } = lock;
  const progress = (): Pick<Position, 'route' | 'stage'> => ({ route: pods.route, ...steps.save() });
  const waits = ownWaits({ ...run, call, progress, continueAsNewIfLong, isRouted: !!request.traffic }, position);
  const hooks = ownHooks({ ...run, call, waits, request }, position);
  const checks = ownChecks({ ...run, waits, request, hasBegun: (): boolean => !!pods.route }, position);
  const hold = ownHold({ ...run, waits, checks, onFailure: request.onFailure }, position);
  const extensions = combine(
    EXTENSIONS.map((extension) => extension.attach({ ...run, request, call, reports: ownership })),
  );
  const begin = { request, cause: describeCause(request, ownership.change), plan: ownership.plan };
  const pods: PodScaler = new PodScaler({ journal, call, waits, hooks, checks, extensions, begin }, position);
  const change = EXTENSIONS.map((extension) => extension.changeToApprove?.(request)).find(Boolean);
  const others = workflowSteps({ ...run, waits, checks, pods, change });
  const steps = ownSteps({ journal, call, waits, checks, pods, others }, ownership.stages, position.stage);
  journal.show({ outline: () => outlineOf(ownership.stages, steps.save().stage) });

  /** Temporal refuses this if a signal has arrived meanwhile, and runs the task again, so no signal is lost. */
  async function continueAsNewIfLong(): Promise<void> {
    const isSettled = (): boolean => gates.isSettled && signers.isSettled;
    if (isHistoryLong() && !isSettled()) await condition(() => isSettled() || steering.stopped);
    if (!isHistoryLong() || steering.stopped) return;
    const saved = { ...lock.save(), ...pods.save(), ...steps.save(), ...hooks.save(), ...checks.save() };
    const now: Position = { ownership, ...saved, ...waits.save(), ...hold.save() };
    const carried: Carried = { ...handover(run), request, position: now };
    const { actor, reason, labels } = request;
    await makeContinueAsNewFunc({})({ actor, reason, labels }, carried);
  }

  return { journal, lock, steps, pods, hooks, checks, hold, extensions };
}

/** One line on what is changed, why and by whom: the change cause, and the first Event. */
function describeCause({ actor, reason, restart }: TimedRequest, { images, fields }: ChangeSummary): string {
  const changes = restart
    ? ['restart']
    : [...images.map(({ to }) => to), ...fields.slice(0, images.length > 0 ? 0 : 3)];
  const parts = [changes.join(', ') || 'rollout', actor && `by ${actor}`, reason && `(${reason})`];
  return `${parts.filter(Boolean).join(' ')}, in workflow ${workflowInfo().workflowId}`.replace(/\p{Cc}/gu, ' ');
}
