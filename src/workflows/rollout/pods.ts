import type { Ownership, TimedRequest } from '../../activities/index.js';
import { formatDuration } from '../../model/duration.js';
import type { Plan, Sizes } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import { formatTarget } from '../../model/target.js';
import { count } from '../../model/wording.js';
import type { Names } from '../../planning/scaling/observation.js';
import type { Goal } from '../../planning/scaling/verdict.js';
import { INTERRUPTED } from '../shared/interrupt.js';
import type { Stop } from '../shared/stops.js';
import type { Checks, Extensions, FencedCall, Hooks, Output, Pauses, Pods } from './parts.js';
import type { Position, PodPlan } from './position.js';
import { describePlan, describeResize, describeStep } from './summaries.js';

interface Needs {
  journal: Output;
  call: FencedCall;
  waits: Pauses;
  hooks: Hooks;
  checks: Checks;
  extensions: Extensions;
  /** What the `begin` activity needs. Absent where the new version has been brought in for certain. */
  begin?: { request: TimedRequest; cause: string; plan: Plan };
}

type Terms = Pick<Ownership, 'rollDelayMs' | 'verifyForMs'>;

/** Scales the pods along a plan, one activity for each scaling step. It owns the route. */
export class PodScaler implements Pods {
  readonly #needs: Needs;
  readonly #terms: Terms;
  #route: PodPlan | undefined;
  #hasStepped: boolean;
  #untouched: boolean;

  constructor(needs: Needs, position: Pick<Position, 'route' | 'hasStepped' | 'untouched'> & { ownership: Terms }) {
    this.#needs = needs;
    this.#terms = position.ownership;
    this.#route = position.route;
    this.#hasStepped = position.hasStepped;
    this.#untouched = position.untouched ?? false;
  }

