import { EventEmitter } from 'node:events';
import { omit } from '../model/json.js';
import { type KubeObject, ownerUidOf, type Pod } from '../model/kubernetes.js';
import type { KubeApi } from './api.js';
import { type InformerHandlers, inform } from './informer.js';
import { type Kind, MANAGED_BY_ROLLWARD } from './resources.js';
import type { Owner, Source } from './source.js';

/** A watch outlives its last reader by this long, so that the steps of a rollout share one. */
const LINGER_MS = 60_000;
/** A watch that has been broken for this long fails its readers, so that the cause is shown. */
const BROKEN_WATCH_MS = 3000;
const EVERYTHING = '*';

/** The objects of one kind in one namespace. A change is emitted as `name NAME` and as `owner UID`. */
class Watched extends EventEmitter {
  readers = 0;
  linger: NodeJS.Timeout | undefined;
  readonly stop = new AbortController();
  readonly byName = new Map<string, KubeObject>();
  readonly byOwner = new Map<string, Map<string, KubeObject>>();
  #current = false;
  #failure: unknown;

  constructor(api: KubeApi, kind: Kind, namespace: string) {
    super();
    this.setMaxListeners(0);
    // Leases of leader election are renewed every few seconds, and nothing here reads them.
    const collection = { kind, namespace, labelSelector: kind === 'Lease' ? MANAGED_BY_ROLLWARD : undefined };
    const handlers: InformerHandlers<KubeObject> = {
      keep: slim,
      onList: (objects) => {
        this.byName.clear();
        this.byOwner.clear();
        for (const object of objects) this.#store(object, false);
        this.#current = true;
        this.#failure = undefined;
        this.emit(EVERYTHING);
      },
      onChange: (object, deleted) => this.#store(object, deleted),
      onError: (error) => {
        this.#current = false;
        this.#failure = error;
      },
    };
    void inform(api, collection, handlers, this.stop.signal);
  }

  /** Never lets a reader see data that is known to be stale. */
  async current(signal: AbortSignal): Promise<this> {
    while (!this.#current) {
      const listed = await nextEvent(this, EVERYTHING, BROKEN_WATCH_MS, signal);
      if (!listed && this.#failure instanceof Error) throw this.#failure;
    }
    return this;
  }

  #store(object: KubeObject, deleted: boolean): void {
    const { name } = object.metadata;
    const previous = this.byName.get(name);
    const [before, after] = [previous && ownerUidOf(previous), ownerUidOf(object)];
    this.byName.delete(name);
    if (before) this.byOwner.get(before)?.delete(name);
    if (before && this.byOwner.get(before)?.size === 0) this.byOwner.delete(before);
    if (!deleted) {
      const kept = slim(object);
      this.byName.set(name, kept);
      if (after) this.byOwner.set(after, (this.byOwner.get(after) ?? new Map<string, KubeObject>()).set(name, kept));
    }
    for (const key of new Set([`name ${name}`, `owner ${before ?? ''}`, `owner ${after ?? ''}`])) this.emit(key);
  }
}

/** Pods are many, and only their status and node are read. Other objects are written back, and so are kept whole. */
function slim(object: KubeObject): KubeObject {
  const metadata = omit(object.metadata, 'managedFields');
  if (object.kind !== 'Pod') return { ...object, metadata };
  const { nodeName, affinity, nodeSelector } = (object as Pod).spec ?? {};
  // Until a DaemonSet's pod is scheduled, only its affinity names its node. A node selector tells a stand-in.
  const spec = { nodeName, containers: [], ...(!nodeName && { affinity, nodeSelector }) };
  const pod: Pod = { ...object, spec, metadata: omit(metadata, 'annotations') };
  return pod;
}

/** Gives false if the time runs out first. */
function nextEvent(emitter: EventEmitter, key: string, timeoutMs: number, signal: AbortSignal): Promise<boolean> {
  signal.throwIfAborted();
  return new Promise<boolean>((resolve) => {
    const end = (happened: boolean): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', onEvent);
      emitter.off(key, onEvent);
      resolve(happened);
    };
    const onEvent = (): void => end(true);
    const timer = setTimeout(end, timeoutMs, false);
    signal.addEventListener('abort', onEvent);
    emitter.on(key, onEvent);
  });
}

export interface View extends Source {
  /** Resolves when something that was read through this view has changed since, or after the timeout. */
  changed(timeoutMs: number): Promise<void>;
  close(): void;
}

/** The watches that all of a worker's activities share: waiting costs the API server nothing more. */
export class WatchCache {
  readonly #api: KubeApi;
  readonly #watches = new Map<string, Watched>();

  constructor(api: KubeApi) {
    this.#api = api;
  }

  view(namespace: string, signal: AbortSignal): View {
    const used = new Map<Kind, Watched>();
    const subscriptions = new Map<string, [Watched, string]>();
    const wakes = new EventEmitter();
    let dirty = false;
    const onChange = (): void => {
      dirty = true;
      wakes.emit('change');
    };
    const read = (kind: Kind, key: string): Promise<Watched> => {
      const watched = used.get(kind) ?? this.#acquire(kind, namespace);
      used.set(kind, watched);
      for (const event of [key, EVERYTHING]) {
        if (!subscriptions.has(`${kind} ${event}`))
          subscriptions.set(`${kind} ${event}`, [watched.on(event, onChange), event]);
      }
      return watched.current(signal);
    };
    return {
      get: async <T extends KubeObject>(kind: Kind, name: string) =>
        (await read(kind, `name ${name}`)).byName.get(name) as T | undefined,
      ownedBy: async <T extends KubeObject>(kind: Kind, { metadata: { uid = '' } }: Owner) =>
        [...((await read(kind, `owner ${uid}`)).byOwner.get(uid)?.values() ?? [])] as T[],
      async changed(timeoutMs) {
        if (!dirty) await nextEvent(wakes, 'change', timeoutMs, signal);
        signal.throwIfAborted();
        dirty = false;
      },
      close: () => {
        for (const [watched, event] of subscriptions.values()) watched.off(event, onChange);
        for (const [kind, watched] of used) this.#release(`${kind} ${namespace}`, watched);
      },
    };
  }

  close(): void {
    for (const watched of this.#watches.values()) watched.stop.abort();
    this.#watches.clear();
  }

  #acquire(kind: Kind, namespace: string): Watched {
    const key = `${kind} ${namespace}`;
    const watched = this.#watches.get(key) ?? new Watched(this.#api, kind, namespace);
    this.#watches.set(key, watched);
    watched.readers++;
    clearTimeout(watched.linger);
    return watched;
  }

  #release(key: string, watched: Watched): void {
    if (--watched.readers > 0) return;
    watched.linger = setTimeout(() => {
      watched.stop.abort();
      this.#watches.delete(key);
    }, LINGER_MS).unref();
  }
}
