import type { Ending } from '../../activities/index.js';
import { formatDuration } from '../../model/duration.js';
import type { Sizes } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import { formatTarget } from '../../model/target.js';
import { count } from '../../model/wording.js';
import type { Goal } from '../../planning/scaling/verdict.js';
import { CheckRunner } from './checks.js';
import type { Position, Route } from './continuation.js';
import { HookRunner } from './hooks.js';
import { describeCause, endNotice, tellParentVerifying } from './notices.js';
import { measuresBeforeSuccess } from '../shared/patches.js';
import type { Conclusion, Run } from '../shared/run.js';
import { StageRunner } from './stages.js';
import { INTERRUPTED, unless } from '../shared/steering.js';
import type { Stop } from '../shared/stops.js';
import { describePlan, describeResize, describeStep } from './summaries.js';
import { type Act, takingTurns } from './turns.js';
import { Waits } from './waits.js';

const ENDINGS = {
  finish: 'finish: keep the new version, and tidy up',
  revert: 'finish: keep the earlier version, and tidy up',
  leave: 'leave the pods as they are, and tidy up',
};

/** The moves that a rollout can make while it holds its lock. Each way gives the sentence that says where it ended. */
export class Journey {
  readonly checks: CheckRunner;
  readonly #waits: Waits;
  readonly #stages: StageRunner;
  readonly #run: Run;
  readonly #position: Position;
  readonly #act: Act;
  readonly #hooks: HookRunner;

  constructor(run: Run, position: Position) {
    this.#run = run;
    this.#position = position;
    this.#act = takingTurns(run, position);
    this.#waits = new Waits(run, this.#act, position);
    this.#hooks = new HookRunner(run, this.#act, this.#waits, position.pendingHooks);
    this.checks = new CheckRunner(run, position);
    const reach = async (halt: Halt | undefined): Promise<void> => {
      await this.#reach(halt);
    };
    this.#stages = new StageRunner(run, position, { act: this.#act, waits: this.#waits, checks: this.checks, reach });
  }

  /** After a failure, calling it again carries on from where it stopped. */
  async forward(): Promise<string> {
    this.checks.startBackground();
    await this.#stages.runAll();
    const route = await this.#reach(undefined);
    if (!this.checks.areConclusive()) {
      await this.#stages.awaitChecks();
      await this.#travel(route);
    }
    if (this.#hooks.isPending('post')) {
      await this.#hooks.run('post');
      // A hook can take hours, and success is a statement about now.
      await this.#travel(route);
    }
    const verified = await this.#run.companion?.verify(this.#act, 'forward');
    await this.#verifyPods(route);
    await this.#measureOnceMore(route);
    this.#waits.heedStops();
    this.checks.stopAll();
    return describeEnd(route, verified);
  }

