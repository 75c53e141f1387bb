import type { Client, WorkflowHandle } from '@temporalio/client';
import { decodeOptionalSinglePayload } from '@temporalio/common/internal/internal-non-workflow';
import type { Result, Status } from '../../src/model/result.js';
import { awaitResult } from '../../src/temporal/runs.js';
import { eventually } from './eventually.js';

export const codes = ({ findings }: Result) => findings.map(({ code }) => code);

/** A rollout that was started as the Temporal CLI would: under any id, with no memo. */
export class Rollout {
  readonly handle: WorkflowHandle;
  /** Of the run that it has continued as. */
  readonly latest: WorkflowHandle;
  readonly #client: Client;
  readonly #runId: string;

  constructor(client: Client, workflowId: string, runId: string) {
    this.handle = client.workflow.getHandle(workflowId, runId);
    this.latest = client.workflow.getHandle(workflowId);
    this.#client = client;
    this.#runId = runId;
  }

  async result() {
    return (await awaitResult(this.#client, { workflowId: this.handle.workflowId, firstRunId: this.#runId }))!;
  }

  status() {
    return this.handle.query<Status>('status');
  }

  until(what: string, condition: (status: Status) => unknown) {
    return eventually(
      what,
      async () => {
        const status = await this.status().catch(() => undefined);
        if (status && condition(status)) return status;
        if (status?.outcome) throw new Error(`It ended before ${what}: ${JSON.stringify(status, null, 1)}`);
        return undefined;
      },
      undefined,
      // Each query costs the worker and Temporal about as much as an activity.
      (waitedMs) => Math.min(1000, 400 + waitedMs / 10),
    );
  }

  async pause() {
    await this.handle.signal('pause');
    await this.until('it is paused', ({ waitingFor }) => waitingFor === 'resume');
  }

  /** The whole history as text, with its payloads decoded. */
  async payloads() {
    const history = JSON.stringify(await this.handle.fetchHistory());
    return (
      history +
      [...history.matchAll(/"data":"([^"]+)"/g)].map(([, data]) => Buffer.from(data!, 'base64').toString()).join('')
    );
  }

  async summaries() {
    const { events } = await this.handle.fetchHistory();
    const scheduled = events!.filter((event) => event.activityTaskScheduledEventAttributes);
    const converter = this.#client.options.loadedDataConverter;
    return Promise.all(
      scheduled.map((event) => decodeOptionalSinglePayload<string>(converter, event.userMetadata?.summary)),
    );
  }
}
