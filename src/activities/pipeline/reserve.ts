import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { digest } from '../../model/digest.js';
import { type Finding, warning } from '../../model/findings.js';
import { type Scope, UNNAMED } from '../../model/pipeline.js';
import { MEMO_KEY, type Memo, type WorkflowRef } from '../../model/workflow-contract.js';
import { type Conflict, judgeRival, type Verdict } from '../../pipeline/conflict.js';
import { stanceOf } from '../../temporal/held.js';
import { awaitResult, isRunning } from '../../temporal/runs.js';
import { standingOf } from '../rollout/owners.js';
import type { Context } from '../shared/context.js';
import { amendReservations, COMMON_NAMESPACE, type Reservation, readReservations } from './reservations.js';

export interface ReserveTask {
  workflow: WorkflowRef;
  name: string;
  digest: string;
  /** The namespaces of its stages. Its name is taken in each. */
  homes: string[];
  scopes: Scope[];
  replaces: boolean;
  /** Its plan has errors. They may be a rival's work in progress, so it asks only who is in the way. */
  lookOnly: boolean;
  /** On the pipeline's own cluster: the id that a run of its name usually has. */
  usualId?: string;
}

export type Rival = { owner: WorkflowRef; namespace: string } & Verdict;

export interface Reserved {
  /** Unless one of them is `busy`, the reservation is made. It stands beside theirs until they have handed over. */
  rivals: Rival[];
  findings: Finding[];
}

interface Site extends Pick<Context, 'api'> {
  client: Client;
  /** The only namespaces in which the worker may act. */
  namespaces?: string[];
}

const isSameRun = (a: WorkflowRef, b: WorkflowRef): boolean => a.firstRunId === b.firstRunId;
const union = (...lists: string[][]): string[] => [...new Set(lists.flat())];

function commonOf({ namespaces }: Site): string {
  return !namespaces || namespaces.includes(COMMON_NAMESPACE) ? COMMON_NAMESPACE : (namespaces.toSorted()[0] ?? '');
}

/** Takes a pipeline's lock on one cluster. Namespaces go in order, so that of two runs one gets all of them. */
export async function reserve(site: Site, task: ReserveTask): Promise<Reserved> {
  const bid = new Bid(site, task, await temporalOf(site.client));
  const reachable = task.scopes.filter(({ namespace }) => !namespace || (site.namespaces?.includes(namespace) ?? true));
  const unplaced: Scope[] = [];
  await bid.lookForUnlocked();
  for (const scope of reachable.toSorted((a, b) => (a.namespace ?? '').localeCompare(b.namespace ?? '')))
    if (!scope.namespace || !(await bid.file(scope.namespace, scope.objects))) unplaced.push(scope);

  const common = commonOf(site);
  const unplacedObjects = unplaced.flatMap(({ objects }) => objects);
  const findings: Finding[] = [];
  if (unplaced.length === 0) await bid.look(common);
  else if (!(await unless([403], bid.file(common, unplacedObjects))))
    findings.push(
      warning(
        'Unchecked',
        'Nothing keeps another pipeline from the objects that are in no namespace, or in one that is still to be created.',
        `Let Rollward's account get, create, update and delete Leases in namespace ${common}.`,
      ),
    );
  // A run that came after such a namespace was created has reserved there, and may have missed our reservation.
  for (const { namespace } of unplaced) if (namespace) await bid.look(namespace);
  return { rivals: [...bid.rivals.values()], findings };
}

/** Describing a namespace takes a right of its own. */
async function temporalOf(client: Client): Promise<string | undefined> {
  const described = await client.workflowService
    .describeNamespace({ namespace: client.options.namespace })
    .catch(() => undefined);
  return described?.namespaceInfo?.id ?? undefined;
}

class Bid {
  readonly rivals = new Map<string, Rival>();
  readonly #api: KubeApi;
  readonly #client: Client;
  readonly #task: ReserveTask;
  readonly #temporal: string | undefined;
  readonly #names: string[];
  readonly #objects: Set<string>;

  constructor({ api, client }: Site, task: ReserveTask, temporal: string | undefined) {
    this.#api = api;
    this.#client = client;
    this.#task = task;
    this.#temporal = temporal;
    // With no name, only the very same request is known to be the same application.
    this.#names = task.homes.map((home) => digest([home, task.name === UNNAMED ? task.digest : task.name]));
    this.#objects = new Set(task.scopes.flatMap(({ objects }) => objects));
  }

