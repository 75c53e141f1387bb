import { setMaxListeners } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { KubeObject, Metadata } from '../model/kubernetes.js';
import { ApiError, unless } from './api-error.js';
import { type KubeconfigOptions, loadKubeconfig } from './kubeconfig.js';
import { type Kind, pathOf, RESOURCES, type Resource } from './resources.js';
import { type Call, Transport, unlessAborted } from './transport.js';

export interface Collection {
  kind: Kind;
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

type WatchLine<T> = WatchEvent<T> | { type: 'ERROR'; object: { code: number; message: string } };

interface Page<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

interface WriteOptions {
  dryRun?: boolean;
  /** Refuse unknown fields. */
  strict?: boolean;
}

/** A watch is renewed this often, which bounds how long a dead connection can pass for a quiet one. */
const WATCH_SECONDS = 60;

export class KubeApi {
  readonly #transport: Transport;
  readonly #discovered: Resource | undefined;
  readonly #beforeWrite: (() => Promise<void>) | undefined;
  readonly signal: AbortSignal | undefined;

  constructor(transport: Transport, signal?: AbortSignal, discovered?: Resource, beforeWrite?: () => Promise<void>) {
    this.#beforeWrite = beforeWrite;
    this.#discovered = discovered;
    this.#transport = transport;
    this.signal = signal;
  }

  static connect(options: KubeconfigOptions): KubeApi {
    return new KubeApi(new Transport(loadKubeconfig(options)));
  }

  get server(): string {
    return this.#transport.server;
  }

