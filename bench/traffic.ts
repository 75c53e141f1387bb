import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../src/kubernetes/resources.js';
import { startWorkerProcess } from '../src/sandbox/command.js';
import { eventually } from '../test/support/eventually.js';
import { gatewayFor, routeOf, serviceOf, startLoad, untilServed } from '../test/support/traffic.js';
import { manifestOf, rollingUpdate } from '../test/support/workloads.js';
import type { Row } from './figures.js';
import type { Lab } from './lab.js';

const [REPLICAS, LAG_MS, WAIT_SECONDS] = [3, 1000, 3];
const WAYS = ['drained', 'preStop', 'plain'] as const;
let serial = 0;
const newImage = () => `web:t${++serial}-ready-in-2s`;

/** A Deployment behind a Traefik of its own. Gives the function that rolls it once, under load. */
async function site(lab: Lab, way: (typeof WAYS)[number]) {
  const namespace = `traffic-${way.toLowerCase()}`;
  await lab.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const gateway = await gatewayFor(lab, namespace, LAG_MS);
  const container = way === 'preStop' ? { lifecycle: { preStop: { sleep: { seconds: WAIT_SECONDS } } } } : {};
  const manifestWith = (image: string) =>
    manifestOf('Deployment', { replicas: REPLICAS, image, container, spec: rollingUpdate(1, 0) });
  const first = newImage();
  const ready = lab.whenReady(first, REPLICAS);
  for (const object of [manifestWith(first), serviceOf(), routeOf()])
    await lab.api.create({ ...object, metadata: { ...object.metadata, namespace } });
  await ready;
  await untilServed(gateway.url);

  async function roll() {
    await lab.quiet();
    const [image, stopLoad, started] = [newImage(), startLoad(gateway.url, 40), performance.now()];
    const args = [{ namespace, target: 'deployment/web', image, drain: WAIT_SECONDS, verifyFor: 0 }];
    const asking =
      way === 'drained'
        ? lab.client.workflow.execute('rollout', { taskQueue: 'rollward', workflowId: image, args })
        : lab.api.call({ method: 'PATCH', path: pathOf('Deployment', namespace, 'web'), body: manifestWith(image) });
    const isDone = async () => {
      const { items } = await lab.api.list<any>({ kind: 'Pod', namespace });
      return lab.readyPods(image).size === REPLICAS && items.length === REPLICAS;
    };
    await eventually('only new pods are left', isDone, undefined, 100);
    const seconds = (performance.now() - started) / 1000;
    await Promise.all([asking, sleep(2 * LAG_MS)]);
    const { all, lost } = await stopLoad();
    return { seconds, sent: all.length, lost: lost.length };
  }
  return { roll, stop: () => gateway.stop() };
}

export async function draining(lab: Lab, runs: number): Promise<Row[]> {
  const worker = await startWorkerProcess(lab.env);
  const sites = await Promise.all(WAYS.map((way) => site(lab, way)));
  const trials = WAYS.map(() => [] as Record<'seconds' | 'sent' | 'lost', number>[]);
  for (let round = 0; round < runs; round++)
    for (const [at, { roll }] of sites.entries()) trials[at]!.push(await roll());
  await Promise.all([worker.kill(), ...sites.map(({ stop }) => stop())]);

  const of = (way: number, figure: 'seconds' | 'sent' | 'lost') => trials[way]!.map((trial) => trial[figure]);
  const beside = (way: number, peer: string): Row[] => [
    {
      work: 'A drained rollout',
      unit: 's',
      ours: of(0, 'seconds'),
      peer,
      theirs: of(way, 'seconds'),
      limit: { ratio: way === 1 ? 1.25 : 2 },
    },
    {
      work: `Lost, of ${of(0, 'sent').join(', ')}`,
      unit: 'requests',
      ours: of(0, 'lost'),
      peer,
      theirs: of(way, 'lost'),
      limit: { worst: 0 },
    },
  ];
  return [...beside(1, 'a rolling update with `preStop`'), ...beside(2, 'a plain rolling update')];
}
