import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathOf } from '../src/kubernetes/resources.js';
import { ROLLWARD, startWorkerProcess } from '../src/sandbox/command.js';
import { findPrograms, KUBERNETES } from '../src/sandbox/programs.js';
import { installHelm } from '../test/support/helm-program.js';
import { run } from '../test/support/programs.js';
import { application } from './application.js';
import type { Row } from './figures.js';
import type { Lab } from './lab.js';

const SIDES = ['ours', 'theirs'] as const;
let serial = 0;
const newImage = (words = 'ready-in-3s') => `app:v${++serial}-${words}`;
const seconds = (since: number, until = performance.now()) => (until - since) / 1000;
const blank = () => ({ unit: 's' as const, ours: [] as number[], theirs: [] as number[] });

/** A namespace, and the commands that ship a chart's one template there, or that file alone. */
async function site(lab: Lab) {
  const namespace = `release-${++serial}`;
  await lab.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const [{ kubectl }, helm] = await Promise.all([findPrograms(KUBERNETES), installHelm(3)]);
  const chart = join(lab.folder, namespace);
  const file = join(chart, 'templates', 'all.yaml');
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  const env = { ...lab.env, HOME: lab.folder, PATH: [dirname(helm), process.env.PATH].join(delimiter) };
  const command = async (code: number, program: string, ...args: string[]) => {
    const ended = await run(program, [...args, '-n', namespace], env);
    if (ended.code !== code) throw new Error(`${args.join(' ')} exited with ${ended.code}: ${ended.stderr}`);
  };
  const rollward = (code: number, ...args: string[]) =>
    command(code, process.execPath, ROLLWARD, 'deploy', 'shop', ...args);
  return {
    write: (manifests: string) => writeFileSync(file, manifests),
    files: {
      ours: (...flags: string[]) => rollward(0, '-f', file, ...flags),
      theirs: () => command(0, kubectl, 'apply', '-f', file),
    },
    chart: {
      ours: (fails = false, ...flags: string[]) => rollward(fails ? 3 : 0, '--chart', chart, ...flags),
      theirs: (fails = false) =>
        command(fails ? 1 : 0, helm, 'upgrade', '--install', 'shop', chart, ...(fails ? ['--atomic'] : [])),
    },
    remove: () =>
      lab.api.call({
        method: 'DELETE',
        path: pathOf('Deployment', namespace),
        body: { propagationPolicy: 'Background' },
      }),
  };
}

/** From the command to the last ready pod. The verifying that follows is left out, to keep the benchmark short. */
export async function shipping(lab: Lab, runs: number, file?: string): Promise<Row[]> {
  const worker = await startWorkerProcess(lab.env);
  const app = application(file);
  const [install, update] = [blank(), blank()];
  // The first round only warms the worker, and kubectl's cache of the API's schema.
  for (let round = 0; round <= runs; round++) {
    for (const side of round % 2 === 0 ? SIDES : SIDES.toReversed()) {
      const { write, files, remove } = await site(lab);
      const [first, second] = [newImage(), newImage()];
      const time = async (times: number[], image: string, pods: number) => {
        await lab.quiet();
        const started = performance.now();
        const [readyAt] = await Promise.all([lab.whenReady(image, pods), files[side]('--verify-for=0')]);
        if (round > 0) times.push(seconds(started, readyAt));
      };
      write(app.manifests(() => first));
      await time(install[side], first, app.pods);
      write(app.manifests((index) => (index < 3 ? second : first)));
      await time(update[side], second, 3);
      await remove();
    }
  }
  await worker.kill();
  return [
    {
      work: `Installing ${app.pods} Deployments`,
      ...install,
      peer: '`kubectl apply`',
      limit: { ratio: 1.5, aim: 1.1 },
    },
    { work: 'Three new images in them', ...update, peer: '`kubectl apply`', limit: { ratio: 1.3, aim: 1.1 } },
  ];
}

/** Both sides have the application installed as a chart. Then each takes `next`, from the command to its exit. */
async function afterInstall(lab: Lab, runs: number, file: string | undefined, fails: boolean) {
  const worker = await startWorkerProcess(lab.env);
  const app = application(file);
  const times = blank();
  const sites = { ours: await site(lab), theirs: await site(lab) };
  for (const side of SIDES) {
    const image = newImage();
    sites[side].write(app.manifests(() => image));
    await Promise.all([lab.whenReady(image, app.pods), sites[side].chart[side](false, '--verify-for=0')]);
    if (fails) sites[side].write(app.manifests((index) => (index === 0 ? newImage('crash') : image)));
  }
  for (let round = 0; round < runs; round++) {
    for (const side of round % 2 === 0 ? SIDES : SIDES.toReversed()) {
      await lab.quiet();
      const started = performance.now();
      await sites[side].chart[side](fails);
      times[side].push(seconds(started));
    }
  }
  await Promise.all([worker.kill(), sites.ours.remove(), sites.theirs.remove()]);
  return times;
}

export async function sameRelease(lab: Lab, runs: number, file?: string): Promise<Row> {
  const times = await afterInstall(lab, runs, file, false);
  return { work: 'The same chart again, to its exit', ...times, peer: '`helm upgrade`', limit: { ratio: 2, aim: 1 } };
}

/** Once, since Helm waits out its five minutes. */
export async function crashingRelease(lab: Lab, file?: string): Promise<Row> {
  const times = await afterInstall(lab, 1, file, true);
  return {
    work: 'A crashing image, to a verified rollback',
    ...times,
    peer: '`helm upgrade --atomic`',
    limit: { ratio: 0.15 },
  };
}

/** ConfigMaps of 5 kB that do not compress well: installed, and then all changed. */
async function manyObjects(lab: Lab, count: number) {
  const worker = await startWorkerProcess(lab.env);
  const { write, files } = await site(lab);
  const configMap = (index: number) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `part-${index}` },
    data: { text: randomBytes(3750).toString('base64') },
  });
  let total = 0;
  for (let round = 0; round < 2; round++) {
    write(Array.from({ length: count }, (_, index) => JSON.stringify(configMap(index))).join('\n---\n'));
    const started = performance.now();
    await files.ours();
    total += seconds(started);
  }
  const peakMb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${worker.process.pid}/status`, 'utf8'))![1]) / 1024;
  await worker.kill();
  return { total, peakMb };
}

export async function releaseGrowth(lab: Lab): Promise<Row[]> {
  const [small, large] = [await manyObjects(lab, 200), await manyObjects(lab, 2000)];
  const of = (figure: keyof typeof small) => ({ ours: [large[figure]], peer: 'with 200', theirs: [small[figure]] });
  return [
    { work: 'Installing and then changing 2,000 objects, 10 MB', unit: 's', ...of('total'), limit: { ratio: 11 } },
    { work: "Its worker's peak memory", unit: 'MB', ...of('peakMb'), limit: { worst: 600 } },
  ];
}
