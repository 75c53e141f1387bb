// A controller replaces a pod that is taken from it, and stops one when it is scaled down, and no write does both at
// once. So in between it is made to replace pods with stand-ins, which never start, and which it stops before any other.
import { ApiError, hasStatus } from '../../kubernetes/api-error.js';
import type { Kind } from '../../kubernetes/resources.js';
import type { Source } from '../../kubernetes/source.js';
import { MOST_DOOMED } from '../../lock/doomed-pods.js';
import { MARK_ANNOTATIONS } from '../../lock/fence.js';
import { isStandIn, makesStandIns, withoutStandIns, withStandIns } from '../../manifests/stand-ins.js';
import { omit } from '../../model/json.js';
import { annotate, type Controller, type Pod, withSpec } from '../../model/kubernetes.js';
import { formatTarget } from '../../model/target.js';
import type { Drain } from '../../model/traffic.js';
import { surplusOf } from '../../planning/routing/surplus.js';
import { isActive, isReady } from '../../planning/scaling/readiness.js';
import type { Resize } from '../../planning/scaling/verdict.js';
import { untilSeen } from '../../workloads/common.js';
import { dismissStandIns } from '../../workloads/stand-ins.js';
import type { RouterSession } from '../router.js';
import { detached } from './note.js';

/** How the API server answers for a webhook or a policy that refuses a write. */
const REFUSALS = [400, 403, 422];

/** Writes a controller's size. `controller` may have changed annotations, which are written with it. */
export async function scaleDraining(
  session: RouterSession,
  controller: Controller,
  replicas: number,
): Promise<Controller | undefined> {
  const { drain } = session.record.resolution;
  if (!drain || replicas >= controller.spec.replicas) return session.fence.write(withSpec(controller, { replicas }));
  const annotations = omit(controller.metadata.annotations, ...MARK_ANNOTATIONS);
  const shrink = new Shrink(session, drain, controller, replicas);
  return shrink.run((live) => withSpec(annotate(live, annotations), { replicas }));
}

/**
 * Puts stand-ins in the place of the pods that a controller would lose at this size, for a scale-down that its workload
 * is about to make. Gives false if the controller has another size by now.
 */
export async function detachSurplus(
  session: RouterSession,
  controller: Controller,
  replicas: number,
): Promise<boolean> {
  const { drain } = session.record.resolution;
  if (!drain || replicas >= controller.spec.replicas) return true;
  return (await new Shrink(session, drain, controller, replicas).run()) !== undefined;
}

/** The same for several controllers, one after another. After a false, the scale-down would stop pods that serve. */
export async function detachEach(session: RouterSession, resizes: Resize[]): Promise<boolean> {
  for (const { controller, replicas } of resizes)
    if (!(await detachSurplus(session, controller, replicas))) return false;
  return true;
}

interface Look {
  live: Controller;
  /** The pods that may serve, and that the controller has no room for at the smaller size. */
  surplus: Pod[];
  /** How many stand-ins the smaller size would leave, as where they have replaced pods that someone deleted. */
  strays: number;
  /** It has made all the pods that it is going to. */
  isFull: boolean;
}

type Change = (live: Controller) => Controller;

/** One controller's way to a smaller size. Each write stands if the attempt dies, and the next goes on from there. */
class Shrink {
  readonly #session: RouterSession;
  readonly #drain: Drain;
  readonly #controller: Controller;
  readonly #replicas: number;

  constructor(session: RouterSession, drain: Drain, controller: Controller, replicas: number) {
    this.#session = session;
    this.#drain = drain;
    this.#controller = controller;
    this.#replicas = replicas;
  }

