import { formatDuration } from '../model/duration.js';
import { type Finding, invalidInput, warning } from '../model/findings.js';
import type { Plan, Sizes, StageReport } from '../model/plan.js';
import type { Request } from '../model/request.js';
import type { Halt, Stage } from '../model/steps.js';
import type { InputStep } from '../model/steps-schema.js';
import { count } from '../model/wording.js';
import type { WorkloadFacts } from './preflight/request.js';
import { boundsUpTo, ceilingFor, sizeAt } from './scaling/halts.js';
import { planSteps } from './scaling/steps.js';

/** Time for clients to leave the old pods after the switch. */
const DEFAULT_KEEP_OLD_MS = 30_000;

export interface Staging {
  stages: Stage[];
  /** Each stage, with the pods that there are when it is done. */
  report: StageReport[];
  /** Every scaling step, through the halts and to the end. */
  steps: Sizes[];
  /** The ceiling to begin with, where there is a halt. */
  ceiling?: number;
  findings: Finding[];
}

type Settings = Pick<Request, 'steps' | 'blueGreen'>;

/** Turns `steps` and `blueGreen` into stages, and works out their real numbers. Throws if they cannot be followed. */
export function planStages(
  settings: Settings,
  { replacesPods }: Pick<WorkloadFacts, 'replacesPods'>,
  plan: Plan,
): Staging {
  const stages = stagesOf(settings, replacesPods);
  const findings = replacesPods ? checkHalts(settings.steps ?? [], plan) : remarkOnIdleHalts(settings);
  const staging: Staging = { stages, report: [], steps: [], findings };
  let sizes = plan.start;
  for (const stage of stages) {
    if (stage.kind === 'pods') {
      const bounds = replacesPods ? boundsUpTo(plan.bounds, sizeAt(stage.halt, plan.bounds, sizes.new)) : plan.bounds;
      staging.ceiling ??= ceilingFor(bounds, sizes.old);
      staging.steps.push(...planSteps(sizes, bounds).steps);
      sizes = { old: bounds.keepOld, new: bounds.replicas };
    }
    staging.report.push({ stage: describeStage(stage), ...sizes, percent: shareOf(sizes) });
  }
  staging.steps.push(...planSteps(sizes, plan.bounds).steps);
  return staging;
}

function haltOf({ replicas, percent }: InputStep): Halt | undefined {
  return replicas ? { replicas } : percent ? { percent } : undefined;
}

function stagesOf({ steps = [], blueGreen }: Settings, replacesPods: boolean): Stage[] {
  const own = steps.flatMap((step): Stage[] => {
    const halt = haltOf(step);
    if (halt) return [{ kind: 'pods', halt }];
    if (step.check) return [{ kind: 'check', name: step.check.name }];
    if (step.approval) return [{ kind: 'approval', name: step.approval, deadlineMs: step.deadline }];
    return step.wait ? [{ kind: 'wait', milliseconds: step.wait, why: 'as a step' }] : [];
  });
  if (!blueGreen) return own;
  const beside: Stage = { kind: 'pods', halt: { beside: true } };
  if (!replacesPods) return [beside, ...own];
  const { previewService, keepOld = DEFAULT_KEEP_OLD_MS } = blueGreen;
  return [
    { kind: 'traffic', move: 'pin' },
    beside,
    ...(previewService ? [{ kind: 'traffic', move: 'preview' } as const] : []),
    ...own,
    { kind: 'traffic', move: 'active' },
    ...(keepOld > 0 ? [{ kind: 'wait', milliseconds: keepOld, why: 'with the old version standing by' } as const] : []),
  ];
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
  if (!steps.some(haltOf)) return [];
  return [
    warning('SettingOverridden', 'No pod is replaced, so the first replicas or percent step brings up every pod.'),
  ];
}

const MOVES = {
  pin: 'keep the Services on the old version',
  preview: 'switch the preview Service',
  active: 'switch the active Service',
};

function describeStage(stage: Stage): string {
  switch (stage.kind) {
    case 'pods':
      if ('beside' in stage.halt) return 'bring up the new version';
      return 'replicas' in stage.halt ? `replicas ${stage.halt.replicas}` : `percent ${stage.halt.percent}`;
    case 'wait':
      return `wait ${formatDuration(stage.milliseconds)}`;
    case 'traffic':
      return MOVES[stage.move];
    case 'check':
    case 'approval':
      return `${stage.kind} ${stage.name}`;
  }
}
