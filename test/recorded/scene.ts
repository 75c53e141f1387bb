import assert from 'node:assert/strict';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { eventToJson } from '../../src/client/shared/history-json.js';
import { type Kind, pathOf } from '../../src/kubernetes/resources.js';
import { LAST_APPLIED } from '../../src/model/kubernetes.js';
import type { Outcome, WaitingFor } from '../../src/model/outcomes.js';
import type { Status } from '../../src/model/result.js';
import { taskQueueOf } from '../../src/model/workflow-contract.js';
import { awaitResult } from '../../src/temporal/runs.js';
import { eventually } from '../support/eventually.js';
import { versionOf } from '../support/openshift.js';
import type { RecordedRun, Recording } from '../support/recordings.js';
import { IN_PLACE_KINDS, KINDS, manifestOf, type WorkloadOptions } from '../support/workloads.js';
import type { Studio } from './studio.js';

export type Scenarios = Record<string, (scene: Scene) => Promise<unknown>>;

const KEPT_KINDS = [...KINDS, ...IN_PLACE_KINDS, 'ControllerRevision', 'Pod', 'Lease', 'Service', 'ConfigMap'];
const until = <T>(what: string, probe: () => Promise<T>) => eventually(what, probe, 150_000, 400);

/** A workflow, through all of its runs. */
export class Take {
  readonly client: Client;
  readonly handle: WorkflowHandle;

  constructor(client: Client, workflowId: string) {
    this.client = client;
    this.handle = client.workflow.getHandle(workflowId);
  }

  until(what: string, condition: (status: Status) => unknown) {
    return until(what, async () => {
      const status = await this.handle.query<Status>('status').catch(() => undefined);
      if (status && condition(status)) return status;
      if (status?.outcome) throw new Error(`It ended before ${what}: ${JSON.stringify(status, null, 1)}`);
      return undefined;
    });
  }

  waitsFor(what: WaitingFor) {
    return this.until(`it waits for ${what}`, ({ waitingFor }) => waitingFor === what);
  }

  says(pattern: RegExp) {
    return this.until(`it says ${pattern}`, ({ message }) => pattern.test(message));
  }

  notes(pattern: RegExp) {
    return this.until(`it notes ${pattern}`, ({ journal }) => journal.some(({ message }) => pattern.test(message)));
  }

  holds() {
    return this.until('it holds', ({ held }) => held);
  }

  signal(name: string, more = {}): Promise<void> {
    return this.handle.signal(name, { actor: 'on-call', ...more });
  }

  async pause() {
    await this.signal('pause');
    await this.waitsFor('resume');
  }

  async child(stage: string, field: 'id' | 'undoId' = 'id') {
    const idIn = ({ stages }: Status) => stages?.find(({ name }) => name === stage)?.[field];
    return new Take(this.client, idIn(await this.until(`${stage} has a child`, idIn))!);
  }

  /** Lengthens the history with a signal that changes nothing. */
  async continueAsNew(signal = 'resume') {
    const { runId } = await this.handle.describe();
    while ((await this.handle.describe()).runId === runId)
      await Promise.all(Array.from({ length: 25 }, () => this.handle.signal(signal)));
  }

  async ends(outcome: Outcome) {
    await until(`it has ended as ${outcome}`, async () => (await this.handle.describe()).status.name !== 'RUNNING');
    const { workflowId, runId } = await this.handle.describe();
    const result = await awaitResult(this.client, { workflowId, firstRunId: runId });
    assert.equal(result?.outcome, outcome, `${workflowId}: ${JSON.stringify(result, null, 1)}`);
  }
}

/** A scenario's namespace, its workflows, and what has been kept of them. */
export class Scene {
  readonly studio: Studio;
  readonly namespace: string;
  cluster: 'default' | 'plain' | 'encrypted' | 'notifying' = 'default';
  readonly #started: { workflowId: string; runId: string }[] = [];
  readonly #moments: Recording['moments'] = {};

  constructor(studio: Studio, namespace: string) {
    this.studio = studio;
    this.namespace = namespace;
  }

  get api() {
    return this.studio.sandbox.api;
  }