  /** Gives nothing if the controller has another size by now. */
  async run(resize?: Change): Promise<Controller | undefined> {
    const { pacing } = this.#session.driver;
    const look = await this.#look(this.#session.fence.live);
    if (!look) return undefined;
    if (look.surplus.length === 0 && look.isFull && !makesStandIns(look.live)) return this.#finish(resize);

    const swap = async (isPaused: boolean): Promise<Controller | undefined> => {
      await this.#swap(Math.max(look.surplus.length, look.live.spec.replicas - this.#replicas));
      // A paused workload would undo a new size.
      return this.#finish(isPaused ? undefined : resize);
    };
    if (pacing.style !== 'holding') return swap(false);
    const swapped = await pacing.whileTemplateDiffers(this.#session, look.live, swap);
    return resize && swapped?.spec.replicas === this.#controller.spec.replicas ? this.#finish(resize) : swapped;
  }

  async #look(source: Source): Promise<Look | undefined> {
    const { kind, metadata, spec } = this.#controller;
    const live = await source.get<Controller>(kind as Kind, metadata.name);
    if (live?.spec.replicas !== spec.replicas) return undefined;
    const pods = (await source.ownedBy<Pod>('Pod', live)).filter(isActive);
    const { undrained = [] } = this.#session.record;
    const serving = pods.filter((pod) => !isStandIn(pod) && !undrained.includes(pod.metadata.name));
    const cannotCreate = live.status?.conditions?.some(({ type }) => type === 'ReplicaFailure') ?? false;
    return {
      live,
      surplus: surplusOf(serving, this.#replicas),
      strays: pods.filter(isStandIn).length - (spec.replicas - this.#replicas),
      isFull: pods.length >= spec.replicas || cannotCreate,
    };
  }

  /** Takes at most `most` pods, so it ends even where their replacements are no stand-ins. */
  async #swap(most: number): Promise<void> {
    const { fence } = this.#session;
    for (let left = most; left > 0; ) {
      const look = await this.#look(fence.live);
      if (!look) return;
      const doomed = look.surplus.slice(0, Math.min(left, MOST_DOOMED));
      if (doomed.length === 0 && look.isFull) return;
      if (!(await this.#askForStandIns(look.live, doomed))) continue;
      const taken = await Promise.all(doomed.map((pod) => this.#take(pod)));
      const gone = doomed.filter((_, index) => taken[index]).map(({ metadata }) => metadata.name);
      left -= gone.length;
      // A controller that saw the smaller size first would stop a pod that serves.
      const isRefilled = await this.#session.briefly(async (source) => {
        const pods = (await source.ownedBy<Pod>('Pod', look.live)).filter(isActive);
        return (
          pods.every(({ metadata }) => !gone.includes(metadata.name)) && (await this.#look(source))?.isFull !== false
        );
      });
      if (!isRefilled && doomed.length === 0) return;
    }
  }

  /** Also names the `doomed` pods in the controller's token. Gives false if the controller has changed since it was read. */
  async #askForStandIns(live: Controller, doomed: Pod[]): Promise<boolean> {
    const { fence, record } = this.#session;
    // A pod that names its node is not scheduled. Its kubelet would reject a stand-in, and the controller make another.
    const changed = live.spec.template.spec?.nodeName ? live : withStandIns(live, record.id);
    const written = await fence.write(changed, doomed).catch((thrown: unknown) => {
      if (!hasStatus(thrown, ...REFUSALS)) throw thrown;
      return fence.write(live, doomed);
    });
    await untilSeen(this.#session, written);
    return written !== undefined;
  }

  /** An unready pod needs no drain. Its deletion is refused if it has turned ready since, which a controller's is not. */
  #take(pod: Pod): Promise<boolean> {
    const { fence, record } = this.#session;
    const lock = { id: record.id, targets: record.targets.map(formatTarget) };
    return isReady(pod) ? fence.updatePod(() => detached(pod, this.#drain, lock, Date.now())) : fence.deletePod(pod);
  }

  /** Gives the controller its own template again. Any pod that it will now stop undrained is first named in the lock. */
  async #finish(resize?: Change): Promise<Controller | undefined> {
    const session = this.#session;
    for (;;) {
      const look = await this.#look(session.fence.live);
      if (!look) return undefined;
      // With its own template and its present size, it would fill the gap with a pod that serves.
      if (!resize && !look.isFull && makesStandIns(look.live))
        throw new ApiError(503, `The controller of ${look.live.metadata.name} has not replaced its drained pods yet.`);
      const names = look.surplus.map(({ metadata }) => metadata.name);
      if (names.length > 0)
        session.record = await session.fence.amend((lock) => ({
          ...lock,
          undrained: [...new Set([...(lock.undrained ?? []), ...names])],
        }));
      const own = withoutStandIns(look.live);
      const written = own === look.live && !resize ? own : await session.fence.write(resize?.(own) ?? own);
      // At the smaller size no stand-in is wanted, and one may have replaced a deleted pod since the look.
      if (resize || look.strays > 0) await dismissStandIns(session, written, resize ? Infinity : look.strays);
      if (written) return written;
    }
  }
}
