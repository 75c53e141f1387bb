import { setTimeout as sleep } from 'node:timers/promises';
import { queryStatus } from '../src/temporal/status-query.js';
import { eventually } from '../test/support/eventually.js';
import type { Row } from './figures.js';
import { createDeployment, nextImage } from './fleet.js';
import type { Lab } from './lab.js';
import { startTappedWorker } from './tapped-worker.js';

const WAITS_MS = { short: 3000, long: 30_000 };

/** Holds a canary at a gate, in turns briefly and ten times as long, and then approves it. */
export async function gate(lab: Lab, runs: number): Promise<Row[]> {
  const worker = await startTappedWorker(lab);
  const { path, target, container } = await createDeployment(lab, {
    replicas: 5,
    surge: 1,
    unavailable: 0,
    readyIn: '50ms',
  });
  const events = { short: [] as number[], long: [] as number[] };
  const reads = { short: [] as number[], long: [] as number[] };
  const times = { ours: [] as number[], theirs: [] as number[] };
  const timeToGrow = async (image: string, beyond: number, request: () => Promise<unknown>) => {
    const grown = lab.when(
      ({ kind, spec }) =>
        kind === 'ReplicaSet' && spec.template.spec.containers[0].image === image && spec.replicas > beyond,
    );
    const started = performance.now();
    await request();
    return ((await grown) - started) / 1000;
  };

  for (let run = 0; run < runs; run++) {
    for (const length of ['short', 'long'] as const) {
      const image = nextImage('50ms');
      const args = [{ target, image, steps: [{ percent: 20 }, { approval: 'qa' }] }];
      const before = await worker.read();
      const handle = await lab.client.workflow.start('rollout', { workflowId: image, taskQueue: 'rollward', args });
      await eventually('the gate waits', async () => (await queryStatus(handle)).waitingFor === 'approval');
      await sleep(WAITS_MS[length]);
      events[length].push((await handle.describe()).historyLength);
      reads[length].push((await worker.read()).reads - before.reads);
      times.ours.push(await timeToGrow(image, 1, () => handle.signal('approve')));
      await handle.result();
      await lab.quiet();
    }
    const image = nextImage('50ms');
    const patch = (spec: object) => lab.api.call({ method: 'PATCH', path, body: { spec } });
    await patch({ paused: true, template: { spec: { containers: [{ ...container, image }] } } });
    const ready = lab.whenReady(image, 5);
    times.theirs.push(await timeToGrow(image, 0, () => patch({ paused: null })));
    await ready;
    await lab.quiet();
  }
  await lab.api.call({ method: 'DELETE', path });
  await worker.kill();
  return [
    {
      work: 'From an approval to the next step',
      unit: 's',
      ...times,
      peer: 'resuming a paused Deployment',
      limit: { worst: 1 },
    },
    {
      work: 'History after 30 s at a gate',
      unit: 'events',
      ours: events.long,
      peer: 'after 3 s',
      theirs: events.short,
      limit: { ratio: 1 },
    },
    {
      work: 'API reads until then',
      unit: 'requests',
      ours: reads.long,
      peer: 'after 3 s',
      theirs: reads.short,
      limit: { ratio: 1.1 },
    },
  ];
}
