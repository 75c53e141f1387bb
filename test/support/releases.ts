import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { inform } from '../../src/kubernetes/informer.js';
import { Rollout } from './rollout.js';
import type { World } from './world.js';

export const fileOf = (world: World, objects: object[]) =>
  world.file(`${randomUUID()}.yaml`, objects.map((each) => JSON.stringify(each)).join('\n---\n'));

export const deploy = (world: World, objects: object[], ...flags: string[]) =>
  world.rollward('deploy', 'shop', '-f', fileOf(world, objects), '-o', 'json', ...flags);

/** Gives the result, and shows all of it if the exit code is another. */
export async function exits(
  code: number,
  running: PromiseLike<{ code: number | null; stdout: string; stderr: string; json: any }>,
) {
  const ended = await running;
  expect(ended.code, ended.stderr).toBe(code);
  return ended.json;
}

export const names = async (world: World, kind: string) =>
  (await world.list(kind)).map(({ metadata }) => metadata.name).sort();
export const podUids = async (world: World, name: string) =>
  (await world.list('Pod'))
    .filter(({ metadata }) => metadata.labels?.app === name && !metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.uid);
export const imageOf = async (world: World, name: string) =>
  (await world.get('Deployment', name))?.spec.template.spec.containers[0].image;
export const messages = ({ findings }, code: string) =>
  findings.filter((each) => each.code === code).map(({ message }) => message);

/** Records each change to objects of these kinds, as "+Kind/name", "~Kind/name" or "-Kind/name", in etcd's order. */
export function watch(world: World, ...kinds: string[]) {
  const events: { object: any; sign: string }[] = [];
  const known = new Set<string>();
  const stop = new AbortController();
  world.atEnd(() => stop.abort());
  const onChange = (object, deleted: boolean) => {
    events.push({ object, sign: deleted ? '-' : known.has(object.metadata.uid) ? '~' : '+' });
    known.add(object.metadata.uid);
  };
  const onList = (objects) => objects.forEach((each) => onChange(each, false));
  for (const kind of kinds)
    void inform(world.api, { kind: kind as any, namespace: world.namespace }, { onList, onChange }, stop.signal);
  return () =>
    events
      .toSorted((a, b) => Number(a.object.metadata.resourceVersion) - Number(b.object.metadata.resourceVersion))
      .map(({ object, sign }) => ({ object, sign, text: `${sign}${object.kind}/${object.metadata.name}` }));
}

/** The histories of a run and of its stages, as text. */
export async function historiesOf(world: World, { id, runId, stages = [] }: any) {
  const children = stages.flatMap((stage) => [stage.id, stage.undoId].filter(Boolean));
  const runs = [new Rollout(world.client, id, runId), ...children.map((child) => new Rollout(world.client, child, ''))];
  return (await Promise.all(runs.map((run) => run.payloads()))).join();
}
