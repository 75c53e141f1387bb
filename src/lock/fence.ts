import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import { returnFields } from '../kubernetes/field-ownership.js';
import type { Kind } from '../kubernetes/resources.js';
import { liveSource, type Source } from '../kubernetes/source.js';
import { createOrTakeBack } from '../kubernetes/take-back.js';
import { hasManagersNoted, withFieldsReturned, withManagersNoted } from '../manifests/ownership/loan.js';
import { valueAt } from '../model/json.js';
import { annotate, controllerOf, type KubeObject, type Pod, type Workload } from '../model/kubernetes.js';
import { formatTarget, isBare } from '../model/target.js';
import { doomOf, spare } from './doomed-pods.js';
import { LockLost } from './interruptions.js';
import {
  describeOwner,
  type Ending,
  findLock,
  type Lock,
  type LockRecord,
  type LockRef,
  rewriteLock,
} from './lease.js';
import { moveVersion, withoutMark } from './move-version.js';
import { noteOfVersion, type Restamp, restampOf, TOKEN_ANNOTATION, versionIn } from './stamps.js';

export const WAY_OUT_ANNOTATION = 'rollward/way-out';
/** What an object has from a rollout's first write to it until its last. */
export const MARK_ANNOTATIONS = [TOKEN_ANNOTATION, WAY_OUT_ANNOTATION];

export function withoutToken<T extends KubeObject>(object: T): T {
  return annotate(object, { [TOKEN_ANNOTATION]: undefined, [WAY_OUT_ANNOTATION]: undefined });
}

export function hasToken(object: KubeObject, lockId?: string): boolean {
  return object.metadata.annotations?.[TOKEN_ANNOTATION]?.startsWith(lockId ?? '') ?? false;
}

/**
 * The only way in which a workload is written. An attempt that timed out may still be running, so each write
 *
 * 1. starts from an object as it was read,
 * 2. is refused if that object's token is of a later step,
 * 3. confirms that the lock is ours and open, and
 * 4. is conditional on the object's resourceVersion, and leaves its own token.
 *
 * Whoever changes course first moves every object's resourceVersion, which stops an attempt that is between 3 and 4.
 * A pod has no token, so its workload's names it before it is deleted, and whoever replaces that token moves the pod's too.
 */
export class Fence<State = unknown> {
  readonly api: KubeApi;
  readonly live: Source;
  readonly ref: LockRef;
  readonly step: number;
  onRestamp?: (restamp: Restamp) => Promise<void>;
  /** Written beside each token. A ReplicaSet needs it too: `kubectl rollout undo` gives its annotations to the Deployment. */
  wayOut?: () => string;
  #closing = false;

  constructor(api: KubeApi, ref: LockRef, step: number) {
    this.api = api;
    this.live = liveSource(api, ref.namespace);
    this.ref = ref;
    this.step = step;
  }

