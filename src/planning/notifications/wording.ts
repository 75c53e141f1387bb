// What a notification says, in every format.
import { describeApprovers } from '../../model/approvals.js';
import { consoleLink } from '../../model/console-link.js';
import { type NamedRun, type Notification, releaseAtGate } from '../../model/notifications.js';
import type { Outcome } from '../../model/outcomes.js';
import { shellWord } from '../../model/shell-word.js';
import { asText } from '../../model/text.js';

export interface Wording {
  title: string;
  /** Each is one line of plain text. */
  lines: string[];
  commands: string[];
  link?: string;
}

const MOST_RETRIES = 3;

const ENDINGS: Readonly<Partial<Record<Outcome, string>>> = {
  succeeded: 'succeeded',
  unchanged: 'had nothing to change',
  'rolled-back': 'was rolled back',
  aborted: 'was aborted',
  refused: 'was refused',
  superseded: 'was superseded',
  'rollback-failed': 'failed, and could not be rolled back',
};

export function wordingOf(notification: Notification, consoleUrl?: string): Wording {
  const { story, stage, message, causes, at } = notification;
  const { workflowId, runId } = releaseAtGate(notification) ?? stage ?? story;
  const lines = [
    message,
    stageLine(notification),
    ...gateLines(notification, consoleUrl),
    ...causes.flatMap(({ code, message: cause, remedy }) => [`Cause (${code}): ${cause}`, remedy]),
    `Asked by: ${story.actor ?? 'someone who gave no name'}${inBrackets(story.reason)}`,
    ...changeLines(notification),
    // A chat shows only when the message came, which may be days later.
    `Time: ${at}`,
  ];
  return {
    title: asText(`${nameOf(story)} ${predicateOf(notification)}`),
    lines: lines.flatMap((line) => (line ? asText(line) : [])),
    commands: commandsFor(notification, runId).map(asText),
    link: consoleUrl && new URL(consoleLink(consoleUrl, workflowId, runId)).href,
  };
}

/** Cuts between whole characters, to at most `most` UTF-16 units. */
export function shortened(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

function inBrackets(text: string | null | undefined): string {
  return text ? ` (${text})` : '';
}

function nameOf({ type, target, namespace, cluster }: NamedRun): string {
  const place = namespace && type !== 'pipeline' ? ` in ${namespace}` : '';
  return `${target ?? type}${place} on cluster ${cluster}`;
}

function predicateOf({ event, gate, outcome }: Notification): string {
  if (outcome) return ENDINGS[outcome] ?? 'failed';
  if (event === 'gate-waiting') return `waits for approval at gate ${gate?.name ?? ''}`;
  if (event === 'approved') return `was approved at gate ${gate?.name ?? ''}`;
  return event === 'held' ? 'is held' : 'has started';
}

function stageLine(notification: Notification): string | undefined {
  const { stage, approval } = notification;
  const release = releaseAtGate(notification);
  if (!stage || !release) return stage && `Stage: ${nameOf(stage)}`;
  const rest = `One approval opens it for every workload of ${release.target ?? 'the release'} that waits there.`;
  return approval ? undefined : `First at the gate: ${nameOf(stage)}. ${rest}`;
}

function gateLines({ gate, approval }: Notification, consoleUrl: string | undefined): (string | null | undefined)[] {
  if (approval) {
    const { verified, actor, reason } = approval;
    const who = verified ? `${verified.name}, verified` : `${actor ?? 'someone who gave no name'}, not verified`;
    return [`Approved by: ${who}${inBrackets(reason)}`];
  }
  const { approvers, deadline } = gate ?? {};
  const where = consoleUrl ? 'the console' : "the console, whose address is not in the worker's consoleUrl";
  return [
    approvers && `Approvers: ${describeApprovers(approvers)}. They approve in ${where}.`,
    deadline && `Deadline: ${deadline}`,
  ];
}

function changeLines({ change, stageNames }: Notification): string[] {
  if (!change) return stageNames ? [`Stages: ${stageNames.join(', ')}`] : [];
  const { images, fields, more } = change;
  return [
    ...images.map(({ container, from, to }) => `Image of ${container}: ${from ? `${from} → ` : ''}${to}`),
    ...fields.map((field) => `Change: ${field}`),
    ...(more > 0 ? [`And ${more} more.`] : []),
  ];
}

/**
 * Commands name a run by its run id. The workload's next rollout takes the workflow id, and the command of an old message
 * would approve or abort that one. `waiting` is the run that a person has to answer.
 */
function commandsFor({ event, story: { runId }, gate, failedStages = [] }: Notification, waiting: string): string[] {
  const abort = `rollward abort ${runId}`;
  switch (event) {
    case 'started':
    case 'approved':
      return [`rollward status ${runId} --watch`];
    case 'gate-waiting':
      // No command opens a gate that has approvers.
      if (gate?.approvers) return [`rollward status ${waiting}`, abort];
      return [`rollward approve ${waiting} --step ${shellWord(gate?.name ?? '')}`, abort];
    case 'held': {
      const retry = (name: string): string => `rollward pipeline retry ${waiting} ${shellWord(name)}`;
      const retries = failedStages.slice(0, MOST_RETRIES).map(retry);
      return [...(retries.length > 0 ? retries : [`rollward resume ${waiting}`]), abort];
    }
    case 'succeeded':
      return [`rollward report ${runId}`];
    case 'rolled-back':
    case 'failed':
      return [`rollward status ${runId}`];
  }
}
