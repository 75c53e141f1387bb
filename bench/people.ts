// The list and the console, on a Temporal server with many runs.
import { execFile, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import getPort from 'get-port';
import pLimit from 'p-limit';
import type { Browser } from 'playwright-core';
import { listOpen } from '../src/client/open.js';
import { PATHS } from '../src/console/api.js';
import { ROLLWARD, startWorkerProcess } from '../src/sandbox/command.js';
import { queryStatus } from '../src/temporal/status-query.js';
import { startBrowser } from '../test/support/browser.js';
import { redeem, type Visitor } from '../test/support/console.js';
import { eventually } from '../test/support/eventually.js';
import { manifestOf } from '../test/support/workloads.js';
import type { Row } from './figures.js';
import { type Lab, openLab } from './lab.js';

const [OPEN, CLOSED, VIEWERS, NAMESPACES] = [500, 10_000, 20, 50];
const WATCH_MS = 15_000;
const CHANGES = 10;
const READS = /^service_requests\{.*operation="(?:List|Describe|Query|Count|GetWorkflow)\w+".*"frontend".*\} (\S+)$/gm;

const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, at) => make(at));

async function secondsFor(work: () => Promise<unknown>) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/**
 * The open runs are real rollouts at a gate. Their Deployments have no pods, which two cores could not carry. The closed
 * runs have a real run's memo, and are terminated at once.
 */
async function fill(lab: Lab) {
  const { workflow } = lab.client;
  for (const name of times(NAMESPACES, (number) => `team-${number}`))
    await lab.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const input = { image: 'web:v2', actor: 'ci', reason: 'The weekly release' };
  const open = await pLimit(10).map(times(OPEN, Number), async (number) => {
    const [name, namespace] = [`web-${number}`, `team-${number % NAMESPACES}`];
    const manifest = manifestOf('Deployment', { name, replicas: 0, labels: { name } });
    await lab.api.create({ ...manifest, metadata: { name, namespace } });
    const args = [{ ...input, namespace, target: `deployment/${name}`, steps: [{ approval: 'qa', deadline: '48h' }] }];
    const handle = await workflow.start('rollout', { workflowId: `open/${name}`, taskQueue: 'rollward', args });
    await eventually('the gate waits', async () => (await queryStatus(handle)).gate, 120_000, 1000);
    return handle;
  });
  const { memo } = await open[0]!.describe();
  await pLimit(16).map(times(CLOSED, String), async (number) => {
    const options = { workflowId: `closed/${number}`, taskQueue: 'rollward-retired', args: [input], memo };
    await (await workflow.start('rollout', options)).terminate();
  });
  await eventually('the list is up to date', async () => (await listOpen(lab.client)).length === OPEN, 300_000, 2000);
  return open;
}

function startConsoleProcess({ env }: Lab) {
  const child = spawn(process.execPath, [ROLLWARD, 'console'], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let said = '';
  child.stderr.on('data', (chunk) => (said += chunk));
  const link = () => eventually('the console prints a link', () => said.match(/http\S+token=\S+/g)?.at(-1));
  const peakMegabytes = () =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))![1]) / 1024;
  return { link, peakMegabytes, stop: () => child.kill() };
}

/** Gives a function that opens the first screen in a browser that has a session, and nothing in its cache. */
async function logIn(browser: Browser, link: string) {
  const first = await browser.newPage();
  await first.goto(link);
  await first.getByText(`Needs a person (${OPEN})`).waitFor();
  const storageState = await first.context().storageState();
  await first.close();
  return async () => {
    // The console's policy would refuse the conditions that are evaluated here at each frame.
    const page = await browser.newPage({ storageState, bypassCSP: true });
    // The console stops reading when nobody watches, so each first screen has to ask Temporal.
    await sleep(4000);
    const seconds = await secondsFor(async () => {
      await page.goto(new URL(link).origin, { waitUntil: 'commit' });
      await page.waitForFunction('document.querySelector("table.runs tbody tr") !== null');
    });
    return { page, seconds };
  };
}

