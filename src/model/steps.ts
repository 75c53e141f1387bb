import { type Approvers, checkApprovers } from './approvals.js';
import { invalidInput } from './findings.js';
import type { Input } from './input-schema.js';
import type { Check, InputStep } from './steps-schema.js';
import type { Header } from './traffic.js';

/** Where the pods stop for a while: a canary's size, those that can carry a weight, or the new version at full size beside the old. */
export type Halt = { replicas: number } | { percent: number } | { weight: number } | { beside: true };

/** What a rollout does before the rest rolls: the input's steps, and a router's moves. Stored under the key `stages`. */
export type RolloutStep =
  | { kind: 'pods'; halt: Halt }
  | { kind: 'wait'; milliseconds: number; why: string }
  | { kind: 'check'; name: string }
  | { kind: 'approval'; name: string; deadlineMs?: number; approvers?: Approvers }
  /** `target` names what is moved, as in "Service web". Release 0.1.0 did not store it. */
  | ({ kind: 'traffic'; target?: string } & TrafficOrder);

/** `pin` keeps all traffic on the old version. The others send the preview's, all or some of the users' to the new one. */
export type TrafficMove = 'pin' | 'preview' | 'active' | 'weight' | 'header';

export interface TrafficOrder {
  move: TrafficMove;
  weight?: number;
  header?: Header;
}

export interface Measurement {
  check: string;
  at: string;
  /** Only `compare` is ever `collecting`. */
  verdict: 'passed' | 'failed' | 'inconclusive' | 'collecting';
  /** The query's value, the HTTP status or the exit code. */
  value: number | null;
  /** One sentence: what was seen, against what. */
  message: string;
  /** Of a job that failed, as on a finding. */
  log?: string[];
  /** Of a `compare` check: what it has counted so far, and the odds that the new pods have the higher rate. */
  comparison?: Record<'old' | 'new', Counted> & { evidence: number; threshold: number };
}

export interface Counted {
  events: number;
  total: number;
}

export const STEP_KINDS = ['replicas', 'percent', 'weight', 'header', 'wait', 'check', 'approval'] as const;
const CHECK_KINDS = ['prometheus', 'compare', 'http', 'job'] as const;
const NOT_FOR_BLUE_GREEN = [
  'maxSurge',
  'maxUnavailable',
  'updatePercent',
  'minimumReplicas',
  'rollDelay',
  'leaveOld',
  'traffic',
] as const;

export function checksOf({ steps = [], checks = [] }: Pick<Input, 'steps' | 'checks'>): Check[] {
  return [...steps.flatMap(({ check }) => check ?? []), ...checks];
}

/** The faults that show in the input alone. */
export function checkSteps(input: Input): void {
  const { steps = [] } = input;
  for (const [index, step] of steps.entries()) {
    exactlyOne(`steps[${index}]`, step, STEP_KINDS);
    const earlier = steps.slice(0, index);
    const { prometheus, compare, http } = step.check ?? {};
    const asksAboutPods = /\{\{\s*pods/.test(prometheus?.query ?? compare?.total ?? http?.url ?? '');
    if (asksAboutPods && !input.blueGreen && !earlier.some(bringsPods))
      throw invalidInput(
        `steps[${index}] asks about the new pods before there are any.`,
        `Put a ${input.traffic ? 'weight or header' : 'replicas or percent'} step first.`,
      );
    if (compare && earlier.some(({ percent, weight }) => (percent ?? weight) === 100))
      throw invalidInput(
        `steps[${index}] compares with the old pods when none is left.`,
        'Put it before the step to 100.',
      );
    if (step.deadline !== undefined && step.approval === undefined)
      throw invalidInput(`steps[${index}]: only an approval has a deadline.`, 'Leave it out.');
    if (step.approvers && step.approval === undefined)
      throw invalidInput(`steps[${index}]: only an approval has approvers.`, 'Put them beside an approval.');
    if (step.approvers) checkApprovers(`steps[${index}].approvers`, step.approvers);
    for (const unit of ['replicas', 'percent', 'weight'] as const) {
      const most = Math.max(...earlier.map((other) => other[unit] ?? 0));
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
  checkTraffic(input);
}

function bringsPods({ replicas = 0, percent = 0, weight, header }: InputStep): boolean {
  return replicas + percent > 0 || (weight ?? header) !== undefined;
}

/** The objects that carry a rollout's traffic, as `Kind/name`. */
export function carriersOf({ blueGreen, traffic }: Pick<Input, 'blueGreen' | 'traffic'>): string[] {
  const named = {
    Service: [blueGreen?.activeService, blueGreen?.previewService, traffic?.service],
    HTTPRoute: [traffic?.httpRoute],
    GRPCRoute: [traffic?.grpcRoute],
  };
  return Object.entries(named).flatMap(([kind, names]) => names.flatMap((name) => (name ? `${kind}/${name}` : [])));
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
  if (check.compare && check.failureLimit)
    throw invalidInput(
      `${subject}: compare weighs all its measurements together, so it has no failureLimit.`,
      'Set its alpha.',
    );
  const unaimed = (['events', 'total'] as const).find(
    (query) => !/\{\{\s*pods/.test(check.compare?.[query] ?? '{{pods'),
  );
  if (unaimed)
    throw invalidInput(
      `${subject} could never fail: compare.${unaimed} is the same for both versions.`,
      'Select the pods with {{pods}}.',
    );
  if ((check.failureLimit ?? 0) >= (check.count ?? Infinity))
    throw invalidInput(`${subject} could never fail: failureLimit is not below count.`, 'Lower it, or raise count.');
}

function checkTraffic({ traffic, steps = [], maxUnavailable = 0, leaveOld }: Input): void {
  const [routed, counted] = [
    steps.findIndex(({ weight, header }) => (weight ?? header) !== undefined),
    steps.findIndex(({ replicas, percent }) => (replicas ?? percent) !== undefined),
  ];
  if (!traffic) {
    if (routed < 0) return;
    throw invalidInput(
      `steps[${routed}] needs a route.`,
      'Give traffic with an httpRoute or a grpcRoute, or use percent.',
    );
  }
  exactlyOne('traffic', traffic, ['httpRoute', 'grpcRoute']);
  if (counted >= 0)
    throw invalidInput(`steps[${counted}] counts pods, and with traffic the pods follow the weight.`, 'Use weight.');
  if (leaveOld)
    throw invalidInput(
      'leaveOld has no meaning with traffic, which ends with every request on the new version.',
      'Leave it out.',
    );
  if (Number.parseInt(String(maxUnavailable), 10) > 0)
    throw invalidInput(
      'maxUnavailable has no meaning with traffic, which stops a pod only when others can carry its share.',
      'Leave it out.',
    );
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
