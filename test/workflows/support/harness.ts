// The built workflows on a real Temporal server, with scripted activities in place of a cluster.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowHandleWithFirstExecutionRunId } from '@temporalio/client';
import { test as base } from 'vitest';
import { error, type FindingCode, Problem } from '../../../src/model/findings.js';
import type { Result, Status } from '../../../src/model/result.js';
import { queryStatus } from '../../../src/temporal/status-query.js';
import { Script } from './script.js';
import { withTemporal } from './temporal.js';

export { LockLost, Superseded, Undone } from '../../../src/lock/interruptions.js';
export { measured } from './healthy-cluster.js';

export const WEB = { target: 'deployment/web', image: 'web:v2' };

export const finding = (code: FindingCode) => error(code, `Scripted: ${code}.`);
export const problem = (code: FindingCode = 'CrashLoop') => new Problem(finding(code));
export const codesOf = ({ findings }: Result, severity = 'error') =>
  findings.filter((each) => each.severity === severity).map(({ code }) => code);

/** A workflow that a test has started, through any continue-as-new. */
export class Run {
  readonly handle: WorkflowHandleWithFirstExecutionRunId;
  /** Whatever the outcome. */
  readonly result: Promise<Result>;

  constructor(handle: WorkflowHandleWithFirstExecutionRunId) {
    this.handle = handle;
    this.result = handle.result().catch((thrown: unknown) => {
      const result = (thrown as any).cause?.details?.[0];
      if (!result) throw thrown;
      return result;
    });
  }

  signal(name: string, payload: object = {}) {
    return this.handle.signal(name, payload);
  }

  /** The status after every signal that has been sent. */
  status() {
    return queryStatus(this.handle);
  }

  /** Waits for a status, and fails at once if the workflow ends without it. */
  async until(wanted: (status: Status) => unknown) {
    for (let pause = 50; ; pause = Math.min(pause * 2, 800)) {
      await sleep(pause);
      const status = await this.status();
      if (wanted(status)) return status;
      if (status.outcome) throw new Error(`It ended as ${status.outcome}: ${JSON.stringify(status.findings)}`);
    }
  }

  waitsFor(what: Status['waitingFor']) {
    return this.until(({ waitingFor }) => waitingFor === what);
  }

  atGate(name: string) {
    return this.until(({ waitingFor, gate }) => waitingFor === 'approval' && gate?.name === name);
  }

  held() {
    return this.until(({ held }) => held);
  }

  /** Sends an `approve`, a `retry` or a `skip`, and gives the workflow's answer to it. */
  async decide(signal: string, payload: object = {}) {
    const id = crypto.randomUUID();
    const answerIn = ({ decisions }: Status) => decisions?.find((decision) => decision.id === id);
    await this.signal(signal, { ...payload, id });
    return answerIn(await this.until(answerIn))!;
  }

  /** Fills the history with approvals that are refused, until the workflow continues as new. */
  async continueAsNew() {
    const { runId } = await this.handle.describe();
    while ((await this.status()).runId === runId)
      await Promise.all(Array.from({ length: 40 }, () => this.signal('approve', { step: 'no-such-gate' })));
  }
}

/** By the id of the workflow that a test started, which also begins the ids of its children. */
const scripts = new Map<string, Script>();
const scriptOf = (workflowId: string) => scripts.get(workflowId.split('/')[0]!)!;

interface Fixtures {
  client: Client;
  script: Script;
  start: (type: string, input: object) => Promise<Run>;
  /** Starts a rollout of `WEB`, with these fields. */
  rollout: (input?: object) => Promise<Run>;
}

/* eslint-disable no-empty-pattern -- vitest reads a fixture's dependencies from this pattern */
export const test = base.extend<Fixtures>({
  client: [({}, use) => withTemporal(scriptOf, use), { scope: 'worker' }],
  script: async ({ onTestFailed }, use) => {
    const script = new Script();
    onTestFailed(({ task }) => console.error(`The calls of "${task.name}":\n${script.order(/./).join('\n')}`));
    await use(script);
    script.close();
  },
  start: async ({ client, script, onTestFailed }, use) => {
    const ids: string[] = [];
    const withChildren = () => [...new Set([...ids, ...script.calls.map(({ workflowId }) => workflowId)])];
    const ended = new Set<string>();
    // A fault in workflow code fails no workflow, so the test would only time out.
    onTestFailed(async () => {
      for (const workflowId of withChildren()) {
        const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
        for (const { workflowTaskFailedEventAttributes: task } of events ?? [])
          if (task?.failure)
            console.error(`A task of ${workflowId} failed: ${task.failure.message}\n${task.failure.stackTrace}`);
      }
    });
    await use(async (type, input) => {
      const workflowId = `test-${scripts.size}`;
      scripts.set(workflowId, script);
      const run = new Run(await client.workflow.start(type, { workflowId, taskQueue: 'rollward', args: [input] }));
      ids.push(workflowId);
      script.follow(run.result.finally(() => ended.add(workflowId)));
      return run;
    });
    const open = withChildren().filter((id) => !ended.has(id.split('/')[0]!));
    await Promise.allSettled(open.map((id) => client.workflow.getHandle(id).terminate()));
  },
  rollout: ({ start }, use) => use((input) => start('rollout', { ...WEB, ...input })),
});
