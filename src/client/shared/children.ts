import type { Client } from '@temporalio/client';
import { type Finding, isError } from '../../model/findings.js';
import { runningChildOf, type StageStatus } from '../../model/pipeline.js';
import type { Status } from '../../model/result.js';
import { RunReader } from './run-reader.js';

/** However wide a pipeline is, watching it puts a bounded load on the workers. */
const MOST_ASKED_AT_ONCE = 20;
const FRESH_MS = { least: 1000, forEach: 300, most: 4000 };

interface Child {
  reader?: RunReader;
  status?: Status;
  askedAt: number;
}

/** Adds the status of each running child workflow to a pipeline's, which knows only that the child is running. */
export class Children {
  readonly #client: Client;
  #known: Map<string, Child> | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  async addTo(status: Status): Promise<Status> {
    if (!status.stages || status.outcome) return status;
    const ids = status.stages.flatMap((stage) => runningChildOf(stage) ?? []);
    // A child that has started since the last look has nothing to tell yet, and its worker is at its busiest.
    const firstAsked = this.#known ? Date.now() : 0;
    this.#known = new Map(ids.map((id) => [id, this.#known?.get(id) ?? { askedAt: firstAsked }]));
    const freshMs = Math.min(FRESH_MS.most, Math.max(FRESH_MS.least, ids.length * FRESH_MS.forEach));
    const due = [...this.#known]
      .filter(([, { askedAt }]) => Date.now() - askedAt >= freshMs)
      .sort(([, a], [, b]) => a.askedAt - b.askedAt);
    await Promise.all(due.slice(0, MOST_ASKED_AT_ONCE).map(([id, child]) => this.#ask(id, child)));
    const stages = status.stages.map((stage) => withChild(stage, this.#statusOf(stage)));
    const held = stages.filter(({ child }) => child?.held);
    const refusals = stages.flatMap((stage) => this.#causesOf(stage)).filter(({ code }) => code === 'WrongCluster');
    if (held.length === 0) return { ...status, stages, findings: [...refusals, ...status.findings] };
    const message = `The workflow of stage ${held.map(({ name }) => name).join(', ')} is held.`;
    const findings = [...held.flatMap((stage) => this.#causesOf(stage)), ...status.findings];
    return { ...status, stages, held: true, waitingFor: 'resume', message, findings };
  }

  #statusOf(stage: StageStatus): Status | undefined {
    return this.#known?.get(runningChildOf(stage) ?? '')?.status;
  }

  #causesOf(stage: StageStatus): Finding[] {
    const causes = this.#statusOf(stage)?.findings.filter(isError) ?? [];
    return causes.map((cause) => ({ ...cause, message: `Stage ${stage.name} on ${stage.cluster}: ${cause.message}` }));
  }

  async #ask(id: string, child: Child): Promise<void> {
    child.reader ??= await RunReader.open(this.#client, id);
    child.status = await child.reader?.read();
    child.askedAt = Date.now();
  }
}

function withChild(stage: StageStatus, child: Status | undefined): StageStatus {
  if (!child || child.outcome) return stage;
  const { message, waitingFor, gate, held } = child;
  return {
    ...stage,
    message,
    child: { waitingFor, gate: gate?.name, held, approvers: gate?.approvers, link: gate?.link },
  };
}
