import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../../src/kubernetes/api.js';
import type { Kind } from '../../../src/kubernetes/resources.js';
import { eventually } from '../../support/eventually.js';
import type { Draw } from '../draw.js';

export interface Entry {
  object: any;
  deleted: boolean;
  /** The resourceVersion. All kinds are in one etcd, so it orders them all. */
  version: number;
  at: number;
}

/** The kind of which there is one object for each version. */
export const controllerKindOf = (kind: string) =>
  ({
    Deployment: 'ReplicaSet',
    DeploymentConfig: 'ReplicationController',
    StatefulSet: 'ControllerRevision',
    DaemonSet: 'ControllerRevision',
  })[kind] ?? kind;

/** Every event of a namespace. Unlike an informer it never lists again, which would skip events: it resumes, or fails. */
export class Ledger {
  readonly #entries: Entry[] = [];
  readonly #objects = new Map<string, any>();
  readonly #stop = new AbortController();
  readonly #api: KubeApi;
  readonly #namespace: string;
  readonly #kinds: Kind[];
  #gap: Error | undefined;

  constructor(api: KubeApi, namespace: string, { kind, features, release, routing }: Draw) {
    this.#api = api.until(this.#stop.signal);
    this.#namespace = namespace;
    const others = [
      features.blueGreen || routing ? 'Service' : [],
      routing?.rules ? 'HTTPRoute' : [],
      features.pipelineExit === undefined ? [] : ['ConfigMap', 'PersistentVolumeClaim', 'Secret'],
      release
        ? ['Service', 'ConfigMap', 'Secret', 'Deployment', 'ReplicaSet', 'StatefulSet', 'ControllerRevision']
        : [],
    ];
    this.#kinds = [...new Set(['Pod', 'Lease', kind, controllerKindOf(kind), ...others.flat()])] as Kind[];
  }

  /** While the namespace is still empty. */
  async open() {
    const { resourceVersion } = await this.#api.list({ kind: 'Pod', namespace: this.#namespace });
    for (const kind of this.#kinds) void this.#follow(kind, resourceVersion);
  }

  close() {
    this.#stop.abort();
  }

  objects(kind: string) {
    return [...this.#objects.values()].filter((object) => object.kind === kind);
  }

  first(kind: string, matches: (object: any) => boolean) {
    return this.#entries.find(({ object }) => object.kind === kind && matches(object))?.object;
  }

  /** In etcd's order, once the watches have delivered all that a list shows. */
  async entries() {
    const versions = (objects: any[]) => String(objects.map(({ metadata }) => metadata.resourceVersion).sort());
    await eventually('the ledger is complete', async () => {
      if (this.#gap) throw this.#gap;
      const lists = this.#kinds.map((kind) => this.#api.list({ kind, namespace: this.#namespace }));
      const listed = await Promise.all(lists).catch(() => undefined);
      return listed && versions(listed.flatMap(({ items }) => items)) === versions([...this.#objects.values()]);
    });
    const ordered = this.#entries.toSorted((a, b) => a.version - b.version);
    // An event happened no later than any that followed it, however late its own watch was.
    for (let index = ordered.length - 2; index >= 0; index--)
      ordered[index]!.at = Math.min(ordered[index]!.at, ordered[index + 1]!.at);
    return ordered;
  }

  async #follow(kind: Kind, from: string) {
    for (; !this.#stop.signal.aborted && !this.#gap; await sleep(100)) {
      await this.#api
        .watch<any>({ kind, namespace: this.#namespace }, from, ({ type, object }) => {
          from = object.metadata.resourceVersion;
          if (type === 'BOOKMARK') return;
          const deleted = type === 'DELETED';
          this.#entries.push({ object, deleted, version: Number(from), at: Date.now() });
          if (deleted) this.#objects.delete(object.metadata.uid);
          else this.#objects.set(object.metadata.uid, object);
        })
        .catch((thrown: unknown) => {
          if ((thrown as { status?: number }).status === 410)
            this.#gap = new Error(`The referee has missed ${kind} events.`);
        });
    }
  }
}
