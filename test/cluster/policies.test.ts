import { randomUUID } from 'node:crypto';
import { defaultPayloadConverter } from '@temporalio/client';
import { describe, expect } from 'vitest';
import { RunReader } from '../../src/client/shared/run-reader.js';
import { gatesBelow } from '../../src/client/steer.js';
import { approve, CONSOLE_URL, FIRST, PUBLIC_KEY, SECOND } from '../support/approvers.js';
import { eventually } from '../support/eventually.js';
import { app } from '../support/objects.js';
import { chain, configMap, outcomes, startPipeline } from '../support/pipelines.js';
import { deploy, exits, imageOf } from '../support/releases.js';
import { resetterOf } from '../support/reset.js';
import { codes, Rollout } from '../support/rollout.js';
import { MISNAMED, V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

function startGuarded(world: World, count = 1) {
  const approvals = {
    publicKeyFiles: [world.file('console.pub', PUBLIC_KEY)],
    policies: [{ namespaces: [world.namespace], approvers: { groups: ['sre'], count } }],
  };
  return world.startWorker(
    '--config',
    world.file('config', JSON.stringify({ version: 1, consoleUrl: CONSOLE_URL, approvals })),
  );
}

/** The first gate that waits in a run or below it, unless it is for the change `except`. */
function gateOf(world: World, { handle: { workflowId } }: Rollout, except?: string) {
  return eventually(
    'a gate waits',
    async () => {
      const reader = (await RunReader.open(world.client, workflowId))!;
      const status = await reader.read();
      if (status.outcome) throw new Error(`It ended with no gate: ${JSON.stringify(status, null, 1)}`);
      const found = (await gatesBelow(reader, status)).find(({ gate }) => gate.change !== except);
      return found && { ...found.gate, id: found.reader.ref.workflowId, status };
    },
    undefined,
    300,
  );
}

async function approveNext(world: World, run: Rollout) {
  const gate = await gateOf(world, run);
  expect(await approve(world.client, run.handle.workflowId, gate)).toMatchObject({ accepted: true });
  return gate;
}

const gateEvents = async (world: World) =>
  (await world.list('Event')).filter(({ reason }) => reason === 'WaitingForApproval');
const modeOf = async (world: World) => (await world.get('ConfigMap', 'settings'))?.data.mode;
const shop = (image: string, mode: string) => [configMap('settings', { mode }), app('shop', { image, replicas: 1 })];

/** A workflow that is not Rollward's, whose one task gives this command. */
async function foreignWorkflow(world: World, command: (payloads: (...args: unknown[]) => object) => object) {
  const { client } = world;
  const name = randomUUID();
  const handle = await client.workflow.start('pipeline', { workflowId: name, taskQueue: name });
  world.atEnd(() => handle.terminate());
  const { namespace } = client.options;
  const { taskToken } = await client.withDeadline(Date.now() + 60_000, () =>
    client.workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name } }),
  );
  const payloads = (...args: unknown[]) => ({ payloads: args.map((arg) => defaultPayloadConverter.toPayload(arg)) });
  await client.workflowService.respondWorkflowTaskCompleted({ namespace, taskToken, commands: [command(payloads)] });
  return (attributes: string) =>
    eventually(
      attributes,
      async () => (await handle.fetchHistory()).events!.find((event) => event[attributes])?.[attributes],
    );
}

