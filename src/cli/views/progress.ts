import { setTimeout as sleep } from 'node:timers/promises';
import { follow, type Update } from '../../client/follow.js';
import type { RunReader } from '../../client/shared/run-reader.js';
import { formatDuration } from '../../model/duration.js';
import { omit } from '../../model/json.js';
import { EXIT, type Status } from '../../model/result.js';
import { hasStages, PLAN_ID_PREFIX } from '../../model/workflow-contract.js';
import type { Output } from './output.js';
import { printResult } from './result.js';
import { stagePrinter } from './stage-watch.js';
import { nextCommands, printStatus } from './status.js';

export interface Following {
  timeoutMs?: number;
  /** Resolves with an exit code when the user detaches. */
  interrupted: Promise<number>;
  /** An abort has been sent, so a hold is about to end. */
  throughHold?: boolean;
}

/** Shows a run's progress until it ends or needs a person, and gives the exit code. */
export async function showProgress(reader: RunReader, output: Output, following: Following): Promise<number> {
  const { timeoutMs, interrupted, throughHold } = following;
  await output.enableLiveLine();
  const show = updatePrinter(output);
  let latest = justStarted(output, reader);
  let stopped = false;

  async function toTheEnd(): Promise<number> {
    for await (const update of follow(reader)) {
      if (stopped) break;
      if (update === 'outage') {
        output.waiting('Waiting for Temporal, which does not answer.');
        continue;
      }
      latest = update.status;
      show(update);
      // An abort ends a hold, but the rollback that follows may be held by a bug.
      if (latest.held && !(throughHold && latest.steerable)) return EXIT.needsPerson;
    }
    return EXIT.stillRunning;
  }
  const timeout = timeoutMs === undefined ? [] : [sleep(Math.min(timeoutMs, 2 ** 31 - 1), EXIT.stillRunning)];
  const code = await Promise.race([toTheEnd(), interrupted, ...timeout]);
  stopped = true;

  if (latest.outcome)
    return printResult(output, omit(latest, 'waitingFor', 'held', 'steerable', 'attachedTo', 'journal'));
  if (output.parting) output.say(...output.parting);
  else if (code !== EXIT.needsPerson)
    output.say(`No longer following. The ${hasStages(latest.type) ? latest.type : 'rollout'} goes on.`);
  printStatus(output, latest);
  return code;
}

/** What is printed if the user detaches before the first update. */
function justStarted({ subject }: Output, { ref }: RunReader): Status {
  const unknown = { cluster: null, namespace: null, target: null, waitingFor: null, attachedTo: null, outcome: null };
  const state = { message: 'Started.', held: false, steerable: true, findings: [], journal: [] };
  return { schemaVersion: 1, type: 'rollout', ...unknown, ...subject, id: ref.workflowId, runId: ref.runId, ...state };
}

function updatePrinter(output: Output): (update: Update) => void {
  const showStages = stagePrinter(output);
  const since = Date.now();
  let advised: string[] = [];
  return ({ status, workingId, entries }) => {
    output.findings(status.findings.filter(({ severity }) => severity !== 'error'));
    output.say(...entries.map(({ message }) => message));
    output.findings(status.findings);

    // How to open a gate is said once, when the gate begins to wait.
    const atGate = status.gate ?? status.stages?.some(({ child }) => child?.gate);
    const advice = atGate && !status.held ? nextCommands({ ...status, id: workingId }, output.serverFlags) : [];
    output.say(...advice.filter((line) => !advised.includes(line)));
    advised = advice;

    if (status.outcome) return;
    const elapsed = `[${formatDuration(Math.floor((Date.now() - since) / 1000) * 1000)}] `;
    if (status.stages?.length && !status.id?.startsWith(PLAN_ID_PREFIX))
      showStages(status.stages, elapsed + status.message);
    else output.waiting(status.message, elapsed);
  };
}