  /** The same connections, for requests that stop when `signal` does. */
  until(signal: AbortSignal): KubeApi {
    // Each request in flight listens to it.
    setMaxListeners(0, signal);
    return new KubeApi(this.#transport, signal, this.#discovered);
  }

  /** The same connections. `check` may stop each write, by throwing. */
  checkingWrites(check: () => Promise<void>): KubeApi {
    return new KubeApi(this.#transport, this.signal, this.#discovered, check);
  }

  async checkWrite(): Promise<void> {
    this.signal?.throwIfAborted();
    await this.#beforeWrite?.();
  }

  /** The same server, as the holder of this token. None of the caller's credentials go with it. */
  withToken(token: string): KubeApi {
    return new KubeApi(this.#transport.withToken(token), this.signal);
  }

  /** The same connections, to get and write objects of one kind that discovery has found, and of no other. */
  serving(resource: Resource): KubeApi {
    return new KubeApi(this.#transport, this.signal, resource, this.#beforeWrite);
  }

  #pathOf(kind: string, namespace?: string, name?: string): string {
    return pathOf(this.#discovered ?? (kind as Kind), namespace, name);
  }

  #pathOfObject({ kind, metadata }: KubeObject): string {
    return this.#pathOf(kind, metadata.namespace, metadata.name);
  }

  /** For an answer that is not JSON. */
  text(call: Call): Promise<string> {
    return this.#transport.stream({ ...call, signal: this.signal }, text);
  }

  headers(call: Call): Promise<IncomingHttpHeaders> {
    return this.#transport.stream({ ...call, signal: this.signal }, async (response) => {
      await text(response);
      return response.headers;
    });
  }

  /** A connection to a port of a pod, through the API server. */
  async portForward(pod: KubeObject, port: number): Promise<Duplex> {
    const { portForward } = await import('./port-forward.js');
    return portForward(this.#transport, pathOfObject(pod), port);
  }

  async call<T>(call: Call): Promise<T> {
    if (call.method !== 'GET' && !call.query?.dryRun) await this.checkWrite();
    return this.#transport.json({ ...call, signal: this.signal });
  }

  get<T extends KubeObject>(kind: Kind, namespace: string | undefined, name: string): Promise<T | undefined> {
    return unless([404], this.call<T>({ method: 'GET', path: this.#pathOf(kind, namespace, name) }));
  }

  /** `keep` cuts each object down as its page arrives, so that a long list takes little memory. */
  async list<T extends KubeObject>(
    collection: Collection,
    keep: (object: T) => T = (object) => object,
  ): Promise<{ items: T[]; resourceVersion: string }> {
    const { kind, namespace, labelSelector, fieldSelector } = collection;
    const { apiVersion } = RESOURCES[kind];
    const items: T[] = [];
    for (let next: string | undefined; ; ) {
      const query = { labelSelector, fieldSelector, limit: '500', continue: next };
      const page = await this.call<Page<T>>({ method: 'GET', path: pathOf(kind, namespace), query });
      // The items of a list do not say what they are.
      items.push(...page.items.map((item) => keep({ ...item, apiVersion, kind })));
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  /** Only the metadata of each object, for kinds whose content is large or secret. */
  async listMetadata({ kind, namespace, labelSelector }: Collection): Promise<Metadata[]> {
    const accept = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
    const call = { method: 'GET', path: pathOf(kind, namespace), query: { labelSelector }, accept } as const;
    const { items } = await this.call<{ items: KubeObject[] | null }>(call);
    return (items ?? []).map(({ metadata }) => metadata);
  }

  /**
   * For a list that many rollouts want at once. Callers share the objects, so none may change them, and all callers of
   * one collection must pass the same `keep`.
   */
  async listShared<T extends KubeObject>(
    collection: Collection,
    askedAt?: number,
    keep?: (object: T) => T,
  ): Promise<T[]> {
    const list = (): Promise<{ items: T[] }> => new KubeApi(this.#transport).list<T>(collection, keep);
    const reading = this.#transport.shared.read(JSON.stringify(collection), list, askedAt);
    return (await unlessAborted(reading, this.signal)).items;
  }

  /** Resolves when the server ends the watch in the normal way. */
  watch<T>(collection: Collection, resourceVersion: string, onEvent: (event: WatchEvent<T>) => void): Promise<void> {
    const call: Call = {
      method: 'GET',
      path: pathOf(collection.kind, collection.namespace),
      query: {
        watch: 'true',
        allowWatchBookmarks: 'true',
        timeoutSeconds: String(WATCH_SECONDS),
        labelSelector: collection.labelSelector,
        resourceVersion,
      },
      timeoutMs: (WATCH_SECONDS + 10) * 1000,
      signal: this.signal,
    };
    return this.#transport.stream(call, async (response) => {
      try {
        for await (const line of createInterface({ input: response })) {
          const event = JSON.parse(line) as WatchLine<T>;
          if (event.type === 'ERROR') throw new ApiError(event.object.code, event.object.message);
          onEvent(event);
        }
      } finally {
        if (!response.complete) response.destroy();
      }
    });
  }

  create<T extends KubeObject>(object: T, options: WriteOptions = {}): Promise<T> {
    const path = this.#pathOf(object.kind, object.metadata.namespace);
    return this.call({ method: 'POST', path, query: writeQuery(options), body: object });
  }

  /** Conditional on the object's `resourceVersion`. */
  replace<T extends KubeObject>(object: T, options: WriteOptions = {}): Promise<T> {
    return this.call({ method: 'PUT', path: this.#pathOfObject(object), query: writeQuery(options), body: object });
  }

  /** Conditional on the object's `uid` and `resourceVersion`. An object that has already gone is no error. */
  async delete(object: KubeObject): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    const body = { propagationPolicy: 'Background', preconditions: { uid, resourceVersion } };
    await unless([404], this.call({ method: 'DELETE', path: this.#pathOfObject(object), body }));
  }

  /** Conditional on the `uid` alone, for an object whose status keeps changing. */
  deleteByUid(object: KubeObject): Promise<void> {
    return this.delete({ ...object, metadata: { ...object.metadata, resourceVersion: undefined } });
  }
}

export function pathOfObject({ kind, metadata }: KubeObject): string {
  return pathOf(kind as Kind, metadata.namespace, metadata.name);
}

function writeQuery({ dryRun, strict }: WriteOptions): Call['query'] {
  return { dryRun: dryRun ? 'All' : undefined, fieldValidation: strict ? 'Strict' : undefined };
}
