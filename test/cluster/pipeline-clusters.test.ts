import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { thorough } from '../support/kinds.js';
import { BAD, outcomes, startPipeline, untilPipeline } from '../support/pipelines.js';
import { codes } from '../support/rollout.js';
import { deployScheduler, schedulerImage, test } from '../support/schedulers.js';
import { V1 } from '../support/workloads.js';
import { World, withWorld } from '../support/world.js';

test('on two control planes, a version that fails in the soak of the first wave never reaches the second', async ({
  world: second,
}) => {
  await withWorld(new World(), async (first) => {
    const [target] = await Promise.all([first, second].map((world) => world.workload('Deployment', { replicas: 1 })));
    const clusters = [first.cluster, { name: second.cluster, wave: 2, with: { namespace: second.namespace } }];
    const stage = (image: string, soak: string) => ({ name: 'web', clusters, soak, rollout: { target, image } });
    const roll = async (image: string, soak: string) =>
      (await startPipeline(first, { onFailure: 'rollback', stages: [stage(image, soak)] })).result();

    const failed = await roll('web:v2-crash-after-3s', '10m');
    expect([failed.outcome, ...outcomes(failed)]).toEqual(['rolled-back', 'web undone', 'web null']);
    expect(codes(failed)).toContain('CrashLoop');
    await first.expectPods({ [V1]: 1 });
    expect((await second.get('Deployment')).metadata.generation).toBe(1);

    expect((await roll('web:v3', '1s')).outcome).toBe('succeeded');
    for (const world of [first, second]) await world.expectPods({ 'web:v3': 1 });
  });
});

thorough(test)(
  'the example survives a kill in each stage and in the undo, and a restart of Temporal',
  async ({ quietWorld: world }) => {
    const target = await world.workload('Deployment', { replicas: 1 });
    const scheduler = await deployScheduler(world, { flags: ['-v=2'] });
    const example = parse(readFileSync('examples/pipeline.yaml', 'utf8'));
    Object.assign(example.stages[2].schedulerUpgrade, { target: scheduler.target, namespace: world.namespace });
    example.stages.push({ name: 'bad', needs: ['scheduler'], rollout: { target, ...BAD } });

    const temporal = await world.startTemporal();
    const proxy = await world.startProxy();
    const startWorker = () => world.ownWorker(proxy);
    let worker = await startWorker();
    const writes = (path: string, text = '') =>
      proxy.hold(({ method, url, body }) => method !== 'GET' && url.endsWith(path) && body.includes(text));
    const killAt = async (moment: ReturnType<typeof writes>, next?: () => unknown) => {
      const letThrough = await moment;
      await worker.kill();
      await letThrough();
      next?.();
      worker = await startWorker();
    };
    const forward = [
      writes('/configmaps', 'winter'),
      writes('/deployments/web', 'web:v6'),
      writes('/deployments/scheduler', 'v1.23.6'),
      writes('/deployments/web', BAD.image),
    ] as const;
    const { handle } = await startPipeline(world, example);

    await killAt(forward[0]);
    await killAt(forward[1]);
    const run = { latest: world.client.workflow.getHandle(handle.workflowId) } as any;
    await untilPipeline(run, 'the gate waits', ({ gate }) => gate);
    await temporal.stop();
    await world.startTemporal(temporal.port);
    const restarted = world.client.workflow.getHandle(handle.workflowId);
    await restarted.signal('approve');
    await killAt(forward[2]);
    let undo!: ReturnType<typeof writes>;
    await killAt(forward[3], () => (undo = writes('/deployments/scheduler', '"image":"' + schedulerImage('1.22.4'))));
    await killAt(undo);

    const result: any = await restarted.result().catch((thrown: unknown) => (thrown as any).cause.details[0]);
    expect([result.outcome, ...outcomes(result)]).toEqual([
      'rolled-back',
      'config undone',
      'web undone',
      'scheduler undone',
      'bad rolled-back',
    ]);
    await world.expectPods({ [V1]: 1, [schedulerImage('1.22.4')]: 1 });
    expect(await world.get('ConfigMap', 'web-settings')).toBeUndefined();
    for (const image of ['web:v6', schedulerImage('1.23.6'), BAD.image])
      expect((await world.referee.everSeen(image)).pods, image).toBe(1);
    const { events } = await restarted.fetchHistory();
    expect(events!.filter((event) => event.childWorkflowExecutionStartedEventAttributes)).toHaveLength(4 + 3);
  },
);