describe('a policy', () => {
  test('keeps a rollout at a gate, with no lock, until two people have approved the change that is made', async ({
    world,
  }) => {
    const [target] = await Promise.all([world.workload('Deployment', { replicas: 1 }), startGuarded(world, 2)]);
    const [same, dry] = await Promise.all([
      world.roll({ target, image: V1 }),
      world.roll({ target, image: V2, dryRun: true }),
    ]);
    expect(same.outcome).toBe('unchanged');
    expect(codes(dry)).toContain('ApprovalNeeded');

    const workflowId = randomUUID();
    const input = { namespace: world.namespace, target, image: V2, verifyFor: 0, steps: [{ approval: 'qa' }] };
    const args = [input, { version: 1, gates: { opened: [`policy:${world.namespace}`] } }, { version: 1, undo: true }];
    const started = await world.client.workflow.start('rollout', { workflowId, taskQueue: world.taskQueue, args });
    const run = new Rollout(world.client, workflowId, started.firstExecutionRunId);
    const gate = await world.expectNoChange(() => gateOf(world, run));
    expect(gate.status.change!.images).toMatchObject([{ from: V1, to: V2 }]);
    expect((await world.rollward('status', workflowId)).stderr).toContain(`${V1} -> ${V2}`);
    const bare = await world.rollward('approve', workflowId, '--all');
    expect(bare.code).toBe(2);
    expect(bare.stderr).toContain(`${CONSOLE_URL}/run?id=${workflowId}`);

    // What they have approved is no longer what would happen.
    await approve(world.client, workflowId, gate, FIRST);
    await world.kubectl(['set', 'image', target, `*=${V3}`]);
    await world.referee.until(
      'it has settled',
      ({ pods }) => pods.length === 1 && pods[0]!.image === V3 && pods[0]!.ready,
    );
    await approve(world.client, workflowId, gate, SECOND);
    const again = await gateOf(world, run, gate.change);
    expect(again).toMatchObject({ name: gate.name, approvedBy: [], status: { change: { images: [{ from: V3 }] } } });
    // The console shows the record's change.
    const [waiting] = (await world.rollward('history', '--approver=first', '-o', 'json')).json;
    expect(waiting.change).toEqual(again.status.change);
    for (const who of [FIRST, SECOND]) await approve(world.client, workflowId, again, who);

    await run.until('it is at its own gate', (status) => status.gate?.name === 'qa');
    await eventually('each gate has its Event', async () => (await gateEvents(world)).length === 3);
    const { uid } = (await world.get('Deployment')).metadata;
    expect((await gateEvents(world)).map(({ involvedObject }) => involvedObject.uid)).toEqual([uid, uid, uid]);
    const [lease] = await world.list('Lease');
    const { id, epoch } = JSON.parse(Object.values<string>(lease.metadata.annotations)[0]!);
    const lock = { namespace: world.namespace, target: { kind: 'Deployment', name: 'web' }, id, epoch };
    const eventOf = await foreignWorkflow(world, (payloads) => ({
      commandType: 1,
      scheduleActivityTaskCommandAttributes: {
        activityId: '1',
        activityType: { name: 'unlock' },
        taskQueue: { name: world.taskQueue },
        startToCloseTimeout: { seconds: 60 },
        input: payloads({ lock, step: 1 }),
      },
    }));
    expect((await eventOf('activityTaskFailedEventAttributes')).failure.message).toContain('in the name of another');
    await run.handle.signal('approve', { actor: 'on-call' });
    expect((await run.result()).outcome).toBe('succeeded');
    await world.expectPods({ [V2]: 1 });

    const [csv, json] = await Promise.all(
      ['csv', 'json'].map((format) => world.rollward('history', '--limit=1', '-o', format)),
    );
    const both = `${FIRST.email}; ${SECOND.email}`;
    expect(csv!.stdout).toMatch(
      new RegExp(`verifiedApprovers,claimedApprovers\\s.*,${both}; ${both},on-call\\s*$`, 's'),
    );
    const { approvals, events } = json!.json[0];
    expect(approvals.slice(-3)).toMatchObject([
      { verified: { subject: 'first' }, missing: 1 },
      { verified: { subject: 'second' } },
      { actor: 'on-call' },
    ]);
    expect(events.filter(({ type }) => type === 'approval-refused')).toHaveLength(1);
    expect(await gateEvents(world)).toHaveLength(3);
  });

  test('takes one approval for a release, none for going back from its failure, and one for an undo or an apply', async ({
    world,
  }) => {
    await startGuarded(world);
    const detached = async (command: Parameters<typeof exits>[1]) => {
      const { id, runId } = await exits(0, command);
      return new Rollout(world.client, id, runId);
    };
    const first = await detached(deploy(world, shop(V1, 'one'), '--detach'));
    expect((await gateOf(world, first)).status.change!.fields).toEqual([
      'create configmap/settings',
      'create deployment/shop',
    ]);
    expect([await modeOf(world), await world.list('Lease')]).toEqual([undefined, []]);
    await approveNext(world, first);
    expect((await first.result()).outcome).toBe('succeeded');
    expect((await exits(0, deploy(world, shop(V1, 'one')))).outcome).toBe('unchanged');

    const broken = await world.start({ name: 'shop', manifests: shop(MISNAMED, 'two') }, undefined, 'release');
    await approveNext(world, broken);
    expect([(await broken.result()).outcome, await modeOf(world)]).toEqual(['rolled-back', 'one']);

    const undo = await world.start({ name: 'shop', toRevision: 1 }, undefined, 'release');
    expect((await undo.result()).outcome).toBe('unchanged');

    // Its own namespace has no policy.
    const settings = {
      ...configMap('settings', { mode: 'three' }),
      metadata: { name: 'settings', namespace: world.namespace },
    };
    const apply = await world.start({ namespace: 'default', manifests: [settings] }, undefined, 'apply');
    await approveNext(world, apply);
    expect([(await apply.result()).outcome, await modeOf(world)]).toEqual(['succeeded', 'three']);

    const back = await world.start({ name: 'shop', toRevision: 1 }, undefined, 'release');
    await gateOf(world, back);
    await back.handle.signal('abort');
    expect([(await back.result()).outcome, await modeOf(world)]).toEqual(['aborted', 'three']);
  });

  test("that appears gates a pipeline's next stage and its corrected retry, but not its undo or a stranger's child", async ({
    world,
  }) => {
    const [target, earlier] = await Promise.all([world.workload('Deployment', { replicas: 1 }), world.startWorker()]);
    const run = await startPipeline(world, {
      stages: chain(
        { name: 'shop', release: { name: 'shop', manifests: shop(V1, 'one') } },
        { name: 'good', rollout: { target, image: V2 } },
        { name: 'next', approval: 'go', rollout: { target, image: MISNAMED } },
      ),
    });
    await run.until('it is at its gate', ({ gate }) => gate);
    await eventually('the gate has its Event', async () => (await gateEvents(world))[0]?.involvedObject.name === 'web');
    await earlier.kill();
    await startGuarded(world);
    await run.handle.signal('approve');
    await run.until('it has gone on', ({ gate }) => !gate);
    expect((await gateOf(world, run)).id).toContain('/next/');

    const childId = randomUUID();
    const key = `${(await run.status()).runId!.slice(-12)}-1x0`;
    const eventOf = await foreignWorkflow(world, (payloads) => ({
      commandType: 11,
      startChildWorkflowExecutionCommandAttributes: {
        workflowId: childId,
        workflowType: { name: 'rollout' },
        taskQueue: { name: world.taskQueue },
        input: payloads({ namespace: world.namespace, target }, null, { version: 1, undo: true, key }),
      },
    }));
    await eventOf('childWorkflowExecutionStartedEventAttributes');
    await gateOf(world, new Rollout(world.client, childId, ''));

    await run.handle.signal('abort');
    expect(outcomes(await run.result())).toEqual(['shop undone', 'good undone', 'next aborted']);
    expect([await imageOf(world, 'web'), await imageOf(world, 'shop'), await modeOf(world)]).toEqual([
      V1,
      undefined,
      undefined,
    ]);

    const second = await startPipeline(world, {
      stages: [{ name: 'web', approval: 'go', rollout: { target, image: MISNAMED } }],
    });
    const { workflowId } = second.handle;
    expect((await approveNext(world, second)).id).toBe(workflowId);
    const { runId } = await second.until('it is at its own gate', ({ gate }) => gate?.name === 'go');
    // A reset repeats the last task. In the one that reaches the gate, the approval would come too early.
    await eventually('the Event of its gate is recorded', async () => {
      const { pendingActivities, pendingWorkflowTask } = (await second.handle.describe()).raw;
      return !pendingActivities?.length && !pendingWorkflowTask;
    });
    const reset = await resetterOf(world.client, workflowId, runId!);
    await second.handle.signal('approve');
    await second.until('it is held', ({ held }) => held);
    await second.handle.signal('retry', { stage: 'web', with: { image: V3 } });
    expect((await approveNext(world, second)).id).not.toBe(workflowId);
    expect([(await second.result()).outcome, await imageOf(world, 'web')]).toEqual(['succeeded', V3]);

    // A reset does not bring the approval back.
    await reset();
    await eventually('its stage waits', async () => (await gateOf(world, second)).name.startsWith('policy:'));
    await second.latest.signal('abort');
    expect([(await second.result()).outcome, await imageOf(world, 'web')]).toEqual(['aborted', V3]);
  });
});
