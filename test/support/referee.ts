import type { KubeApi } from '../../src/kubernetes/api.js';
import { inform } from '../../src/kubernetes/informer.js';
import { eventually } from './eventually.js';

const KINDS = ['Pod', 'ReplicaSet', 'ReplicationController'] as const;

export interface PodView {
  name: string;
  image: string;
  node?: string;
  ready: boolean;
  terminating: boolean;
}

export interface Moment {
  at: number;
  pods: PodView[];
  controllers: { name: string; image: string; replicas: number }[];
}

export const readyIn = (moment: Moment, image?: string) =>
  moment.pods.filter((pod) => pod.ready && (image === undefined || pod.image === image)).length;
export const podsIn = (moment: Moment, image: string) => moment.pods.filter((pod) => pod.image === image).length;
export const sizeIn = (moment: Moment, image?: string) =>
  moment.controllers.reduce((total, c) => total + (image === undefined || c.image === image ? c.replicas : 0), 0);

/** Records a namespace from the API server's own events. It shares no judgement with the product. */
export class Referee {
  #events: { object: any; deleted: boolean; at: number }[] = [];
  #from = 0;
  readonly #stop = new AbortController();
  readonly #api: KubeApi;
  readonly #namespace: string;

  constructor(api: KubeApi, namespace: string) {
    this.#api = api;
    this.#namespace = namespace;
    const onChange = (object, deleted: boolean) => this.#events.push({ object, deleted, at: Date.now() });
    const onList = (objects) => objects.forEach((object) => onChange(object, false));
    for (const kind of KINDS) void inform(api, { kind, namespace }, { onList, onChange }, this.#stop.signal);
  }

  stop() {
    this.#stop.abort();
  }

  /** Judges only what happens from now on. */
  async reset() {
    await this.#catchUp();
    this.#from = this.#events.length - 1;
  }

  /** The state after each event, in the order in which etcd stored them. */
  async moments() {
    await this.#catchUp();
    return this.#replay().slice(Math.max(0, this.#from));
  }

  async now() {
    await this.#catchUp();
    return this.latest();
  }

  latest(): Moment {
    return momentOf(this.#objects(), Date.now());
  }

  until(what: string, condition: (moment: Moment) => boolean) {
    return eventually(what, () => condition(this.latest()), undefined, 100);
  }

  async extremes() {
    const moments = await this.moments();
    return {
      leastReady: Math.min(...moments.map((moment) => readyIn(moment))),
      mostTotal: Math.max(...moments.map((moment) => sizeIn(moment))),
    };
  }

  /** The successive sizes of an image's controllers. */
  async sizes(image: string) {
    return (await this.moments()).map((moment) => sizeIn(moment, image)).filter((size, i, all) => size !== all[i - 1]);
  }

  /** How many different pods and controllers have had this image. */
  async everSeen(image: string) {
    const moments = await this.moments();
    const distinct = (items: { name: string; image: string }[]) =>
      new Set(items.filter((item) => item.image === image).map(({ name }) => name)).size;
    return {
      pods: distinct(moments.flatMap((m) => m.pods)),
      controllers: distinct(moments.flatMap((m) => m.controllers)),
    };
  }

  /** Each hook pod that there has been, with the state of the app when it was created and when it ended. */
  async hookRuns(infix = '-hook-') {
    await this.#catchUp();
    const runs = new Map<string, { pod: any; created: Moment; ended?: Moment }>();
    this.#objects((objects, at) => {
      for (const [uid, pod] of objects) {
        if (!pod.metadata.name.includes(infix)) continue;
        const run = runs.get(uid) ?? { pod, created: momentOf(objects, at) };
        if (['Succeeded', 'Failed'].includes(pod.status.phase)) run.ended ??= momentOf(objects, at);
        runs.set(uid, run);
      }
    });
    return [...runs.values()];
  }

  #ordered() {
    return this.#events.sort(
      (a, b) => Number(a.object.metadata.resourceVersion) - Number(b.object.metadata.resourceVersion),
    );
  }

  #objects(after?: (objects: Map<string, any>, at: number) => void) {
    const objects = new Map<string, any>();
    for (const { object, deleted, at } of this.#ordered()) {
      if (deleted) objects.delete(object.metadata.uid);
      else objects.set(object.metadata.uid, object);
      after?.(objects, at);
    }
    return objects;
  }

  #replay() {
    const moments: Moment[] = [];
    this.#objects((objects, at) => moments.push(momentOf(objects, at)));
    return moments;
  }

  async #catchUp() {
    const versions = (objects) => JSON.stringify(objects.map((object) => object.metadata.resourceVersion).sort());
    await eventually('the referee has seen every event', async () => {
      const lists = await Promise.all(KINDS.map((kind) => this.#api.list({ kind, namespace: this.#namespace })));
      return versions(lists.flatMap(({ items }) => items)) === versions([...this.#objects().values()]);
    });
  }
}

export function viewOf({ metadata, spec, status }: any): PodView {
  return {
    name: metadata.name,
    image: spec.containers[0].image,
    node: spec.nodeName,
    terminating: Boolean(metadata.deletionTimestamp),
    ready:
      !metadata.deletionTimestamp && Boolean(status.conditions?.some((c) => c.type === 'Ready' && c.status === 'True')),
  };
}

function momentOf(objects: Map<string, any>, at: number): Moment {
  const all = [...objects.values()];
  return {
    at,
    pods: all.filter(({ kind, metadata }) => kind === 'Pod' && metadata.labels?.app === 'web').map(viewOf),
    controllers: all
      .filter(({ kind }) => kind !== 'Pod')
      .map(({ metadata, spec }) => ({
        name: metadata.name,
        image: spec.template.spec.containers[0].image,
        replicas: spec.replicas,
      })),
  };
}