  save(): Pick<Position, 'route' | 'hasStepped' | 'untouched'> {
    return { route: this.#route, hasStepped: this.#hasStepped, untouched: this.#untouched };
  }

  /** Absent until the new version has been brought in. */
  get route(): Readonly<PodPlan> | undefined {
    return this.#route;
  }

  get areUntouched(): boolean {
    return this.#untouched;
  }

  async bringInNewVersion(): Promise<void> {
    const { journal, call, waits, extensions, begin } = this.#needs;
    if (this.#route || !begin) return;
    await waits.checkpoint();
    await extensions.prepare();
    await waits.checkpoint();
    journal.doing('pods', 'Bringing in the new version.');
    this.#untouched = false;
    const { plan, ...task } = begin;
    const { names } = await call(
      'begin',
      `begin: bring in the new version of ${formatTarget(task.request.target)}`,
      task,
    );
    this.#route = { direction: 'forward', plan, names, done: 0 };
  }

  /** Scales to a canary's size, or with no `halt` to the end, and returns when every new pod is ready. */
  async scaleTo(halt: Halt | undefined): Promise<void> {
    const route = this.#begun();
    if (JSON.stringify(route.halt) !== JSON.stringify(halt)) {
      const summary = halt ? 'plan the way to the next halt' : 'plan the rest of the way';
      const { plan, names } = await this.#needs.call('planLeg', summary, { halt });
      Object.assign(route, { plan, halt, done: 0, names: latest(route.names, names) });
    }
    route.arrived = false;
    await this.confirm();
    route.arrived = true;
  }

  rollRest(): Promise<void> {
    return this.scaleTo(undefined);
  }

  /** Brings in the pods that a canary lacks after a resize. */
  readonly returnToHalt = (): Promise<void> => this.scaleTo(this.#route?.halt);

  readonly confirm = async (): Promise<void> => {
    const route = this.#begun();
    for (;;) {
      const { start, steps, bounds } = route.plan;
      const [from = start, step] = [steps[route.done - 1], steps[route.done]];
      if (route.direction === 'forward' && !(await this.#beforeStep(from, step))) continue;
      if (!step) {
        const summary = `confirm ${count(bounds.replicas, 'ready pod')} of ${route.names.new || 'the new version'}`;
        if (await this.#advance({ until: 'whole' }, summary)) return;
        continue;
      }
      const { old } = route.names;
      if (await this.#advance({ until: 'scaled', step }, `scale ${describeStep(from, step, route.names)}`)) {
        this.#needs.journal.record('step', `Scaled ${describeStep(from, step, { ...route.names, old })}.`);
        route.done++;
        this.#hasStepped = true;
      }
    }
  };

  /** The pods' own ages are the clock, so a rollout that took longer than `verifyFor` does not wait. */
  async verify(): Promise<void> {
    const { verifyForMs } = this.#terms;
    if (!verifyForMs) return;
    await this.#needs.extensions.onVerifying();
    const summary = `see the oldest pod of ${this.#begun().names.new} run for ${formatDuration(verifyForMs)}`;
    while (!(await this.#advance({ until: 'whole', verifyForMs }, summary))) await this.confirm();
  }

  async rollBack({ findings }: Stop): Promise<void> {
    const { journal, call } = this.#needs;
    const { plan, names } = await call('setCourse', 'roll back: return to the earlier version', {
      direction: 'back',
      notice: findings[0] && { reason: 'RollingBack', message: findings[0].message, isWarning: true },
    });
    this.#route = { direction: 'back', plan, names, done: 0 };
    journal.record('rollback', `Rolling back: ${describePlan(plan)}.`);
    await this.confirm();
  }

  describe(verified: string | undefined): string {
    const { names, plan } = this.#begun();
    return `${names.new} has ${count(plan.bounds.replicas, 'ready pod')}${verified ? `; ${verified}` : '.'}`;
  }

  #begun(): PodPlan {
    if (!this.#route) throw new Error('The pods cannot move before the new version has been brought in.');
    return this.#route;
  }

  /** The mid hook, the first measurements and `rollDelay` fall between two steps. Returns false if the plan has changed. */
  async #beforeStep(from: Sizes, step: Sizes | undefined): Promise<boolean> {
    const { hooks, checks, waits } = this.#needs;
    const route = this.#begun();
    if (hooks.isPending('mid') && (!step || step.new > from.new)) {
      if (!(await this.#advance({ until: 'drained' }, 'see the old pods gone'))) return false;
      await hooks.run('mid');
    }
    if (!step || from.new === 0) return true;
    if (!checks.areConclusive()) {
      if (!(await this.#advance({ until: 'ready', pods: 1 }, `see a ready pod of ${route.names.new}`))) return false;
      await checks.awaitConclusive();
    }
    const { rollDelayMs } = this.#terms;
    if (rollDelayMs > 0 && this.#hasStepped && step.old < from.old) {
      const summary = `see ${count(from.new, 'ready pod')} of ${route.names.new}`;
      if (!(await this.#advance({ until: 'ready', pods: from.new }, summary))) return false;
      await waits.delay(rollDelayMs, 'between steps');
    }
    return true;
  }

  /** Returns false if someone resized the workload on the way. The route then has a new plan. */
  async #advance(goal: Goal, summary: string): Promise<boolean> {
    const { journal, call, waits, checks } = this.#needs;
    const route = this.#begun();
    const { direction, plan, halt } = route;
    // Nobody can pause or abort a rollback.
    const isForward = direction === 'forward';
    const advance = () => call('advance', summary, { direction, bounds: plan.bounds, goal, halt });
    for (;;) {
      if (isForward) await waits.checkpoint();
      if (isForward && goal.until === 'scaled' && checks.doubt()) {
        await checks.awaitConclusive();
        continue;
      }
      journal.doing('pods', `${isForward ? 'Waiting' : 'Rolling back, and waiting'} to ${summary}.`);
      const advanced = await (isForward ? waits.interruptibly(advance) : advance());
      if (advanced === INTERRUPTED) continue;

      journal.find(...advanced.findings);
      route.names = latest(route.names, advanced.names);
      if (!advanced.replanned) return true;
      Object.assign(route, { plan: advanced.replanned, done: 0 });
      journal.find(describeResize(plan.bounds, route.plan.bounds, halt));
      journal.record('planned', `New plan: ${describePlan(route.plan)}.`);
      return false;
    }
  }
}

/** A side that has no controller just now keeps the name that it had. */
function latest(known: Names, seen: Names): Names {
  return { old: seen.old || known.old, new: seen.new || known.new };
}