  /** The pods' own ages are the clock, so a rollout that took longer than `verifyFor` does not wait. */
  async #verifyPods(route: Route): Promise<void> {
    const { verifyForMs } = this.#position.ownership;
    if (!verifyForMs) return;
    await tellParentVerifying(this.#run);
    const summary = `see the oldest pod of ${route.names.new} run for ${formatDuration(verifyForMs)}`;
    while (!(await this.#pursue(route, { until: 'whole', verifyForMs }, summary))) await this.#travel(route);
  }

  /** A check's latest measurement may be a whole interval old, and from before most pods were new. */
  async #measureOnceMore(route: Route): Promise<void> {
    if (!this.checks.hasBackground() || !measuresBeforeSuccess()) return;
    const stay = { waitingFor: 'check', message: 'Measuring each check once more.', milliseconds: 30_000 } as const;
    await this.#waits.stay({ ...stay, done: this.checks.windDown() });
    await this.#waits.stay({ ...stay, done: this.checks.startLast() });
    // A job can take minutes, and success is a statement about now.
    await this.#travel(route);
  }

  /** Returns when someone resumes. The other checks go on while one is in doubt. */
  async hold(why: NonNullable<Position['held']>): Promise<void> {
    if (why === 'doubt') this.checks.startBackground();
    await this.#waits.standStill(why);
    this.#position.held = undefined;
    this.checks.forgive();
    this.#run.journal.forgiveErrors();
  }

  async back({ kind, findings }: Stop): Promise<string> {
    const { journal, request, steering } = this.#run;
    journal.committed = 'the rollout is rolling back';
    journal.doing('pods', 'Rolling back.');
    const configs =
      steering.parentUndoes ??
      (kind === 'Problem' || request.errand?.configsAlways ? request.errand?.configs : undefined);
    if (configs?.length && request.errand) {
      const task = { ref: { namespace: request.namespace, key: request.errand.key }, configs };
      journal.find(...(await this.#act('restoreConfigFor', 'restore the configuration that it reads', task)).findings);
    }
    const { plan, names } = await this.#act('setCourse', 'roll back: return to the earlier version', {
      direction: 'back',
      notice: { reason: 'RollingBack', message: findings[0]?.message ?? '', isWarning: true },
    });
    const route: Route = { direction: 'back', plan, names, done: 0 };
    journal.note(`Rolling back: ${describePlan(plan)}.`);
    await this.#travel(route);
    return describeEnd(route, await this.#run.companion?.verify(this.#act, 'back'));
  }

  async end(ending: Ending, conclusion: Conclusion): Promise<Conclusion> {
    const { journal } = this.#run;
    journal.committed = 'the rollout is ending';
    journal.doing('lock', 'Giving the workload back.');
    const notice = endNotice(conclusion.outcome, conclusion.message);
    journal.find(...(await this.#act('release', ENDINGS[ending], { ending, notice })).findings);
    await this.#act('unlock', 'delete the lock', {});
    return conclusion;
  }

  /** The new version is brought in only now, so that a gate or a wait before the first pod changes nothing. */
  async #reach(halt: Halt | undefined): Promise<Route> {
    await this.#hooks.run('pre');
    const route = (this.#position.route ??= await this.#begin());
    this.checks.startBackground();
    if (JSON.stringify(route.halt) !== JSON.stringify(halt)) {
      const { plan, names } = await this.#act(
        'planLeg',
        halt ? 'plan the way to the next halt' : 'plan the rest of the way',
        { halt },
      );
      Object.assign(route, {
        plan,
        halt,
        done: 0,
        names: { old: names.old || route.names.old, new: names.new || route.names.new },
      });
    }
    route.arrived = false;
    await this.#travel(route);
    route.arrived = true;
    return route;
  }

  async #begin(): Promise<Route> {
    const { journal, request, companion } = this.#run;
    await this.#waits.heedPeople();
    if (request.errand && !request.errand.undo)
      await this.#act('rememberWorkload', 'remember what is replaced, for an undo', { request });
    await companion?.prepare(this.#act);
    await this.#waits.heedPeople();
    journal.doing('pods', 'Bringing in the new version.');
    const { names } = await this.#act('begin', `begin: bring in the new version of ${formatTarget(request.target)}`, {
      request,
      cause: describeCause(this.#run, this.#position.ownership.change),
    });
    return { direction: 'forward', plan: this.#position.ownership.plan, names, done: 0 };
  }

  /** Takes the route's remaining steps, and returns when the version that it leads to is whole. */
  async #travel(route: Route): Promise<void> {
    for (;;) {
      const { start, steps, bounds } = route.plan;
      const [from = start, step] = [steps[route.done - 1], steps[route.done]];
      if (route.direction === 'forward' && !(await this.#prepareFor(route, from, step))) continue;
      if (!step) {
        const summary = `confirm ${count(bounds.replicas, 'ready pod')} of ${route.names.new || 'the new version'}`;
        if (await this.#pursue(route, { until: 'whole' }, summary)) return;
        continue;
      }
      const { old } = route.names;
      if (await this.#pursue(route, { until: 'scaled', step }, `scale ${describeStep(from, step, route.names)}`)) {
        this.#run.journal.note(`Scaled ${describeStep(from, step, { ...route.names, old })}.`);
        route.done++;
        this.#position.hasStepped = true;
      }
    }
  }

  /** What has to happen between two steps. Gives false if the plan had to change on the way. */
  async #prepareFor(route: Route, from: Sizes, step: Sizes | undefined): Promise<boolean> {
    if (this.#hooks.isPending('mid') && (!step || step.new > from.new)) {
      if (!(await this.#pursue(route, { until: 'drained' }, 'see the old pods gone'))) return false;
      await this.#hooks.run('mid');
    }
    if (step && from.new > 0 && !this.checks.areConclusive()) {
      if (!(await this.#pursue(route, { until: 'ready', pods: 1 }, `see a ready pod of ${route.names.new}`)))
        return false;
      await this.#stages.awaitChecks();
    }
    const { rollDelayMs } = this.#position.ownership;
    if (step && rollDelayMs > 0 && this.#position.hasStepped && from.new > 0 && step.old < from.old) {
      const summary = `see ${count(from.new, 'ready pod')} of ${route.names.new}`;
      if (!(await this.#pursue(route, { until: 'ready', pods: from.new }, summary))) return false;
      await this.#waits.delay(rollDelayMs, 'between steps');
    }
    return true;
  }

  /** Gives false if the plan had to change on the way. */
  async #pursue(route: Route, goal: Goal, summary: string): Promise<boolean> {
    const { journal, steering } = this.#run;
    const { direction, plan, halt } = route;
    const steerable = direction === 'forward';
    for (;;) {
      if (steerable) await this.#waits.heedPeople();
      if (steerable && goal.until === 'scaled' && this.checks.doubt()) {
        await this.#stages.awaitChecks();
        continue;
      }
      journal.doing('pods', `${steerable ? 'Waiting' : 'Rolling back, and waiting'} to ${summary}.`);
      const advanced = await unless(
        () => steerable && (steering.paused || steering.stopped),
        () => this.#act('advance', summary, { direction, bounds: plan.bounds, goal, halt }),
      );
      if (advanced === INTERRUPTED) continue;

      journal.find(...advanced.findings);
      route.names = { old: advanced.names.old || route.names.old, new: advanced.names.new || route.names.new };
      if (!advanced.replanned) return true;
      route.plan = advanced.replanned;
      route.done = 0;
      journal.find(describeResize(plan.bounds, route.plan.bounds, halt));
      journal.note(`New plan: ${describePlan(route.plan)}.`);
      return false;
    }
  }
}

function describeEnd({ names, plan }: Route, verified: string | undefined): string {
  return `${names.new} has ${count(plan.bounds.replicas, 'ready pod')}${verified ? `; ${verified}` : '.'}`;
}
