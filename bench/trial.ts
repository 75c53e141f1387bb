import { cpus } from 'node:os';
import { sum } from '../src/model/json.js';
import { nextImage, type Shape } from './fleet.js';
import type { Lab } from './lab.js';
import type { TappedWorker } from './tapped-worker.js';

/** Rolls everything to an image. It gives the workflows that did it, and its start if that is later than the call. */
export type Side = (image: string) => Promise<{ workflowIds?: string[]; startedAt?: number }>;

export interface Trial {
  seconds: number;
  /** The share of that time for which the machine's cores were busy. */
  busy: number;
  /** By every client, as the API server counts them. */
  clusterWrites: number;
  /** From a new pod turning ready to the next scale-down of its workload. */
  reactionsMs: number[];
  events: number;
  /** What each worker spent. */
  workers: { reads: number; writes: number; cpuSeconds: number; watches: number; peakMegabytes: number }[];
}

export interface Race extends Shape {
  count: number;
  workers: TappedWorker[];
  ours: Side;
  theirs: Side;
}

/** The sides take turns, and each goes first as often as the other. */
export async function race(lab: Lab, runs: number, terms: Race) {
  const trials = { ours: [] as Trial[], theirs: [] as Trial[] };
  for (let run = 0; run < runs; run++) {
    for (const side of run % 2 === 0 ? (['ours', 'theirs'] as const) : (['theirs', 'ours'] as const))
      trials[side].push(await trial(lab, terms, terms[side]));
  }
  return trials;
}

export async function trial(lab: Lab, terms: Omit<Race, 'ours' | 'theirs'>, side: Side): Promise<Trial> {
  const read = () => Promise.all(terms.workers.map((worker) => worker.read()));
  await lab.quiet();
  const [before, writesBefore] = [await read(), await clusterWrites(lab)];
  const image = nextImage(terms.readyIn);
  const reactions = timeReactions(lab, image);

  const calledAt = performance.now();
  const idleBefore = idleMs();
  const ready = lab.whenReady(image, terms.count * terms.replicas);
  const [readyAt, idleAfter, { workflowIds = [], startedAt = calledAt }] = await Promise.all([
    ready,
    ready.then(idleMs),
    side(image),
  ]);
  const after = await read();
  await lab.quiet();
  const runs = await Promise.all(workflowIds.map((id) => lab.client.workflow.getHandle(id).describe()));
  return {
    seconds: (readyAt - startedAt) / 1000,
    busy: 1 - (idleAfter - idleBefore) / (readyAt - calledAt),
    clusterWrites: (await clusterWrites(lab)) - writesBefore,
    reactionsMs: reactions.stop(),
    events: sum(runs.map(({ historyLength }) => historyLength)),
    workers: after.map((reading, index) => ({
      ...reading,
      reads: reading.reads - before[index]!.reads,
      writes: reading.writes - before[index]!.writes,
      cpuSeconds: reading.cpuSeconds - before[index]!.cpuSeconds,
    })),
  };
}

const idleMs = () => sum(cpus().map(({ times }) => times.idle)) / cpus().length;

async function clusterWrites(lab: Lab) {
  const lines = (await lab.api.text({ method: 'GET', path: '/metrics' })).split('\n');
  const writes = lines.filter(
    (line) =>
      /^apiserver_request_total\{.*dry_run="".*verb="(POST|PUT|PATCH|DELETE)"/.test(line) && !/review/.test(line),
  );
  return sum(writes.map((line) => Number(line.split(' ').at(-1))));
}

function timeReactions(lab: Lab, image: string) {
  const reactions: number[] = [];
  const sizes = new Map<string, number>();
  const seen = new Set<string>();
  const unanswered = new Map<string, number[]>();
  const listener = ({ kind, metadata: { uid, labels }, spec }) => {
    if (kind === 'Pod' && lab.readyPods(image).has(uid) && !seen.has(uid)) {
      seen.add(uid);
      unanswered.set(labels.name, [...(unanswered.get(labels.name) ?? []), performance.now()]);
    }
    if (!kind.startsWith('Replica') || spec.template.spec.containers[0].image === image) return;
    const { name } = spec.template.metadata.labels;
    if (spec.replicas < (sizes.get(uid) ?? Infinity)) {
      reactions.push(...(unanswered.get(name) ?? []).map((at) => performance.now() - at));
      unanswered.delete(name);
    }
    sizes.set(uid, spec.replicas);
  };
  lab.listeners.add(listener);
  return {
    stop() {
      lab.listeners.delete(listener);
      return reactions;
    },
  };
}
