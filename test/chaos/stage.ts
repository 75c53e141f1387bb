import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { ApiError, unless } from '../../src/kubernetes/api-error.js';
import { type Kind, pathOf } from '../../src/kubernetes/resources.js';
import type { Status } from '../../src/model/result.js';
import { queryStatus } from '../../src/temporal/status-query.js';
import { eventually } from '../support/eventually.js';
import { versionOf } from '../support/openshift.js';
import { poolNode } from '../support/pool.js';
import { viewOf } from '../support/referee.js';
import { Rollout } from '../support/rollout.js';
import { V1 } from '../support/workloads.js';
import type { Crew } from './crew.js';
import { type Draw, oldImageOf } from './draw.js';
import { neighboursOf, ownRouteOf, pipelineOf, rolloutOf, workloadOf } from './inputs.js';
import type { Lab } from './lab.js';
import { recoverByCommand } from './recover.js';
import { isPastGate } from './referee/gates.js';
import { Ledger } from './referee/ledger.js';
import { replay } from './referee/replay.js';
import { type Attempt, type Story, workflowsOf } from './referee/story.js';
import { releaseOf, revisionOf } from './release-inputs.js';

const PATIENCE_MS = 90_000;
const QUERY_MS = 15_000;
/** Longer than the referee lets a canary stay past its step. */
const GATE_PATIENCE_MS = 45_000;

/** One run's namespace, and what people and autoscalers do in it. All of that outwaits a restart of a server. */
export class Stage {
  readonly namespace: string;
  readonly ledger: Ledger;
  readonly story: Story;
  readonly draw: Draw;
  /** Of the harness itself, which leaves the run unjudged. */
  failure: Error | undefined;
  readonly #lab: Lab;
  readonly #crew: Crew;
  readonly #nodes: string[] = [];
  readonly #resizesAtGate: number[];
  #recovery: Promise<Attempt['result']> | undefined;
  #closed = false;

  constructor(lab: Lab, crew: Crew, draw: Draw) {
    this.#lab = lab;
    this.#crew = crew;
    this.draw = draw;
    this.namespace = `${crew.taskQueue}-${draw.seed}`;
    this.ledger = new Ledger(lab.sandbox.api, this.namespace, draw);
    this.story = {
      draw,
      attempts: [],
      deleted: new Set(),
      resizes: [],
      delays: [],
      outages: lab.outages,
      approvals: [],
      failedQueries: [],
    };
    this.#resizesAtGate = [...(draw.features.resizesAtGate ?? [])];
  }

  async setUp() {
    const { kind, size } = this.draw;
    await this.#create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.namespace } });
    if (this.draw.routing?.rules) await this.#lab.gateway();
    await this.#persist(() => this.ledger.open());
    if (kind === 'DaemonSet') for (let node = 0; node < size; node++) await this.#addNode();
    if (this.draw.release) return this.#install();
    for (const object of neighboursOf(this.draw)) await this.#create(object);
    const workload = await this.#create(workloadOf(this.draw, this.namespace, oldImageOf(this.draw)));
    if (kind === 'DeploymentConfig') await this.#create(versionOf(workload, 1, 'Complete', size));
    const isUp = () => {
      const { status } = this.ledger.objects(kind === 'DeploymentConfig' ? 'ReplicationController' : kind)[0] ?? {};
      const ready = this.ledger.objects('Pod').filter((pod) => viewOf(pod).ready);
      return ready.length === size && (status?.availableReplicas ?? status?.numberAvailable) === size;
    };
    await eventually('the first pods are available', isUp, PATIENCE_MS);
    if (this.draw.routing?.rules) await this.#addRoute();
  }