/** Temporal's own count of reads, while each viewer follows the list and one run. */
async function readsWhileWatched(visitor: Visitor, viewers: number, id: string, metricsPort: number) {
  const reads = async () => {
    const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
    return [...metrics.matchAll(READS)].reduce((sum, [, count]) => sum + Number(count), 0);
  };
  let isOver = false;
  const follow = async (path: string) => {
    for await (const { event } of visitor.events(path)) {
      if (event === 'refusal') throw new Error(`${path} was refused.`);
      if (isOver) return;
    }
  };
  const streams = times(viewers, () => [PATHS.now, `${PATHS.run}?id=${id}`].map(follow)).flat();
  await sleep(3000);
  const before = await reads();
  await sleep(WATCH_MS);
  const count = (await reads()) - before;
  isOver = true;
  await Promise.all(streams);
  return count;
}

async function measure(lab: Lab, browser: Browser, metricsPort: number, runs: number): Promise<Row[]> {
  const open = await fill(lab);
  const web = startConsoleProcess(lab);
  try {
    const run = (program: string, ...args: string[]) =>
      promisify(execFile)(program, args, { env: lab.env, maxBuffer: Infinity });
    const openScreen = await logIn(browser, await web.link());
    const seconds = { list: [], screen: [], all: [], running: [], change: [] } as Record<string, number[]>;
    for (let round = 0; round < runs; round++) {
      seconds.list!.push(await secondsFor(() => run(process.execPath, ROLLWARD, 'list')));
      seconds.all!.push(await secondsFor(() => run(lab.temporal, 'workflow', 'list')));
      const running = ['workflow', 'list', '--query', "ExecutionStatus = 'Running'"];
      seconds.running!.push(await secondsFor(() => run(lab.temporal, ...running)));
      const screen = await openScreen();
      seconds.screen!.push(screen.seconds);
      await screen.page.close();
      await sleep(2000);
    }

    const { page } = await openScreen();
    const paused = '[...document.querySelectorAll("td.state")].filter((cell) => cell.textContent === "Paused").length';
    for (const [index, handle] of open.slice(0, CHANGES).entries()) {
      // So that the changes fall at all moments between two of the console's reads.
      await sleep(1000 + 75 * index);
      const pause = () => handle.signal('pause').then(() => page.waitForFunction(`${paused} > ${index}`));
      seconds.change!.push(await secondsFor(pause));
    }
    await page.close();

    const visitor = await redeem(await web.link());
    const watched = (viewers: number) => readsWhileWatched(visitor, viewers, open.at(-1)!.workflowId, metricsPort);
    const [one, many] = [await watched(1), await watched(VIEWERS)];
    const beforeHistory = web.peakMegabytes();
    for (const path of [PATHS.history, PATHS.statistics])
      if ((await visitor.get(path)).status !== 200) throw new Error(`${path} failed.`);

    const beside = (work: string, ours: number[], peer: string, theirs: number[]): Row => ({
      work,
      unit: 's',
      ours,
      peer,
      theirs,
      limit: { ratio: 2 },
    });
    const [ALL, RUNNING] = ['`temporal workflow list`', 'the same, of only the open runs'];
    return [
      beside('`list`, with 500 open and 10,000 closed runs', seconds.list!, ALL, seconds.all!),
      { ...beside('The same', seconds.list!, RUNNING, seconds.running!), limit: { median: 2 } },
      beside("The console's first screen", seconds.screen!, ALL, seconds.all!),
      { ...beside('From a pause to the screen', seconds.change!, '`list`', seconds.list!), limit: { worst: 2 } },
      {
        work: `Reads of Temporal in 15 s, ${VIEWERS} viewers`,
        unit: 'requests',
        ours: [many],
        peer: 'one viewer',
        theirs: [one],
        // One more round of reads can fall into either 15 s.
        limit: { ratio: 1.06 },
      },
      {
        work: "The console's peak memory, with history and statistics",
        unit: 'MB',
        ours: [web.peakMegabytes()],
        peer: 'without those',
        theirs: [beforeHistory],
        limit: { worst: 300 },
      },
    ];
  } finally {
    web.stop();
  }
}

/** In a lab of its own, so that these are the only runs. */
export async function people(runs: number): Promise<Row[]> {
  const metricsPort = await getPort({ host: '127.0.0.1' });
  const lab = await openLab(500, [`--metrics-port=${metricsPort}`]);
  const [worker, browser] = await Promise.all([startWorkerProcess(lab.env), startBrowser()]);
  try {
    return await measure(lab, browser, metricsPort, runs);
  } finally {
    await Promise.all([worker.kill(), browser.close()]);
    await lab.close();
  }
}