  async confirm(source: Source = this.live): Promise<Lock<State>> {
    const lock = await findLock(source, this.ref.target);
    const subject = `The lock on ${formatTarget(this.ref.target)}`;
    if (!lock)
      throw new LockLost(`${subject} has gone: a later rollout or rollward recover ended this one, or it was deleted.`);
    const { id, epoch, owner, ending } = lock.record;
    if (id !== this.ref.id || epoch !== this.ref.epoch)
      throw new LockLost(`${subject} was taken over by ${describeOwner(owner)}.`);
    if (ending && !this.#closing) throw new LockLost(`${subject} is closed.`);
    return lock as Lock<State>;
  }

  async amend(change: (record: LockRecord<State>) => LockRecord<State>): Promise<LockRecord<State>> {
    for (;;) {
      const lock = await this.confirm();
      const written = await rewriteLock(this.api, lock, change(lock.record));
      if (written) return written.record;
    }
  }

  /** An `amend` that is refused once a later step has changed course, since that step relies on what it read then. */
  amendOnCourse(change: (record: LockRecord<State>) => LockRecord<State>): Promise<LockRecord<State>> {
    return this.amend((record) => {
      if (record.course?.epoch === this.ref.epoch && record.course.step > this.step)
        throw new LockLost('A later step has changed course.');
      return change(record);
    });
  }

  /** Gives the record with all that earlier steps have borrowed. The objects must have been stamped first. */
  takeCourse(): Promise<LockRecord<State>> {
    return this.amendOnCourse((record) => ({ ...record, course: { epoch: this.ref.epoch, step: this.step } }));
  }

  /** From here on, only a fence that has also been closed can write. The first ending stands. */
  close(ending: Ending): Promise<LockRecord<State>> {
    this.#closing = true;
    return this.amend((record) => ({ ...record, ending: record.ending ?? ending }));
  }

  /**
   * Writes a changed copy of an object that was read. Gives `undefined` if the object has changed since.
   * `doomed` are the pods that `deletePod` or `updatePod` is to be called for.
   */
  async write<T extends KubeObject>(changed: T, doomed: Pod[] = []): Promise<T | undefined> {
    const dooms = doomed.map(doomOf);
    await this.#mayWrite(changed, dooms);
    return this.#replace(changed, dooms.map((doom) => `/${doom}`).join(''));
  }

  async #replace<T extends KubeObject>(changed: T, notes: string, meant?: string): Promise<T | undefined> {
    const stamped = this.#stamp(await this.#borrow(changed), notes);
    const stored = await unless([404, 409], this.api.replace(stamped));
    await this.#acceptStamp(changed, stored, meant);
    return stored;
  }