  async #addRoute() {
    await this.#create(ownRouteOf(this.draw));
    await eventually('the gateway reports', () => this.ledger.objects('HTTPRoute')[0]?.status, PATIENCE_MS);
  }

  /** Installs the old revision. Only another run's restart of the API server is a reason to try again. */
  async #install() {
    const { draw, namespace, story } = this;
    const old = revisionOf(draw, namespace, 'old');
    for (let tries = 1; old.length > 0; tries++) {
      const attempt: Attempt = { id: `${namespace}/install-${tries}`, image: V1, onConflict: 'refuse' };
      await this.#launch('release', attempt, releaseOf(draw, namespace, 'old'));
      await Promise.race([this.#follow(attempt), sleep(PATIENCE_MS, undefined, { ref: false })]);
      if (attempt.result?.outcome === 'succeeded') break;
      const isCutOff = attempt.result?.findings.some(({ code }) => ['ClusterUnreachable', 'Forbidden'].includes(code));
      if (!isCutOff || tries === 3) throw new Error(`The install did not succeed: ${JSON.stringify(attempt.result)}`);
    }
    const since = (await this.ledger.entries()).at(-1)?.version ?? 0;
    story.revisions = { old, new: revisionOf(draw, namespace, 'new'), since };
  }

  /** Resolves once it has started. Its result arrives in the story. */
  async start(image: string, onConflict = 'refuse') {
    const { draw, namespace, story } = this;
    const attempt: Attempt = { id: `${namespace}/${story.attempts.length + 1}`, image, onConflict };
    const isPipeline = draw.features.pipelineExit !== undefined;
    if (isPipeline || draw.release) story.pipeline = attempt;
    else story.attempts.push(attempt);
    if (draw.release) await this.#launch('release', attempt, releaseOf(draw, namespace, 'new'));
    else if (isPipeline) await this.#launch('pipeline', attempt, pipelineOf(draw, namespace));
    else await this.#launch('rollout', attempt, { ...rolloutOf(draw, namespace, image), onConflict });
    this.#accompany(attempt);
  }

  async #launch(type: string, attempt: Attempt, input: object) {
    const { client } = this.#lab;
    const options = {
      workflowId: attempt.id,
      taskQueue: this.#crew.taskQueue,
      workflowTaskTimeout: 2000,
      args: [{ namespace: this.namespace, ...input }],
    };
    await this.#persist(() =>
      client.workflow
        .start(type, { ...options, workflowIdReusePolicy: 'REJECT_DUPLICATE' })
        .catch((thrown: unknown) => {
          if (!(thrown instanceof WorkflowExecutionAlreadyStartedError)) throw thrown;
        }),
    );
  }

  /** Gives false if the rollout had ended. */
  signal(name: string, attempt = this.story.pipeline ?? this.story.attempts[0]!) {
    if (name === 'abort') attempt.aborted = true;
    return this.#ifFound(() => this.#lab.client.workflow.getHandle(attempt.id).signal(name));
  }

  /** Asks as a command does. A failure goes into the story, for the referee to find its excuse. */
  async status({ id }: Attempt) {
    const { client } = this.#lab;
    const from = Date.now();
    try {
      return await client.withDeadline(from + QUERY_MS, () => queryStatus(client.workflow.getHandle(id)));
    } catch (thrown) {
      const { message, cause } = thrown as Error & { cause?: Error };
      this.story.failedQueries.push({ id, from, to: Date.now(), message: `${message} ${cause?.message ?? ''}` });
      return undefined;
    }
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

  /** As a sync from Git does: the rules are the owner's again, and Rollward's annotations stay. */
  async reapplyRoute() {
    const path = pathOf('HTTPRoute', this.namespace, 'web');
    const body = { spec: ownRouteOf(this.draw).spec };
    const route = await this.#persist(() => this.#lab.sandbox.api.call<any>({ method: 'PATCH', path, body }));
    (this.story.reapplied ??= []).push(route.metadata.generation);
  }

  /** Takes the rollout from its workflow, which still runs. If that works, the command's result stands for the rollout's. */
  async recover(finish: boolean) {
    const attempt = this.story.attempts[0]!;
    const name = this.ledger.objects(this.draw.kind)[0].metadata.name;
    // Whoever finishes a rollout by hand passes its gates.
    if (finish) await this.#noteApproval(attempt);
    if (attempt.result) return undefined;
    this.#recovery = recoverByCommand(this.#lab, this.namespace, `${this.draw.kind}/${name}`, finish);
    return this.#recovery;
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
    const since = this.story.resizes.at(-1)?.version ?? 0;
    const isIt = ({ spec, metadata }) => spec.replicas === size && Number(metadata.resourceVersion) > since;
    note(await eventually('the new size shows', () => this.ledger.first(kind, isIt)), size);
  }

  async close() {
    this.ledger.close();
    const { sandbox, client } = this.#lab;
    for (const { id, result } of workflowsOf(this.story)) {
      if (!result)
        await client.workflow
          .getHandle(id)
          .terminate()
          .catch(() => undefined);
    }
    // Deleting the namespace would cost far more.
    const kinds = new Set([this.draw.kind, ...(this.draw.release ? ['Deployment', 'StatefulSet'] : [])]);
    if (this.draw.routing?.rules) kinds.add('HTTPRoute');
    const workloads = [...kinds].map((kind) => pathOf(kind as Kind, this.namespace));
    for (const path of [...workloads, ...this.#nodes.map((node) => pathOf('Node', undefined, node))]) {
      const body = { propagationPolicy: 'Background' };
      await this.#persist(() => unless([404], sandbox.api.call({ method: 'DELETE', path, body })));
    }
    this.#closed = true;
  }

  #accompany(attempt: Attempt) {
    for (const work of [this.#follow(attempt), this.#attend(attempt)])
      work.catch((thrown: unknown) => (this.failure ??= thrown as Error));
  }

  async #follow(attempt: Attempt) {
    const { client } = this.#lab;
    const { raw } = await this.#persist(() => client.workflow.getHandle(attempt.id).describe());
    const rollout = new Rollout(client, attempt.id, raw.workflowExecutionInfo!.firstRunId!);
    while (!this.#closed && !attempt.result) {
      const result = await rollout.result().catch(() => undefined);
      if (result) await this.#adopt(result);
      else await sleep(300);
      const recovered = result && (await this.#recovery);
      if (recovered) attempt.recovered = true;
      attempt.result = recovered ?? result;
    }
  }

  /** A pipeline's rollout, and the undo of it, are judged as any other. */
  async #adopt({ stages }: Pick<Status, 'stages'>) {
    const { id, undoId } = stages?.find(({ name }) => name === 'web') ?? {};
    for (const [child, image] of [
      [id, this.draw.image],
      [undoId, oldImageOf(this.draw)],
    ] as const) {
      const isKnown = () => this.story.attempts.some((attempt) => attempt.id === child);
      if (!child || isKnown() || !(await this.#exists(child)) || isKnown()) continue;
      const attempt = { id: child, image, onConflict: 'refuse' };
      this.story.attempts.push(attempt);
      this.#accompany(attempt);
    }
  }

  #exists(id: string) {
    return this.#ifFound(() => this.#lab.client.workflow.getHandle(id).describe());
  }

  #ifFound(action: () => Promise<unknown>) {
    return this.#persist(() =>
      action().then(
        () => true,
        (thrown: unknown) => {
          if (thrown instanceof WorkflowNotFoundError) return false;
          throw thrown;
        },
      ),
    );
  }

  /** Does what a person would. Queries meet the faults too, as those of a command that follows a rollout would. */
  async #attend(attempt: Attempt) {
    for (; !this.#closed && !attempt.result; await sleep(1000)) {
      const status = await this.status(attempt);
      if (!status) continue;
      await this.#adopt(status);
      if (status.held && !status.outcome) {
        attempt.held = status.findings.filter(({ severity }) => severity === 'error').map(({ code }) => code);
        await this.signal('abort', attempt);
      } else if (status.waitingFor === 'approval' && !status.stages) await this.#approve(attempt);
    }
  }

  /** First it pushes the canary, if that was drawn, and gives Rollward time to put it back. */
  async #approve(attempt: Attempt) {
    const isOpen = () => !attempt.result && !this.#closed;
    for (const change of this.#resizesAtGate.splice(0)) {
      const size = this.story.resizes.at(-1)?.size ?? this.draw.size;
      if (isOpen() && Math.max(1, size + change) !== size) await this.resize(Math.max(1, size + change));
      await sleep(2500);
    }
    const isPast = async () => {
      const frames = replay(await this.ledger.entries());
      return isPastGate(this.story, frames, frames.at(-1)!, attempt.image);
    };
    const hasOpened = this.story.approvals.some(({ image }) => image === attempt.image);
    for (const end = Date.now() + GATE_PATIENCE_MS; !hasOpened && isOpen() && Date.now() < end && (await isPast()); )
      await sleep(1000);
    await this.#noteApproval(attempt);
    await this.signal('approve', attempt);
  }

  async #noteApproval(attempt: Attempt) {
    const { resourceVersion } = await this.#persist(() =>
      this.#lab.sandbox.api.list({ kind: 'Lease', namespace: this.namespace }),
    );
    this.story.approvals.push({ image: attempt.image, version: Number(resourceVersion) });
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
