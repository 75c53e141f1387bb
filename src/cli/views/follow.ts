import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { formatDuration } from '../../model/duration.js';
import { Problem } from '../../model/findings.js';
import { omit } from '../../model/json.js';
import { EXIT, type Status } from '../../model/result.js';
import { PLAN_ID_PREFIX } from '../../model/workflow-contract.js';
import { Children } from '../../client/shared/children.js';
import type { RunRef } from '../../client/find.js';
import { type Output, shellWord } from './output.js';
import { RunReader } from '../../client/shared/run-reader.js';
import { stageCommands } from './stage-commands.js';
import { stageTree } from './stages.js';
import { StageWatch } from './stage-watch.js';
import { describe } from '../../temporal/connection.js';

const POLL_MS = 200;
const MOST_STAGES_SHOWN = 40;
/** Long enough for Temporal to restart. */
const OUTAGE_PATIENCE_MS = 30_000;

export interface Following {
  timeoutMs?: number;
  /** Resolves with an exit code when the user detaches. */
  interrupted: Promise<number>;
  /** An abort has been sent, so a hold is about to end. */
  throughHold?: boolean;
}

function nextCommands(status: Status): string[] {
  const { id, outcome, waitingFor, gate } = status;
  const ref = shellWord(id ?? '');
  if (outcome) return [];
  const forStages = stageCommands(status);
  if (forStages.length > 0) return [...forStages, `Go back with: rollward abort ${ref}`];
  if (waitingFor === 'resume') return [`Go on with: rollward resume ${ref}`, `Go back with: rollward abort ${ref}`];
  if (gate) return [`Go on with: rollward approve ${ref} --step ${gate.name}`, `Go back with: rollward abort ${ref}`];
  return [`Follow it with: rollward status ${ref} --watch`];
}

export function printStatus(output: Output, status: Status): void {
  output.findings(status.findings);
  const state = status.outcome ?? (status.held ? 'held' : status.waitingFor === 'resume' ? 'paused' : 'running');
  output.print(omit(status, 'journal', 'decisions'), [
    ...stageTree(status.stages ?? [], MOST_STAGES_SHOWN),
    `${state}: ${status.message}`,
    ...nextCommands(status),
  ]);
}

/** Shows a rollout's progress until it ends or needs a person, and gives the exit code. */
export async function follow(client: Client, output: Output, ref: RunRef, following: Following): Promise<number> {
  await output.enableLiveLine();
  const follower = new Follower(client, output, ref);
  const { timeoutMs, interrupted } = following;
  const stops =
    timeoutMs === undefined ? [interrupted] : [interrupted, sleep(Math.min(timeoutMs, 2 ** 31 - 1), EXIT.stillRunning)];
  const code = await Promise.race([follower.toTheEnd(following.throughHold ?? false), ...stops]);
  follower.stop();

  const { latest } = follower;
  if (latest.outcome) return output.result(omit(latest, 'waitingFor', 'held', 'steerable', 'attachedTo', 'journal'));
  if (code !== EXIT.needsPerson)
    output.say(`No longer following. The ${latest.type === 'pipeline' ? 'pipeline' : 'rollout'} goes on.`);
  printStatus(output, latest);
  return code;
}

class Follower {
  latest: Status;
  readonly #client: Client;
  readonly #output: Output;
  readonly #own: RunReader;
  /** The run that does the work, when this one is only attached to it. */
  #leader: RunReader | undefined;
  readonly #shown = new Map<RunReader, number>();
  readonly #children: Children;
  readonly #stages: StageWatch;
  readonly #since = Date.now();
  #advice: string[] = [];
  #stopped = false;

  constructor(client: Client, output: Output, ref: RunRef) {
    this.#client = client;
    this.#output = output;
    this.#own = new RunReader(client, ref);
    this.#children = new Children(client);
    this.#stages = new StageWatch(output);
    const unknown = { cluster: null, namespace: null, target: null, waitingFor: null, attachedTo: null, outcome: null };
    this.latest = {
      schemaVersion: 1,
      type: 'rollout',
      ...unknown,
      ...output.subject,
      id: ref.workflowId,
      runId: ref.runId,
      message: 'Started.',
      held: false,
      steerable: true,
      findings: [],
      journal: [],
    };
  }

  stop(): void {
    this.#stopped = true;
  }

  async toTheEnd(throughHold: boolean): Promise<number> {
    for (let lastContact = Date.now(); !this.#stopped; await sleep(POLL_MS)) {
      try {
        await this.#look();
        lastContact = Date.now();
      } catch (thrown) {
        if (thrown instanceof Problem) throw thrown;
        this.#output.waiting('Waiting for Temporal, which does not answer.');
        if (Date.now() - lastContact > OUTAGE_PATIENCE_MS) break;
        continue;
      }
      if (this.latest.outcome) return EXIT.ok;
      if (this.latest.held && !throughHold) return EXIT.needsPerson;
    }
    return EXIT.stillRunning;
  }

  async #look(): Promise<void> {
    let reader = this.#own;
    let status = await this.#children.addTo(await reader.read());
    if (status.attachedTo) {
      if (this.#leader?.ref.workflowId !== status.attachedTo) {
        const run = await describe(this.#client, status.attachedTo);
        this.#leader = run && new RunReader(this.#client, run);
      }
      reader = this.#leader ?? reader;
      const { message, waitingFor, held, gate, journal, findings } = await reader.read();
      status = { ...status, message, waitingFor, held, gate, journal, findings: [...status.findings, ...findings] };
    }
    const journal =
      status.outcome && status.outcome !== 'refused' ? ((await reader.lastStatus())?.journal ?? []) : status.journal;
    if (this.#stopped) return;

    this.latest = status;
    this.#output.findings(status.findings.filter(({ severity }) => severity !== 'error'));
    const fresh = journal.filter(({ number }) => number > (this.#shown.get(reader) ?? 0));
    this.#shown.set(reader, journal.at(-1)?.number ?? this.#shown.get(reader) ?? 0);
    this.#output.say(...fresh.map(({ message }) => message));
    this.#output.findings(status.findings);
    this.#advise({ ...status, id: reader.ref.workflowId });
    if (status.outcome) return;
    const elapsed = `[${formatDuration(Math.floor((Date.now() - this.#since) / 1000) * 1000)}] `;
    if (status.stages?.length && !status.id?.startsWith(PLAN_ID_PREFIX))
      this.#stages.show(status.stages, elapsed + status.message);
    else this.#output.waiting(status.message, elapsed);
  }

  /** Says once how to open each gate that has begun to wait. */
  #advise(status: Status): void {
    const waits = status.gate ?? status.stages?.some(({ child }) => child?.gate);
    const advice = waits && !status.held ? nextCommands(status) : [];
    this.#output.say(...advice.filter((line) => !this.#advice.includes(line)));
    this.#advice = advice;
  }
}
