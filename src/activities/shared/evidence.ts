import { ApiError, hasStatus } from '../../kubernetes/api-error.js';
import type { Fence } from '../../lock/fence.js';
import type { Finding } from '../../model/findings.js';
import type { Controller, KubeObject } from '../../model/kubernetes.js';
import { type Evidence, type KubeEvent, NO_EVIDENCE } from '../../planning/diagnosis/evidence.js';
import { refusalOf } from '../../planning/diagnosis/refusal.js';
import type { Unhealthy } from '../../planning/diagnosis/unhealthy.js';
import type { ClusterNode } from '../../planning/preflight/situation.js';

interface Lease extends KubeObject {
  spec?: { holderIdentity?: string };
}

/** A rollout's fence, or as much of one as it takes to read. */
type Site = Pick<Fence, 'api'> & Partial<Pick<Fence, 'touch'>> & { ref: { namespace: string } };

const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 30_000;
/** The most that a rollback waits for evidence. */
const PATIENCE_MS = 2000;
const NUDGE_EVERY_MS = 3000;

/** Looks beyond the watches when something is wrong. What it cannot read costs evidence, and nothing else. */
export class EvidenceReader {
  gathered: Evidence = NO_EVIDENCE;
  readonly #fence: Site;
  #reading = Promise.resolve();
  #nextAt = 0;
  #pauseMs = FIRST_PAUSE_MS;
  #nudgedAt: number | undefined;

  constructor(fence: Site) {
    this.#fence = fence;
  }

  /** Reads in the background, ever less often, so that a slow answer holds up no step. */
  follow(unhealthy: () => Unhealthy): void {
    if (Date.now() < this.#nextAt) return;
    const found = unhealthy();
    if (found.objects.length + found.nodes.length === 0) return;
    this.#nextAt = Date.now() + this.#pauseMs;
    this.#pauseMs = Math.min(LONGEST_PAUSE_MS, this.#pauseMs * 2);
    this.#reading = this.gather(found);
  }

  /** Reads now, because a rollback is about to delete the pods. It never throws. */
  async gather({ objects, nodes, leases }: Unhealthy): Promise<void> {
    const { namespace } = this.#fence.ref;
    const earlier = this.#reading;
    const api = this.#fence.api.until(AbortSignal.timeout(PATIENCE_MS));
    const [events, downNodes, held] = await Promise.all([
      this.#read('list events', objects, async ({ metadata: { uid = '' } }) => {
        const fieldSelector = `involvedObject.uid=${uid}`;
        return (await api.list<KubeEvent>({ kind: 'Event', namespace, fieldSelector })).items;
      }),
      this.#read('get nodes', nodes, async (name) => {
        const node = await api.get<ClusterNode>('Node', undefined, name);
        const ready = node?.status?.conditions?.find(({ type }) => type === 'Ready');
        if (!ready || ready.status === 'True') return [];
        return [[name, `node ${name} has Ready=${ready.status}. ${ready.message ?? ''}`.trim()] as const];
      }),
      this.#read('list leases', leases ? [namespace] : [], async () => {
        const { items } = await api.list<Lease>({ kind: 'Lease', namespace });
        return items.map(({ metadata, spec }) => ({ name: metadata.name, holder: spec?.holderIdentity ?? '' }));
      }),
    ]);
    // So that an older answer cannot land on a newer one.
    await earlier;
    this.gathered = {
      ...this.gathered,
      ...(events && { events }),
      ...(downNodes && { downNodes: Object.fromEntries(downNodes) }),
      ...(held && { leases: held }),
    };
  }

  /** After refusals a controller backs off for up to 16 minutes, but any write to it makes it try at once. */
  async nudge(controller: Controller | undefined): Promise<void> {
    if (!controller || !refusalOf(controller)) {
      this.#nudgedAt = undefined;
      this.gathered = { ...this.gathered, retried: false };
      return;
    }
    if (Date.now() - (this.#nudgedAt ?? 0) < NUDGE_EVERY_MS) return;
    if (this.#nudgedAt !== undefined) this.gathered = { ...this.gathered, retried: true };
    // Whatever refuses the pods may refuse this too. A conflict is no loss: that write has woken the controller.
    await this.#fence.touch?.(controller).catch((thrown: unknown) => {
      if (!(thrown instanceof ApiError)) throw thrown;
    });
    this.#nudgedAt = Date.now();
  }

  /** Adds to a finding what could not be looked at. */
  qualify(finding: Finding): Finding {
    const gaps = this.gathered.forbidden.map((what) => `evidence may be missing: Rollward may not ${what}`);
    return { ...finding, evidence: [...finding.evidence, ...gaps] };
  }

  async #read<T, R>(what: string, subjects: T[], read: (subject: T) => Promise<R[]>): Promise<R[] | undefined> {
    try {
      const found = (await Promise.all(subjects.map(read))).flat();
      if (subjects.length > 0) this.#forbid(what, false);
      return found;
    } catch (thrown) {
      this.#forbid(what, hasStatus(thrown, 403));
      return undefined;
    }
  }

  #forbid(what: string, forbidden: boolean): void {
    const others = this.gathered.forbidden.filter((other) => other !== what);
    this.gathered = { ...this.gathered, forbidden: forbidden ? [...others, what].sort() : others };
  }
}
