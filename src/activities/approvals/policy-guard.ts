import type { KubeApi } from '../../kubernetes/api.js';
import { liveSource } from '../../kubernetes/source.js';
import { findLock, type LockRef } from '../../lock/lease.js';
import type { ApprovalsConfig } from '../../model/approvals-schema.js';
import { digest, sameValue } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import type { Permit } from '../../model/permit.js';
import { runToken, type SnapshotRef } from '../../model/pipeline.js';
import type { ChangeSummary } from '../../model/plan.js';
import {
  covers,
  type Demand,
  describePolicy,
  isApprovalOf,
  isMet,
  isPolicyGate,
  narrowedTo,
  type Place,
  type Policy,
  policiesFor,
  type Written,
} from '../../model/policy.js';
import type { ReleaseName } from '../../model/release.js';
import { isAbout, type Statement } from '../../model/statement.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { readLedger } from '../release/store.js';
import { callersLineage, type Lineage } from './lineage.js';
import { openStatement } from './verify.js';

/** What an activity is about to do. */
export interface Intent {
  written: Written[];
  change: ChangeSummary;
  places: Place[];
  /** Of a plan: all that decides the change, beside the run's input. The run's own approval must be for just this. */
  basis?: unknown;
  /** It only puts back what is remembered here. */
  restores?: SnapshotRef;
  /** It belongs to the rollback of this release's open revision. */
  rollsBack?: ReleaseName;
}

/** The activity answers with the demand, and the workflow calls it again when the gates have opened. */
export class ApprovalNeeded extends Error {
  override readonly name = 'ApprovalNeeded';
  readonly demand: Demand;

  constructor(demand: Demand) {
    super(demand.policies.map(describePolicy).join(' '));
    this.demand = demand;
  }
}

interface Setting {
  api: KubeApi;
  approvals: ApprovalsConfig;
  consoleUrl?: string;
  /** Gives a digest under each of the keys that encrypt payloads. */
  keyed: (digest: string) => string[];
}

/** The fields by which a task says whose it is. */
interface Claims {
  permit?: Permit;
  workflow?: WorkflowRef;
  lock?: LockRef;
  request?: { namespace?: string };
  ref?: SnapshotRef;
}

const MOST_PLACES = 20;

/** Holds one activity to the worker's policies. It takes the workflow's word for nothing. */
export class PolicyGuard {
  readonly #setting: Setting;
  readonly #claims: Claims;

  constructor(setting: Setting, claims: Claims) {
    this.#setting = setting;
    this.#claims = claims;
  }

  /**
   * A lock is taken only with the approvals, so its owner may do all that follows, in either direction. That holds only
   * if no other workflow can pass for the owner, and only in the lock's namespace.
   */
  async checkCaller(): Promise<void> {
    const { workflow, lock, request, ref } = this.#claims;
    const named = [request, ref].flatMap((each) => each?.namespace ?? []);
    if (lock && named.some((namespace) => namespace !== lock.namespace))
      throw problem('ApprovalNeeded', `A lock in namespace ${lock.namespace} holds in no other.`, 'Start a rollout.');
    const owner = lock && (await this.#ownerOf(lock));
    if (!owner && !workflow) return;
    const { caller } = await callersLineage();
    if (sameValue(workflow ?? caller, caller) && (!owner || sameValue(owner, { type: 'workflow', ...caller }))) return;
    throw problem('ApprovalNeeded', `Workflow ${caller.workflowId} acts in the name of another.`, 'Start a rollout.');
  }

  /** Nothing where no policy applies, or where the fence will refuse the call anyway. */
  async #ownerOf({ namespace, target, id, epoch }: LockRef): Promise<object | undefined> {
    if (this.applyingTo([namespace]).length === 0) return undefined;
    const record = (await findLock(liveSource(this.#setting.api, namespace), target))?.record;
    return record?.id === id && record.epoch === epoch ? record.owner : undefined;
  }

  applyingTo(written: Written[]): Policy[] {
    return policiesFor(this.#setting.approvals.policies, written).map((policy) => narrowedTo(policy, written));
  }

  /** Throws `ApprovalNeeded`, so that the run waits at a gate. */
  async require(intent: Intent): Promise<void> {
    const demand = await this.demandFor(intent);
    if (demand) throw new ApprovalNeeded(demand);
  }

  /** Throws a `Problem`. It is for tidying up, which a run does without rather than wait for. */
  async requireNow(intent: Pick<Intent, 'written' | 'rollsBack'>, remedy: string): Promise<void> {
    const demand = await this.demandFor({ ...intent, change: { images: [], fields: [] }, places: [] });
    if (demand) throw problem('ApprovalNeeded', demand.policies.map(describePolicy).join(' '), remedy);
  }

  async demandFor(intent: Intent): Promise<Demand | undefined> {
    const { approvals, consoleUrl, keyed } = this.#setting;
    const { written, change, basis } = intent;
    const policies = policiesFor(approvals.policies, written);
    if (policies.length === 0) return undefined;

    const lineage = await callersLineage();
    const plain = digest([lineage.caller, basis ?? change]);
    const digests = [...keyed(plain), plain];
    const statements = (await this.#statements(lineage)).filter(
      (statement) =>
        basis === undefined ||
        !isAbout(statement, lineage.caller) ||
        digests.some((own) => isApprovalOf(statement, own)),
    );
    const unapproved = policies.filter((policy) => !isMet(policy, statements));
    const homes = unapproved.length > 0 ? await this.#homesOfTheWayBack(intent, lineage) : [];
    // A record that is kept outside a policy's namespaces could have been written by anyone.
    const unmet = unapproved.filter((policy) => !homes.some((home) => covers(policy, home)));
    if (unmet.length === 0) return undefined;
    const places = new Map(intent.places.map((place) => [JSON.stringify(place), place]));
    return {
      version: 1,
      policies: unmet.map((policy) => narrowedTo(policy, written)),
      change,
      digest: digests[0] ?? plain,
      places: [...places.values()].slice(0, MOST_PLACES),
      consoleUrl,
    };
  }

  /** The permit's approvals that a console has signed for a policy's gate, of the caller or of a real parent. */
  async #statements({ runs }: Lineage): Promise<Statement[]> {
    const { publicKeys } = this.#setting.approvals;
    const signed = this.#claims.permit?.approvals ?? [];
    const opened = await Promise.all(signed.map((each) => openStatement(each, publicKeys)));
    return opened
      .flatMap((statement) => statement ?? [])
      .filter(({ signal, gate }) => signal === 'approve' && isPolicyGate(gate))
      .filter((statement) => runs.some((run) => isAbout(statement, run)));
  }

  /** The namespaces whose records show that the caller only takes back what it or a real parent has done. */
  async #homesOfTheWayBack({ restores, rollsBack }: Intent, { caller, runs, isLoneApply }: Lineage): Promise<string[]> {
    const { api } = this.#setting;
    const { undoes } = this.#claims.permit ?? {};
    const isOwn = (key: string): boolean => runs.some((run) => key.startsWith(runToken(run)));
    const homes: string[] = [];
    if (restores && (isLoneApply || isOwn(restores.key))) homes.push(restores.namespace);
    if (rollsBack && sameValue((await readLedger(api, rollsBack))?.open?.workflow, caller))
      homes.push(rollsBack.namespace);
    if (undoes && isOwn(undoes.key) && (await readLedger(api, undoes))?.staged?.key === undoes.key)
      homes.push(undoes.namespace);
    return homes;
  }
}
