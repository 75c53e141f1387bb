import { describeApprovers, readApprovers } from '../model/approvals.js';
import { formatDuration } from '../model/duration.js';
import { type Finding, invalidInput, warning } from '../model/findings.js';
import type { Plan, Sizes, StageReport } from '../model/plan.js';
import type { Request } from '../model/request.js';
import { type Halt, type RolloutStep, STEP_KINDS } from '../model/steps.js';
import type { InputStep } from '../model/steps-schema.js';
import { count } from '../model/wording.js';
import type { WorkloadFacts } from './facts.js';
import { boundsUpTo, ceilingFor, sizeAt } from './scaling/halts.js';
import { planSteps } from './scaling/steps.js';

export interface StepPlan {
  stages: RolloutStep[];
  /** Each step, with the pods that there are when it is done. */
  report: StageReport[];
  /** Every scaling step, through the halts and to the end. */
  steps: Sizes[];
  /** The ceiling to begin with, where there is a halt. */
  ceiling?: number;
  findings: Finding[];
}

type Settings = Pick<Request, 'steps'>;

/** Works out the real numbers of `steps`, and throws if they cannot be followed. `route` adds a router's moves. */
export function planRolloutSteps(
  settings: Settings,
  { replacesPods }: Pick<WorkloadFacts, 'replacesPods'>,
  plan: Plan,
  route: (own: RolloutStep[]) => RolloutStep[] = (own) => own,
): StepPlan {
  const stages = route(readSteps(settings));
  const findings = replacesPods ? checkHalts(settings.steps ?? [], plan) : remarkOnIdleHalts(settings);
  const planned: StepPlan = { stages, report: [], steps: [], findings };
  let sizes = plan.start;
  let weight = stages.some((step) => step.kind === 'traffic' && step.weight !== undefined) ? 0 : undefined;
  for (const step of stages) {
    if (step.kind === 'pods') {
      const bounds = replacesPods ? boundsUpTo(plan.bounds, sizeAt(step.halt, plan.bounds, sizes.new)) : plan.bounds;
      planned.ceiling ??= ceilingFor(bounds, sizes.old);
      planned.steps.push(...planSteps(sizes, bounds).steps);
      sizes = { old: bounds.keepOld, new: bounds.replicas };
    }
    if (step.kind === 'traffic') weight = step.weight ?? weight;
    // A weight's pods are shown in the weight's own line.
    if (step.kind === 'pods' && 'weight' in step.halt && weight !== undefined) continue;
    planned.report.push({
      stage: describeStep(step),
      ...sizes,
      percent: shareOf(sizes),
      ...(weight !== undefined && { weight }),
    });
  }
  planned.steps.push(...planSteps(sizes, plan.bounds).steps);
  return planned;
}

function haltOf({ replicas, percent }: InputStep): Halt | undefined {
  return replicas ? { replicas } : percent ? { percent } : undefined;
}

const scaling = (step: InputStep): RolloutStep[] => [haltOf(step) ?? []].flat().map((halt) => ({ kind: 'pods', halt }));

/** The pods come first. A header needs no more of them than the weight so far. */
function routing({ header }: InputStep, weight: number): RolloutStep[] {
  return [
    { kind: 'pods', halt: { weight } },
    { kind: 'traffic', move: header ? 'header' : 'weight', weight, header },
  ];
}

/** What each field of a step asks for. A step of 0 pods or 0 seconds asks for nothing. */
const READERS: Readonly<Record<(typeof STEP_KINDS)[number], (step: InputStep, weight: number) => RolloutStep[]>> = {
  replicas: scaling,
  percent: scaling,
  weight: routing,
  header: routing,
  wait: ({ wait }) => (wait ? [{ kind: 'wait', milliseconds: wait, why: 'as a step' }] : []),
  check: ({ check }) => (check ? [{ kind: 'check', name: check.name }] : []),
  approval: ({ approval: name, deadline: deadlineMs, approvers }) =>
    name ? [{ kind: 'approval', name, deadlineMs, ...(approvers && { approvers: readApprovers(approvers) }) }] : [],
};

function readSteps({ steps = [] }: Settings): RolloutStep[] {
  let weight = 0;
  return steps.flatMap((step) => {
    weight = step.weight ?? weight;
    return STEP_KINDS.flatMap((kind) => (step[kind] === undefined ? [] : READERS[kind](step, weight)));
  });
}

function shareOf(sizes: Sizes): number {
  return Math.round((1000 * sizes.new) / Math.max(1, sizes.old + sizes.new)) / 10;
}

function checkHalts(steps: InputStep[], { bounds }: Plan): Finding[] {
  const findings: Finding[] = [];
  let before = 0;
  for (const [index, step] of steps.entries()) {
    const asked = step.replicas ?? step.percent;
    if (asked === undefined) continue;
    const subject = `steps[${index}]`;
    if (bounds.oldGoneFirst && bounds.minAvailable === 0)
      throw invalidInput(
        `${subject} cannot be followed: these settings replace every pod at once.`,
        'Use strategy rolling.',
      );
    if ((step.replicas ?? 0) > bounds.replicas)
      throw invalidInput(
        `${subject} asks for ${count(asked, 'pod')}, and the rollout ends with ${bounds.replicas}.`,
        'Lower it.',
      );
    const { replicas, keepOld } = sizeAt(haltOf(step) ?? { replicas: 0 }, bounds);
    if (replicas < before)
      throw invalidInput(
        `${subject} goes back from ${count(before, 'pod')} to ${replicas}.`,
        'Put the steps in rising order.',
      );
    before = replicas;
    const share = shareOf({ old: keepOld, new: replicas });
    if (step.percent === undefined || share === asked) continue;
    findings.push(
      warning(
        'ShareUnreachable',
        `${subject}: ${asked}% of ${count(replicas + keepOld, 'pod')} cannot be reached. It comes to ${replicas}, which is ${share}%.`,
        'Traffic follows the count of pods. Use replicas, or run more pods.',
      ),
    );
  }
  return findings;
}

function remarkOnIdleHalts({ steps = [] }: Settings): Finding[] {
  if (steps.some(({ weight, header }) => (weight ?? header) !== undefined))
    return [
      warning('SettingOverridden', 'No pod is replaced, so the first weight or header step brings up every pod.'),
    ];
  if (!steps.some(haltOf)) return [];
  return [
    warning('SettingOverridden', 'No pod is replaced, so the first replicas or percent step brings up every pod.'),
  ];
}

const MOVES = {
  pin: 'keep the Services on the old version',
  preview: 'switch the preview Service',
  active: 'switch the active Service',
} as const;

export function describeStep(step: RolloutStep): string {
  switch (step.kind) {
    case 'pods':
      if ('beside' in step.halt) return 'bring up the new version';
      if ('weight' in step.halt) return `pods for weight ${step.halt.weight}`;
      return 'replicas' in step.halt ? `replicas ${step.halt.replicas}` : `percent ${step.halt.percent}`;
    case 'wait':
      return `wait ${formatDuration(step.milliseconds)}`;
    case 'traffic':
      if (step.move === 'weight') return `weight ${step.weight ?? 0}`;
      return step.move === 'header' ? `header ${step.header?.name ?? ''}` : MOVES[step.move];
    case 'check':
      return `check ${step.name}`;
    case 'approval':
      return `approval ${step.name}${step.approvers ? ` by ${describeApprovers(step.approvers)}` : ''}`;
  }
}
