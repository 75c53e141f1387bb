import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { ApiError, unless } from '../../src/kubernetes/api-error.js';
import { type Kind, pathOf } from '../../src/kubernetes/resources.js';
import type { Status } from '../../src/model/result.js';
import { eventually } from '../support/eventually.js';
import { versionOf } from '../support/openshift.js';
import { inPool, poolNode } from '../support/pool.js';
import { viewOf } from '../support/referee.js';
import { Rollout } from '../support/rollout.js';
import { BARE_KINDS, manifestOf, V1 } from '../support/workloads.js';
import type { Crew } from './crew.js';
import { type Draw, hasShortDeadline } from './draw.js';
import type { Lab } from './lab.js';
import { Ledger } from './referee/ledger.js';
import type { Attempt, Story } from './referee/story.js';

const PATIENCE_MS = 90_000;

/** One run's namespace, and what people and autoscalers do in it. All of that outwaits a restart of a server. */
export class Stage {
  readonly namespace: string;
  readonly ledger: Ledger;
  readonly story: Story;
  readonly draw: Draw;
  readonly #lab: Lab;
  readonly #crew: Crew;
  readonly #nodes: string[] = [];
  #closed = false;

  constructor(lab: Lab, crew: Crew, draw: Draw) {
    this.#lab = lab;
    this.#crew = crew;
    this.draw = draw;
    this.namespace = `${crew.taskQueue}-${draw.seed}`;
    this.ledger = new Ledger(lab.sandbox.api, this.namespace, draw.kind);
    this.story = { draw, attempts: [], deleted: new Set(), resizes: [], delays: [], outages: lab.outages };
  }

  async setUp() {
    const { kind, size } = this.draw;
    await this.#create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.namespace } });
    await this.#persist(() => this.ledger.open());
    if (kind === 'DaemonSet') for (let node = 0; node < size; node++) await this.#addNode();
    const workload = await this.#create(this.#manifest(V1));
    if (kind === 'DeploymentConfig') await this.#create(versionOf(workload, 1, 'Complete', size));
    const isUp = () => {
      const { status } = this.ledger.objects(kind === 'DeploymentConfig' ? 'ReplicationController' : kind)[0] ?? {};
      const ready = this.ledger.objects('Pod').filter((pod) => viewOf(pod).ready);
      return ready.length === size && (status?.availableReplicas ?? status?.numberAvailable) === size;
    };
    await eventually('the first pods are available', isUp, PATIENCE_MS);
  }