  get #isBusy(): boolean {
    return [...this.rivals.values()].some(({ action }) => action === 'busy');
  }

  async look(namespace: string): Promise<void> {
    await this.#judge(namespace, (await unless([403], readReservations(this.#api, namespace))) ?? []);
  }

  /** Gives false if there is no such namespace. */
  async file(namespace: string, objects: string[]): Promise<boolean> {
    if (this.#task.lookOnly) return this.look(namespace).then(() => true);
    const { workflow: owner } = this.#task;
    return amendReservations(this.#api, namespace, async (found) => {
      const others = await this.#judge(namespace, found);
      if (this.#isBusy) return found;
      const own = found.find((reservation) => isSameRun(reservation.owner, owner));
      const filed = {
        owner,
        temporal: this.#temporal,
        names: this.#names,
        objects: union(own?.objects ?? [], objects),
      };
      return [...others, { ...filed, requests: own?.requests ?? [] }];
    });
  }

  /** A run that release 0.1.0 began has no reservation, and is found by its id. */
  async lookForUnlocked(): Promise<void> {
    const { usualId, workflow, homes, name, digest } = this.#task;
    if (usualId === undefined || usualId === workflow.workflowId) return;
    const run = await this.#client.workflow
      .getHandle(usualId)
      .describe()
      .catch((thrown: unknown) => {
        if (!(thrown instanceof WorkflowNotFoundError)) throw thrown;
      });
    const memo = run?.memo?.[MEMO_KEY] as Memo | undefined;
    if (!run || !isRunning(run) || !memo?.owner || memo.reserves || !homes.includes(memo.namespace ?? '')) return;
    if (name === UNNAMED && memo.digest !== digest) return;
    const owner = { workflowId: usualId, firstRunId: run.raw.workflowExecutionInfo?.firstRunId || run.runId };
    await this.#meet(owner, memo.namespace ?? '', { sameName: true, known: true });
  }

  /** Notes those that are in the way, and gives the others' reservations whose owners may still be running. */
  async #judge(namespace: string, found: Reservation[]): Promise<Reservation[]> {
    const kept: Reservation[] = [];
    for (const reservation of found.filter(({ owner }) => !isSameRun(owner, this.#task.workflow))) {
      const { owner, temporal, names, objects } = reservation;
      const standing = await standingOf(this.#client, { type: 'workflow', ...owner });
      const elsewhere = temporal !== undefined && this.#temporal !== undefined && temporal !== this.#temporal;
      if (standing === 'ended' || (standing === 'unknown' && !elsewhere)) continue;
      const sameName = names.some((name) => this.#names.includes(name));
      const clashes = sameName || objects.some((object) => this.#objects.has(object));
      // A run on another server cannot be asked to hand over, so its reservation is simply taken.
      if (clashes && standing === 'unknown' && this.#task.replaces) continue;
      if (clashes) await this.#meet(owner, namespace, { sameName, known: standing === 'running' });
      kept.push(reservation);
    }
    return kept;
  }

  async #meet(
    owner: WorkflowRef,
    namespace: string,
    { sameName, known }: { sameName: boolean; known: boolean },
  ): Promise<void> {
    if (this.rivals.has(owner.firstRunId)) return;
    const stance: Conflict['stance'] = known ? await stanceOf(this.#client, owner.workflowId) : 'unknown';
    const verdict = judgeRival({ workflowId: owner.workflowId, namespace, sameName, stance }, this.#task.replaces);
    this.rivals.set(owner.firstRunId, { owner, namespace, ...verdict });
  }
}

export interface UnreserveTask {
  workflow: WorkflowRef;
  namespaces: string[];
  /** The run that inherits the undo, and with it the objects. */
  heir?: WorkflowRef;
}

export async function unreserve(site: Site, { workflow, namespaces, heir }: UnreserveTask): Promise<object> {
  const giveUp = (found: Reservation[]): Reservation[] => {
    const own = found.find(({ owner }) => isSameRun(owner, workflow));
    const rest = found.filter((reservation) => reservation !== own);
    if (!own || !heir) return rest;
    const theirs = rest.find(({ owner }) => isSameRun(owner, heir));
    const objects = union(own.objects, theirs?.objects ?? []);
    const requests = [...own.requests, ...(theirs?.requests ?? [])];
    return [
      ...rest.filter((reservation) => reservation !== theirs),
      { ...own, ...theirs, owner: heir, objects, requests },
    ];
  };
  // Where it may not write, it has reserved nothing.
  for (const namespace of union(namespaces, [commonOf(site)]))
    if (site.namespaces?.includes(namespace) ?? true)
      await unless([403], amendReservations(site.api, namespace, giveUp));
  return {};
}

const POLL_MS = 2000;

/** Returns when it is worth trying again: the rival has ended, has lost its reservation, or can be superseded. */
export async function awaitRival(
  { api, signal }: Context,
  client: Client,
  { owner, namespace, until }: Rival,
): Promise<object> {
  if (until === 'ended') {
    await client.withAbortSignal(signal, () => awaitResult(client, owner));
    return {};
  }
  const isInTheWay = async (): Promise<boolean> =>
    until === 'gone'
      ? (await readReservations(api, namespace)).some((reservation) => isSameRun(reservation.owner, owner))
      : (await standingOf(client, { type: 'workflow', ...owner })) === 'running' &&
        (await stanceOf(client, owner.workflowId)) === 'working';
  do await sleep(POLL_MS, undefined, { signal });
  while (await isInTheWay());
  return {};
}
