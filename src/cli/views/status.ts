import { shellWord } from '../../client/shared/wording.js';
import { type Decision, describeApprovers, type WaitingGate, whereToApprove } from '../../model/approvals.js';
import type { Finding } from '../../model/findings.js';
import { omit } from '../../model/json.js';
import type { StageStatus } from '../../model/pipeline.js';
import { EXIT, type Status } from '../../model/result.js';
import type { Output } from './output.js';
import { stageTree } from './stages.js';

const MOST_STAGES_SHOWN = 40;
const MOST_COMMANDS = 10;
const MOST_WEIGHTS = 8;

const refTo = (id: string | null | undefined, flags: string[]): string => [shellWord(id ?? ''), ...flags].join(' ');

/** How a gate of the run `ref` is opened. */
function toOpen(gate: Omit<WaitingGate, 'deadline'>, ref: string): string {
  const { name, approvers, approvedBy = [] } = gate;
  if (!approvers) return `Go on with: rollward approve ${ref} --step ${name}`;
  const soFar = approvedBy.length > 0 ? `, and has ${approvedBy.map((person) => person.name).join(', ')}` : '';
  return `Gate ${name} needs ${describeApprovers(approvers)}${soFar}. ${whereToApprove(gate)}`;
}

/** What a person can do for each stage of a pipeline that waits for one. */
export function stageCommands({ id, stages = [], waitingGates = [] }: Status, flags: string[] = []): string[] {
  const ref = refTo(id, flags);
  const guarded = stages.length > 0 ? waitingGates.filter(({ approvers }) => approvers) : [];
  const others = stages.filter(({ gate }) => !guarded.some(({ name }) => name === gate));
  const lines = [
    ...new Set([
      ...guarded.map((gate) => toOpen(gate, ref)),
      ...others.flatMap((stage) => commandsFor(stage, ref, flags)),
    ]),
  ];
  if (lines.length <= MOST_COMMANDS) return lines;
  return [...lines.slice(0, MOST_COMMANDS), 'More stages wait for a person. See them all with -o json.'];
}

function commandsFor(stage: StageStatus, pipeline: string, flags: string[]): string[] {
  const { name, outcome, waitingFor, gate, child } = stage;
  const childId = refTo(stage.undoId ?? stage.id, flags);
  if (child?.held) return [`Go on with: rollward resume ${childId}`];
  if (child?.gate) return [toOpen({ ...child, name: child.gate }, childId)];
  if (gate && waitingFor === 'approval') return [toOpen({ name: gate }, pipeline)];
  if (outcome === null || waitingFor !== 'resume') return [];
  return [
    `Try again with: rollward pipeline retry ${pipeline} ${name}`,
    `Go on without it: rollward pipeline skip ${pipeline} ${name}`,
  ];
}

/** The commands that a person may want to run next. */
export function nextCommands(status: Status, flags: string[] = []): string[] {
  const { id, outcome, waitingFor, gate, waitingGates } = status;
  const ref = refTo(id, flags);
  if (outcome) return [];
  const forStages = stageCommands(status, flags);
  if (forStages.length > 0) return [...forStages, `Go back with: rollward abort ${ref}`];
  if (waitingFor === 'resume') return [`Go on with: rollward resume ${ref}`, `Go back with: rollward abort ${ref}`];
  if (gate)
    return [...(waitingGates ?? [gate]).map((each) => toOpen(each, ref)), `Go back with: rollward abort ${ref}`];
  return [`Follow it with: rollward status ${ref} --watch`];
}

/** "Weight 25% since 12:00:41 UTC, after 0% (12:00:02), 5% (12:00:23)" */
function weightLine({ trafficWeights = [] }: Status): string[] {
  const [now, ...earlier] = trafficWeights
    .slice(-MOST_WEIGHTS)
    .map(({ at, weight }) => ({
      time: at.slice(11, 19),
      share: weight === null ? 'none, as the route is restored,' : `${weight}%`,
    }))
    .reverse();
  if (!now) return [];
  const before = earlier.reverse().map(({ time, share }) => `${share} (${time})`);
  return [`Weight ${now.share} since ${now.time} UTC${before.length > 0 ? `, after ${before.join(', ')}` : ''}`];
}

export function printStatus(output: Output, status: Status): void {
  output.findings(status.findings);
  const state = status.outcome ?? (status.held ? 'held' : status.waitingFor === 'resume' ? 'paused' : 'running');
  output.print(omit(status, 'journal', 'decisions'), [
    ...stageTree(status.stages ?? [], MOST_STAGES_SHOWN),
    ...weightLine(status),
    `${state}: ${status.message}`,
    ...nextCommands(status, output.serverFlags),
  ]);
}

/** Prints the workflow's answer to an approval, a retry or a skip, and gives the exit code. */
export function printDecision(
  output: Output,
  what: string,
  { decision, status }: { decision?: Decision; status: Status },
  refusal: (message: string) => Finding,
): number {
  if (!decision) {
    output.say(`The ${what} was sent, but no worker has answered it yet. See what became of it with rollward status.`);
    printStatus(output, status);
    return EXIT.stillRunning;
  }
  if (decision.accepted) output.say(decision.message);
  const refused = decision.accepted ? [] : [refusal(decision.message)];
  printStatus(output, { ...status, findings: [...refused, ...status.findings] });
  return decision.accepted ? EXIT.ok : EXIT.badInput;
}
