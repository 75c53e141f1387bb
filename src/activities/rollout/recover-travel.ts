import { Superseded } from '../../lock/interruptions.js';
import type { Ending, LockRecord } from '../../lock/lease.js';
import { type Finding, Problem } from '../../model/findings.js';
import type { Direction } from '../../model/plan.js';
import type { Result } from '../../model/result.js';
import type { Halt } from '../../model/steps.js';
import { count } from '../../model/wording.js';
import type { Goal } from '../../planning/scaling/verdict.js';
import { advance } from './advance.js';
import type { Context, FencingToken } from './context.js';
import { type Course, planLeg, setCourse } from './course.js';
import { type Restoration, restoreConfigFor } from '../pipeline/workload-snapshot.js';
import { moveTraffic } from '../../traffic/service-selector/index.js';

export type Conclusion = Pick<Result, 'outcome' | 'message' | 'findings'>;

export type Runner = <Task extends FencingToken, Outcome>(
  operation: (context: Context, task: Task) => Promise<Outcome>,
  task: Omit<Task, keyof FencingToken>,
) => Promise<Outcome>;

export function closedEarlier(ending: Ending): Conclusion & { ending: Ending } {
  const [outcome, what] = (
    {
      finish: ['succeeded', 'had already reached the new version'],
      revert: ['rolled-back', 'had already gone back to the earlier version'],
      leave: ['failed', 'had already given up'],
    } as const
  )[ending];
  return { ending, outcome, message: `The rollout ${what}, and only had to be tidied up.`, findings: [] };
}

/** The moves of a workflow's journey, with no Temporal to sequence them. */
export async function travel(
  run: Runner,
  direction: Direction,
  { canRollBack, resolution, restoration, timing }: LockRecord,
): Promise<Conclusion & { ending: Ending }> {
  if (direction === 'back' && !canRollBack) {
    return { ending: 'leave', outcome: 'failed', message: 'There is no earlier version to go back to.', findings: [] };
  }
  const findings: Finding[] = [];
  try {
    if (direction === 'back' && restoration)
      findings.push(
        ...(await run<FencingToken & Restoration, { findings: Finding[] }>(restoreConfigFor, restoration)).findings,
      );
    let course = await run(setCourse, { direction });
    if (direction === 'forward' && resolution.pins && course.plan.start.old > 0) {
      const halt = { beside: true } as const;
      do await follow(run, direction, await run(planLeg, { halt }), findings, { halt });
      while (
        !(await run(moveTraffic, { move: 'preview' })).moved ||
        !(await run(moveTraffic, { move: 'active' })).moved
      );
      course = await run(planLeg, {});
    }
    course = await follow(run, direction, course, findings);
    if (direction === 'forward' && timing.verifyForMs) {
      const rest = { ...course, plan: { ...course.plan, steps: [] } };
      course = await follow(run, direction, rest, findings, { verifyForMs: timing.verifyForMs });
    }
    const { plan, names } = course;
    const message = `${names.new} has ${count(plan.bounds.replicas, 'ready pod')}.`;
    return direction === 'forward'
      ? { ending: 'finish', outcome: 'succeeded', message, findings }
      : {
          ending: 'revert',
          outcome: 'rolled-back',
          message: `The earlier version is serving again: ${message}`,
          findings,
        };
  } catch (thrown) {
    if (thrown instanceof Superseded)
      return {
        ending: 'leave',
        outcome: 'superseded',
        message: "Someone else's change stands.",
        findings: [thrown.finding],
      };
    if (!(thrown instanceof Problem)) throw thrown;
    // Going forward, the lock is kept: it is what makes --revert possible.
    if (direction === 'forward') throw thrown;
    return {
      ending: 'leave',
      outcome: 'rollback-failed',
      message: 'The earlier version could NOT be restored.',
      findings: thrown.findings,
    };
  }
}

async function follow(
  run: Runner,
  direction: Direction,
  { plan, names }: Course,
  findings: Finding[],
  { halt, verifyForMs }: { halt?: Halt; verifyForMs?: number } = {},
): Promise<Course> {
  for (let done = 0; done <= plan.steps.length; done++) {
    const step = plan.steps[done];
    const goal: Goal = step ? { until: 'scaled', step } : { until: 'whole', verifyForMs };
    const advanced = await run(advance, { direction, bounds: plan.bounds, goal, halt });
    findings.push(...advanced.findings);
    names = advanced.names;
    if (advanced.replanned) [plan, done] = [advanced.replanned, -1];
  }
  return { plan, names };
}
