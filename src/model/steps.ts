import { invalidInput } from './findings.js';
import type { Input } from './input-schema.js';
import type { Check } from './steps-schema.js';

/** Where the pods stop for a while: a canary's size, or the new version at full size beside the old. */
export type Halt = { replicas: number } | { percent: number } | { beside: true };

/** What a rollout does before the rest rolls: the input's steps, and a router's moves. Stored under the key `stages`. */
export type RolloutStep =
  | { kind: 'pods'; halt: Halt }
  | { kind: 'wait'; milliseconds: number; why: string }
  | { kind: 'check'; name: string }
  | { kind: 'approval'; name: string; deadlineMs?: number }
  /** `target` names what is moved, as in "Service web". Release 0.1.0 did not store it. */
  | { kind: 'traffic'; move: TrafficMove; target?: string };

/** `pin` keeps all traffic on the old version. The others send the preview's or the users' traffic to the new one. */
export type TrafficMove = 'pin' | 'preview' | 'active';

/** What each router keeps in the lock. */
export interface Routing {
  pins?: Pins;
}

/** A stored format: how blue-green's Services tell the versions apart. Their own selectors lack `label`. */
export interface Pins {
  active: string;
  preview?: string;
  label: string;
  old: string;
}

export interface Measurement {
  check: string;
  at: string;
  verdict: 'passed' | 'failed' | 'inconclusive';
  /** The query's value, the HTTP status or the exit code. */
  value: number | null;
  /** One sentence: what was seen, against what. */
  message: string;
  /** Of a job that failed, as on a finding. */
  log?: string[];
}

export const STEP_KINDS = ['replicas', 'percent', 'wait', 'check', 'approval'] as const;
const CHECK_KINDS = ['prometheus', 'http', 'job'] as const;
const NOT_FOR_BLUE_GREEN = [
  'maxSurge',
  'maxUnavailable',
  'updatePercent',
  'minimumReplicas',
  'rollDelay',
  'leaveOld',
] as const;

export function checksOf({ steps = [], checks = [] }: Pick<Input, 'steps' | 'checks'>): Check[] {
  return [...steps.flatMap(({ check }) => check ?? []), ...checks];
}

/** The faults that show in the input alone. */
export function checkSteps(input: Input): void {
  const { steps = [] } = input;
  for (const [index, step] of steps.entries()) {
    exactlyOne(`steps[${index}]`, step, STEP_KINDS);
    const hasPods =
      input.blueGreen ?? steps.slice(0, index).some(({ replicas = 0, percent = 0 }) => replicas + percent > 0);
    if (!hasPods && /\{\{\s*pods/.test(step.check?.prometheus?.query ?? step.check?.http?.url ?? ''))
      throw invalidInput(
        `steps[${index}] asks about the new pods before there are any.`,
        'Put a replicas or percent step first.',
      );
    if (step.deadline !== undefined && step.approval === undefined)
      throw invalidInput(`steps[${index}]: only an approval has a deadline.`, 'Leave it out.');
    for (const unit of ['replicas', 'percent'] as const) {
      const most = Math.max(...steps.slice(0, index).map((earlier) => earlier[unit] ?? 0));
      if ((step[unit] ?? most) < most)
        throw invalidInput(
          `steps[${index}]: ${unit} goes back from ${most} to ${step[unit] ?? 0}.`,
          'Put the steps in rising order.',
        );
    }
  }
  const gates = steps.flatMap(({ approval }) => approval ?? []);
  noRepeats('gate', gates);
  const checks = checksOf(input);
  const checkNames = checks.map(({ name }) => name);
  noRepeats('check', checkNames);
  checks.forEach(checkCheck);
  checkBlueGreen(input);
}

function exactlyOne<Part>(subject: string, object: Part, fields: readonly (keyof Part & string)[]): void {
  const given = fields.filter((field) => object[field] !== undefined);
  if (given.length === 1) return;
  throw invalidInput(
    `${subject} has ${given.join(' and ') || 'nothing to do'}.`,
    `Give exactly one of ${fields.join(', ')}.`,
  );
}

function noRepeats(what: string, names: string[]): void {
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined)
    throw invalidInput(`The ${what} name ${repeated} is used twice.`, `Give each ${what} its own.`);
}

function checkCheck(check: Check): void {
  const subject = `Check ${check.name}`;
  exactlyOne(subject, check, CHECK_KINDS);
  const { min = -Infinity, max = Infinity } = check.prometheus ?? { min: 0 };
  if (min === -Infinity && max === Infinity)
    throw invalidInput(`${subject} could never fail.`, 'Give prometheus a min or a max.');
  if (min > max) throw invalidInput(`${subject} could never pass: min is above max.`, 'Swap them.');
  if ((check.failureLimit ?? 0) >= (check.count ?? Infinity))
    throw invalidInput(`${subject} could never fail: failureLimit is not below count.`, 'Lower it, or raise count.');
}

function checkBlueGreen(input: Input): void {
  const { blueGreen, strategy = 'blue-green', steps = [] } = input;
  if (!blueGreen) {
    if (input.strategy !== 'blue-green') return;
    throw invalidInput('strategy blue-green needs blueGreen.', 'Give blueGreen with an activeService, in --spec.');
  }
  if (strategy !== 'blue-green')
    throw invalidInput(`blueGreen has no meaning with strategy ${strategy}.`, 'Leave one out.');
  const paced = steps.findIndex(({ replicas, percent }) => (replicas ?? percent) !== undefined);
  const idle = paced >= 0 ? `steps[${paced}]` : NOT_FOR_BLUE_GREEN.find((field) => input[field] !== undefined);
  if (idle)
    throw invalidInput(
      `${idle} has no meaning with blue-green, which brings up every new pod at once.`,
      `Leave ${idle} out.`,
    );
  if (blueGreen.previewService === blueGreen.activeService)
    throw invalidInput('blueGreen: previewService is the activeService.', 'Give another, or leave it out.');
}