  get #key() {
    return this.cluster === 'encrypted' ? this.studio.key : undefined;
  }

  create(object: any): Promise<any> {
    return this.api.create({ ...object, metadata: { ...object.metadata, namespace: this.namespace } });
  }

  patch(kind: Kind, name: string, body: object) {
    return this.api.call({ method: 'PATCH', path: pathOf(kind, this.namespace, name), body });
  }

  delete(kind: Kind, name: string) {
    return this.api.call({ method: 'DELETE', path: pathOf(kind, this.namespace, name) });
  }

  /** Creates a workload, waits for its pods, and gives its TARGET. A DaemonSet has three, like the sandbox's nodes. */
  async workload(options: WorkloadOptions = {}, kind = 'Deployment') {
    const { name = 'web', replicas = 2 } = options;
    const spec = kind === 'StatefulSet' ? { serviceName: name } : {};
    const manifest = manifestOf(kind, { replicas, spec, labels: { app: name }, ...options });
    if (kind === 'DaemonSet') delete manifest.spec.replicas;
    manifest.metadata.annotations = { [LAST_APPLIED]: JSON.stringify(manifest) };
    const isConfig = kind === 'DeploymentConfig';
    const object = isConfig && this.cluster === 'plain' ? manifest : await this.create(manifest);
    if (isConfig) await this.create(versionOf(object, 1, 'Complete', replicas));
    await until('the first pods are ready', async () => {
      const { items } = await this.api.list<any>({
        kind: 'Pod',
        namespace: this.namespace,
        labelSelector: `app=${name}`,
      });
      return items.filter(({ status }) => status.containerStatuses?.[0].ready).length === replicas;
    });
    return `${kind.toLowerCase()}/${name}`;
  }

  /** An http check, and the way to change what it finds. */
  check(name: string, more = {}) {
    const path = `/${this.namespace}/${name}`;
    const check = { name, interval: '1s', http: { url: this.studio.web.url + path }, ...more };
    return [check, (status: number | 'nothing') => this.studio.answers.set(path, status)] as const;
  }

  async start(input: object, type = 'rollout') {
    const client = this.studio.clientWith(this.#key);
    const workflowId = `${this.namespace}-${this.#started.length + 1}`;
    const args = [{ namespace: this.namespace, actor: 'ci', ...input }];
    const handle = await client.workflow.start(type, { workflowId, taskQueue: taskQueueOf(this.cluster), args });
    return this.follow(workflowId, handle.firstExecutionRunId);
  }

  follow(workflowId: string, runId: string) {
    this.#started.push({ workflowId, runId });
    return new Take(this.studio.clientWith(this.#key), workflowId);
  }

  async run(outcome: Outcome, input: object, type?: string) {
    await (await this.start(input, type)).ends(outcome);
  }

  /** Keeps the open histories and the objects as they are now. */
  async keep(moment: string) {
    const open = (await this.#runs()).filter(({ events }) => !isClosed(events));
    assert.notEqual(open.length, 0, `Nothing is open at "${moment}".`);
    const list = async (kind: string, labelSelector?: string) =>
      (await this.api.list({ kind: kind as Kind, namespace: this.namespace, labelSelector })).items;
    const lists = [
      ...KEPT_KINDS.map((kind) => list(kind)),
      list('Secret', 'app.kubernetes.io/managed-by=rollward'),
      list('Secret', 'owner=helm'),
      list('HTTPRoute').catch(() => []),
    ];
    // The sandbox's own, with the cluster's certificate.
    const objects = (await Promise.all(lists)).flat().filter(({ metadata }) => metadata.name !== 'kube-root-ca.crt');
    this.#moments[moment] = { open, objects };
  }

  async recording(): Promise<Recording> {
    const closed = await this.#runs();
    for (const { workflowId, events } of closed) assert.ok(isClosed(events), `${workflowId} is still open.`);
    return { closed, moments: this.#moments, key: this.#key };
  }

  /** Those that were started, their children, and the runs that continue them. */
  async #runs(): Promise<RecordedRun[]> {
    const { workflow } = this.studio.clientWith();
    const [runs, queue] = [[] as RecordedRun[], [...this.#started]];
    for (const { workflowId, runId } of queue) {
      const events: any[] = (await workflow.getHandle(workflowId, runId).fetchHistory()).events!.map(eventToJson);
      runs.push({ workflowId, events });
      queue.push(
        ...events.flatMap((event) => event.childWorkflowExecutionStartedEventAttributes?.workflowExecution ?? []),
      );
      const next = events.at(-1).workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
      if (next) queue.push({ workflowId, runId: next });
    }
    return runs;
  }
}

function isClosed(events: any[]) {
  return /^EVENT_TYPE_WORKFLOW_EXECUTION_(COMPLETED|FAILED|TERMINATED|CONTINUED_AS_NEW)$/.test(events.at(-1).eventType);
}