  async #acceptStamp(sent: KubeObject, stored: KubeObject | undefined, meant?: string): Promise<void> {
    const restamp = stored && restampOf(sent, stored, meant);
    if (restamp) await this.onRestamp?.(restamp);
  }

  /** A write that changes only the token, to wake the object's controller. */
  async touch(object: KubeObject): Promise<void> {
    await this.#mayWrite(object);
    await this.#replace(object, `/${object.metadata.resourceVersion ?? ''}`);
  }

  /** Reads, changes and writes until it gets through. Gives `undefined` if there is no such object. */
  update<T extends KubeObject>(
    kind: Kind,
    name: string,
    change: (object: T) => T | Promise<T>,
  ): Promise<T | undefined> {
    return this.#untilWritten<T>(kind, name, async (object) => this.write(await change(object)));
  }

  /** An `update` that gives the workload the template of a version. */
  bringIn<T extends Workload>(
    kind: Kind,
    name: string,
    version: string | undefined,
    change: (object: T) => T | Promise<T>,
  ): Promise<T | undefined> {
    return this.#untilWritten<T>(kind, name, async (object) => {
      const changed = await change(object);
      await this.#mayWrite(changed);
      // Only a write that changes the template is sure to make the next generation.
      const note = version && versionIn(changed) !== versionIn(object) ? noteOfVersion(object, version) : '';
      return this.#replace(changed, note, version);
    });
  }

  /** The last write to an object: it takes the token away, always moves the resourceVersion, and returns the fields. */
  async release<T extends KubeObject>(
    kind: Kind,
    name: string,
    change: (object: T) => T = (object) => object,
  ): Promise<T | undefined> {
    let found: string | undefined;
    const released = await this.#untilWritten<T>(kind, name, async (object) => {
      found ??= object.metadata.resourceVersion;
      await this.#mayWrite(object);
      const changed = withoutMark(withoutToken(change(object)));
      // With no note to keep for the fields that this write takes, it can return the others at once.
      const last = hasManagersNoted(changed) ? withManagersNoted(changed) : withFieldsReturned(changed);
      const written = await unless([404, 409], this.api.replace(last));
      if (!written || written.metadata.resourceVersion !== found) return written;
      // It is then read again, since what moved it may have been the very write that was to be stopped.
      await moveVersion(this.api, written);
      return undefined;
    });
    // A token is that of a later rollout, which will return them itself.
    await returnFields(this.api, released, (live) => !hasToken(live));
    return released;
  }

  /** Does nothing if the object exists. `meant` is the version of a workload. */
  async create(object: KubeObject, meant?: string): Promise<void> {
    await this.confirm();
    const { created, late } = await createOrTakeBack(
      this.api,
      (api) => unless([409], api.create(this.#stamp(object, meant && noteOfVersion(object, meant)))),
      (api, created) => this.#takeBackIfLate(api, object, created),
    );
    if (late) await this.confirm();
    await this.#acceptStamp(object, created, meant);
  }

  async #takeBackIfLate(api: KubeApi, { kind, metadata }: KubeObject, created?: KubeObject): Promise<boolean> {
    const source = liveSource(api, this.ref.namespace);
    const record = (await findLock(source, this.ref.target))?.record;
    if (record?.id === this.ref.id && !record.ending) return false;
    // A conflict may be with our own request, whose reply was lost. That is not certain, so only an empty one goes.
    const isOurs = (live: KubeObject): boolean =>
      created
        ? live.metadata.uid === created.metadata.uid
        : record?.id !== this.ref.id && valueAt(live, ['spec', 'replicas']) === 0;
    for (;;) {
      const live = await source.get(kind as Kind, metadata.name);
      if (!live || live.metadata.deletionTimestamp || !isOurs(live) || !hasToken(live, this.ref.id)) return true;
      await unless([409], api.delete(live));
    }
  }

  /** A controller that somebody has scaled up again is serving, and stays. */
  async deleteIfEmpty(kind: Kind, name: string): Promise<void> {
    await this.#untilWritten<Workload>(kind, name, async (object) => {
      if (object.spec.replicas > 0) return object;
      await this.#mayWrite(object);
      return (await this.#delete(object)) ? object : undefined;
    });
  }

  /** Gives false if the pod has changed since it was read. */
  async deletePod(pod: Pod): Promise<boolean> {
    await this.confirm();
    return this.#delete(pod);
  }

  /** Writes a changed copy of a pod that the workload's token names. Gives false if the pod has changed since it was read. */
  async updatePod(changed: (lease: KubeObject) => Pod): Promise<boolean> {
    const { lease } = await this.confirm();
    return (await unless([404, 409], this.api.replace(changed(lease)))) !== undefined;
  }

  /** Returns false if the object has changed since it was read. */
  async #delete(object: KubeObject): Promise<boolean> {
    const deletion = this.api.delete(object).then(() => true);
    return (await unless([409], deletion)) ?? false;
  }

  async #untilWritten<T extends KubeObject>(
    kind: Kind,
    name: string,
    attempt: (object: T) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    for (;;) {
      const object = await this.live.get<T>(kind, name);
      const written = object && (await attempt(object));
      if (written || !object) return written;
    }
  }

  async #mayWrite({ metadata }: KubeObject, stillDoomed: string[] = []): Promise<void> {
    const [id, epoch, step, ...notes] = metadata.annotations?.[TOKEN_ANNOTATION]?.split('/') ?? [];
    // A later epoch shows in the lock. Another lock's token is a leftover, such as `kubectl rollout undo` brings back.
    if (id === this.ref.id && Number(epoch) === this.ref.epoch && Number(step) > this.step) {
      throw new LockLost(`A later step has already written ${metadata.name}.`);
    }
    await this.confirm();
    const spared = notes.filter((note) => note.includes('@') && !stillDoomed.includes(note));
    await Promise.all(spared.map((doom) => spare(this.api, this.ref.namespace, doom)));
  }

  /** Notes who manages the fields, except on a workload's own controllers, which nobody applies. */
  async #borrow<T extends KubeObject>(object: T): Promise<T> {
    const { kind, metadata } = object;
    if (isBare({ kind }) && controllerOf(object)) return object;
    if (metadata.managedFields || hasToken(object, this.ref.id)) return withManagersNoted(object);
    // Watches leave the managers out. If these are of a later version, the write is refused anyway.
    const managedFields = (await this.live.get(kind as Kind, metadata.name))?.metadata.managedFields;
    return withManagersNoted({ ...object, metadata: { ...metadata, managedFields } });
  }

  #stamp<T extends KubeObject>(object: T, suffix = ''): T {
    return annotate(object, {
      [TOKEN_ANNOTATION]: `${this.ref.id}/${this.ref.epoch}/${this.step}${suffix}`,
      ...(this.wayOut && { [WAY_OUT_ANNOTATION]: this.wayOut() }),
    });
  }
}