  /** Resolves once it has started. Its result arrives in the story. */
  async start(image: string, onConflict = 'refuse') {
    const { kind, limits, steps } = this.draw;
    const { client } = this.#lab;
    const attempt: Attempt = { id: `${this.namespace}/${this.story.attempts.length + 1}`, image, onConflict };
    this.story.attempts.push(attempt);
    const input = {
      namespace: this.namespace,
      // A bare controller's successor has another name, which only a manifest finds.
      ...(BARE_KINDS.includes(kind) ? { manifest: this.#manifest(image) } : { target: `${kind}/web`, image }),
      ...limits,
      ...(steps.length > 0 && { steps }),
      onConflict,
      progressDeadline: hasShortDeadline(image) ? '8s' : '60s',
    };
    const options = { workflowId: attempt.id, taskQueue: this.#crew.taskQueue, workflowTaskTimeout: 2000 };
    const runId = await this.#persist(() =>
      client.workflow.start('rollout', { ...options, args: [input], workflowIdReusePolicy: 'REJECT_DUPLICATE' }).then(
        (handle) => handle.firstExecutionRunId,
        async (thrown: unknown) => {
          if (!(thrown instanceof WorkflowExecutionAlreadyStartedError)) throw thrown;
          return (await client.workflow.getHandle(attempt.id).describe()).runId;
        },
      ),
    );
    void this.#follow(attempt, new Rollout(client, attempt.id, runId));
    void this.#watchAndApprove(attempt);
  }

  /** Gives false if the rollout had ended. */
  signal(name: string, attempt = this.story.attempts[0]!) {
    if (name === 'abort') attempt.aborted = true;
    return this.#persist(() =>
      this.#lab.client.workflow
        .getHandle(attempt.id)
        .signal(name)
        .then(
          () => true,
          (thrown: unknown) => {
            if (thrown instanceof WorkflowNotFoundError) return false;
            throw thrown;
          },
        ),
    );
  }

  status({ id }: Attempt) {
    const { client } = this.#lab;
    const query = () => client.workflow.getHandle(id).query<Status>('status');
    return client.withDeadline(Date.now() + 5000, query).catch(() => undefined);
  }

  /** What Temporal has of a rollout that hangs, since its database goes with the sandbox. */
  async lastEvents({ id }: Attempt) {
    const handle = this.#lab.client.workflow.getHandle(id);
    const { raw } = await this.#persist(() => handle.describe());
    const { events } = await this.#persist(() => handle.fetchHistory());
    const parts = [raw.pendingWorkflowTask, ...(raw.pendingActivities ?? []), ...(events ?? []).slice(-10)];
    return parts.flatMap((part) => (part ? `\n    ${JSON.stringify(part).slice(0, 700)}` : [])).join('');
  }

  async deletePod(pod: any) {
    this.story.deleted.add(pod.metadata.uid);
    await this.#persist(() => unless([409], this.#lab.sandbox.api.deleteByUid(pod)));
  }

  async resize(size: number) {
    const { kind } = this.draw;
    const note = ({ metadata }, size: number) =>
      this.story.resizes.push({ version: Number(metadata.resourceVersion), size });
    if (kind === 'DaemonSet') {
      while (this.#nodes.length < size) note(await this.#addNode(), this.#nodes.length);
      return;
    }
    const path = pathOf(kind as Kind, this.namespace, 'web');
    const body = { spec: { replicas: size } };
    await this.#persist(() => this.#lab.sandbox.api.call({ method: 'PATCH', path, body }));
    // Not from the reply: that of a repeated request has a later resourceVersion.
    note(
      await eventually('the new size shows', () => this.ledger.first(kind, ({ spec }) => spec.replicas === size)),
      size,
    );
  }

  async close() {
    this.ledger.close();
    const { sandbox, client } = this.#lab;
    for (const { id, result } of this.story.attempts) {
      if (!result)
        await client.workflow
          .getHandle(id)
          .terminate()
          .catch(() => undefined);
    }
    // Deleting the namespace would cost far more.
    const workloads = pathOf(this.draw.kind as Kind, this.namespace);
    for (const path of [workloads, ...this.#nodes.map((node) => pathOf('Node', undefined, node))]) {
      const body = { propagationPolicy: 'Background' };
      await this.#persist(() => unless([404], sandbox.api.call({ method: 'DELETE', path, body })));
    }
    this.#closed = true;
  }

  async #follow(attempt: Attempt, rollout: Rollout) {
    while (!this.#closed && !attempt.result) {
      attempt.result = await rollout.result().catch(() => undefined);
      if (!attempt.result) await sleep(300);
    }
  }

  /** Queries meet the faults too, as those of a command that follows a rollout would. */
  async #watchAndApprove(attempt: Attempt) {
    for (; !this.#closed && !attempt.result; await sleep(1000)) {
      if ((await this.status(attempt))?.waitingFor === 'approval') await this.signal('approve', attempt);
    }
  }

  #manifest(image: string) {
    const { kind, size, spec } = this.draw;
    const podSpec = kind === 'DaemonSet' ? inPool(this.namespace) : {};
    const manifest = manifestOf(kind, { image, replicas: size, spec, podSpec });
    if (kind === 'DaemonSet') delete manifest.spec.replicas;
    return manifest;
  }

  #addNode() {
    const node = poolNode(this.namespace, this.#nodes.length);
    this.#nodes.push(node.metadata.name);
    return this.#create(node);
  }

  #create(object: any): Promise<any> {
    const { api } = this.#lab.sandbox;
    const namespace = ['Namespace', 'Node'].includes(object.kind) ? undefined : this.namespace;
    const create = () => unless([409], api.create({ ...object, metadata: { ...object.metadata, namespace } }));
    return this.#persist(async () => (await create()) ?? api.get(object.kind, namespace, object.metadata.name));
  }

  async #persist<T>(action: () => Promise<T>): Promise<T> {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(200)) {
      try {
        return await action();
      } catch (thrown) {
        const refused = thrown instanceof ApiError && [400, 422].includes(thrown.status);
        if (refused || Date.now() > deadline) throw thrown;
      }
    }
  }
}
