import { randomUUID } from 'node:crypto';
import { ApplicationFailure, type Client, WorkflowClient } from '@temporalio/client';
import { describe, expect, vi } from 'vitest';
import { deliveryFindings } from '../../src/cli/views/deliveries.js';
import { error, Problem } from '../../src/model/findings.js';
import { OUTBOX_SIGNAL, OUTBOX_TYPE, outboxId } from '../../src/model/notifications.js';
import type { Receiver } from '../../src/model/receivers.js';
import type { Status } from '../../src/model/result.js';
import { hasUnsent, listOutboxes } from '../../src/temporal/outboxes.js';
import { eventually } from '../support/eventually.js';
import { notificationOf } from '../support/notifications.js';
import { startReceiver } from '../support/receiver.js';
import { test as base, codesOf, problem, type Run, Superseded, WEB } from './support/harness.js';
import { releasePlan } from './support/healthy-cluster.js';
import { config } from './support/temporal.js';

type Listen = (
  answer?: Parameters<typeof startReceiver>[0],
  settings?: Partial<Receiver>,
) => Promise<Awaited<ReturnType<typeof startReceiver>> & { name: string }>;

/** The workers are shared, so a test's receivers listen to a namespace of its own. */
const test = base.extend<{ namespace: string; listen: Listen }>({
  // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's dependencies from this pattern
  namespace: ({}, use) => use(`t-${randomUUID().slice(0, 8)}`),
  listen: async ({ namespace }, use) => {
    const own = new Map<string, () => void>();
    await use(async (answer, settings) => {
      const receiver = await startReceiver(answer);
      const name = `${namespace}-${own.size}`;
      own.set(name, receiver.close);
      (config.notifications ??= []).push({ name, url: receiver.url, namespaces: [namespace], ...settings });
      return Object.assign(receiver, { name });
    });
    config.notifications = config.notifications?.filter(({ name }) => !own.has(name));
    for (const close of own.values()) close();
  },
});

const GATE = { steps: [{ replicas: 1 }, { approval: 'qa' }] };
const CHANGE = { images: [{ container: 'web', from: 'web:v1', to: 'web:v2' }], fields: [] };
const SETTINGS = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } };

const outboxOf = (client: Client, { handle }: Run) =>
  client.workflow.getHandle(outboxId({ workflowId: '', firstRunId: handle.firstExecutionRunId }));

const failuresOf = async (client: Client, receiver: string) =>
  deliveryFindings(await listOutboxes(client, 'default', new Date(0))).filter(({ message }) =>
    message.includes(receiver),
  );

describe("a rollout's notifications", () => {
  test('tell its story once and in order, through a continue-as-new', async ({
    script,
    rollout,
    namespace,
    listen,
    client,
  }) => {
    const [all, gates, others] = [
      await listen(),
      await listen(undefined, { on: ['gate-waiting'] }),
      await listen(undefined, { namespaces: ['elsewhere'] }),
    ];
    script.answer('takeLock', { change: CHANGE });
    const run = await rollout({ namespace, ...GATE, actor: 'ci', reason: 'a fix' });
    const { workflowId: id, firstExecutionRunId: runId } = run.handle;
    expect(await all.hears('gate-waiting')).toMatchObject({
      id,
      target: WEB.target,
      actor: 'ci',
      reason: 'a fix',
      change: CHANGE,
      gate: { name: 'qa' },
      commands: [`rollward approve ${runId} --step qa`, `rollward abort ${runId}`],
    });
    await run.continueAsNew();
    await run.signal('approve', { actor: 'on-call', reason: 'looks fine' });
    await run.result;
    await outboxOf(client, run).result();

    expect(all.events()).toEqual(['started', 'gate-waiting', 'approved', 'succeeded']);
    expect((await all.hears('approved')).approval).toEqual({ actor: 'on-call', reason: 'looks fine' });
    expect(await all.hears('succeeded')).toMatchObject({ actor: 'ci', change: CHANGE, outcome: 'succeeded' });
    expect(new Set(all.taken().map((event) => event.id)).size).toBe(4);
    expect([gates.events(), others.events()]).toEqual([['gate-waiting'], []]);
  });

  test('name each hold and its cause, but no pause, and quote no value or output', async ({
    script,
    namespace,
    listen,
    rollout,
    client,
  }) => {
    const receiver = await listen();
    const cause = error('CrashLoop', 'It cannot use hunter2-Zq81.', 'Correct it.', ['what the container printed']);
    script.fail('advance forward', new Problem({ ...cause, log: ['what the container printed'] }), 2);
    const hooks = { post: { command: ['true'], env: [{ name: 'TOKEN', value: 'hunter2-Zq81' }] } };
    const run = await rollout({ namespace, onFailure: 'hold', hooks });
    expect((await receiver.hears('held')).causes).toEqual([
      { code: 'CrashLoop', message: 'It cannot use (masked).', remedy: 'Correct it.' },
    ]);
    const outbox = { id: outboxOf(client, run).workflowId, isOpen: true };
    await eventually('--embedded would not wait', async () => !(await hasUnsent(client, outbox)));
    await run.continueAsNew();
    await run.signal('pause');
    await run.signal('resume');
    await receiver.asked(3);
    await run.signal('abort', { actor: 'on-call' });

    expect(await receiver.hears('rolled-back')).toMatchObject({ outcome: 'aborted' });
    expect(receiver.events()).toEqual(['started', 'held', 'held', 'rolled-back']);
    expect(JSON.stringify(receiver.taken())).not.toMatch(/hunter2|printed/);
  });

  test.for([
    ['rolled-back', 'advance forward', problem(), ['started', 'rolled-back']],
    ['rollback-failed', /^advance/, problem(), ['started', 'failed']],
    ['superseded', 'advance forward', new Superseded('Someone else has changed it.'), ['started', 'failed']],
    ['refused', 'takeLock', problem('QuotaExceeded'), ['failed']],
  ] as const)(
    'end with one event for the outcome %s',
    async ([outcome, call, thrown, events], { script, rollout, namespace, listen }) => {
      const receiver = await listen();
      script.fail(call, thrown, 2);
      await rollout({ namespace });
      expect(await receiver.hears(events.at(-1)!)).toMatchObject({ outcome, causes: [expect.anything()] });
      expect(receiver.events()).toEqual(events);
    },
  );

  test('are none for a dry run, a run with nothing to do, or one that follows another', async ({
    script,
    client,
    rollout,
    namespace,
    listen,
  }) => {
    await listen();
    const owner = { workflowId: 'another', firstRunId: 'its-run' };
    script.answer('takeLock', { kind: 'unchanged' }, { kind: 'attach', owner });
    script.on('awaitOwner', () => ({ result: { outcome: 'succeeded', message: '', findings: [] } }));
    const outcomes: unknown[] = [];
    for (const input of [{ dryRun: true }, { dryRun: true, replicas: 'many' }, {}, {}]) {
      const run = await rollout({ namespace, ...input });
      outcomes.push((await run.result).outcome);
      await expect(outboxOf(client, run).describe()).rejects.toThrow('not found');
    }
    expect(outcomes).toEqual(['unchanged', 'refused', 'unchanged', 'succeeded']);
  });

  test("name who may open a policy's gate, which comes before the start", async ({
    script,
    rollout,
    namespace,
    listen,
  }) => {
    const receiver = await listen();
    const approvers = { users: [], groups: ['sre'], count: 2 };
    const policies = [{ namespaces: [namespace], approvers }];
    script.on('takeLock', () => ({
      approvalNeeded: { version: 1, policies, change: CHANGE, digest: 'd', places: [] },
    }));
    const run = await rollout({ namespace });
    expect(await receiver.hears('gate-waiting')).toMatchObject({ gate: { approvers }, change: CHANGE });
    await run.signal('abort');
    await receiver.hears('rolled-back');
    expect(receiver.events()).toEqual(['gate-waiting', 'rolled-back']);
  });

  test('of an apply say that it started and succeeded', async ({ start, namespace, listen }) => {
    const receiver = await listen();
    await start('apply', { namespace, manifests: [SETTINGS] });
    await receiver.hears('succeeded');
    expect(receiver.events()).toEqual(['started', 'succeeded']);
  });
});

describe('one story', () => {
  test("is a release's, with one gate for its workloads", async ({ script, start, namespace, listen, client }) => {
    const receiver = await listen();
    const plan = releasePlan(GATE);
    const stages = [...plan.stages, { ...plan.stages[1], name: 'api', index: 2 }];
    const inputs = [...plan.inputs, { rollout: { target: 'deployment/api', replicas: 1, ...GATE } }];
    script.answer('planRelease', { ...plan, stages, inputs });
    const run = await start('release', { name: 'shop', namespace, manifests: [SETTINGS], actor: 'ci' });
    const { firstExecutionRunId: runId } = run.handle;
    expect(await receiver.hears('gate-waiting')).toMatchObject({
      change: plan.change,
      commands: [`rollward approve ${runId} --step qa`, `rollward abort ${runId}`],
    });
    await eventually('both wait', async () => {
      const ids = (await run.status()).stages!.flatMap(({ id, type }) => (type === 'rollout' && id) || []);
      const statuses = await Promise.all(ids.map((id) => client.workflow.getHandle(id).query<Status>('status')));
      return statuses.filter(({ gate }) => gate).length === 2;
    });
    await run.signal('approve', { step: 'qa' });
    await outboxOf(client, run).result();

    expect(receiver.events()).toEqual(['started', 'gate-waiting', 'approved', 'succeeded']);
    for (const { data } of receiver.taken())
      expect(data).toMatchObject({ id: run.handle.workflowId, type: 'release', target: 'release/shop', actor: 'ci' });
  });

  test("is a pipeline's, for any namespace of its plan, with a stage that holds and then fails", async ({
    script,
    start,
    namespace,
    listen,
    client,
  }) => {
    const receiver = await listen();
    script.on('planStages', (_, usual) => ({
      ...usual(),
      plans: usual().plans.map((plan) => ({ ...plan, namespace, message: `It rolls ${plan.name}.` })),
    }));
    script.fail('web@eu: advance forward', problem());
    const clusters = [{ name: 'eu', with: { namespace } }];
    const web = { name: 'web', approval: 'go', clusters, rollout: { ...WEB, onFailure: 'hold' } };
    const slow = script.hold('api: begin');
    const api = { name: 'api', rollout: { target: 'deployment/api', image: 'api:v2' } };
    const run = await start('pipeline', { name: 'shop', stages: [web, api] });
    const id = run.handle.firstExecutionRunId;
    const fields = ['stage web on eu: It rolls web.', 'stage api on default: It rolls api.'];
    expect((await receiver.hears('started')).change.fields).toEqual(fields);
    expect(await receiver.hears('gate-waiting')).toMatchObject({
      change: { fields: [fields[0]] },
      stage: null,
      stages: ['web', 'api'],
      gate: { name: 'go' },
    });
    await run.signal('approve');

    const { stage, commands } = await receiver.hears('held');
    expect([stage.cluster, commands]).toEqual(['eu', [`rollward resume ${stage.runId}`, `rollward abort ${id}`]]);
    await client.workflow.getHandle(stage.id).signal('abort');
    await receiver.asked(5);
    expect(receiver.taken()[4].data).toMatchObject({
      stage: null,
      commands: [`rollward pipeline retry ${id} web`, `rollward abort ${id}`],
    });
    slow.release();
    await run.held();
    await run.signal('retry', { stage: 'web' });
    await outboxOf(client, run).result();
    expect(receiver.events()).toEqual(['started', 'gate-waiting', 'approved', 'held', 'held', 'succeeded']);
  });
});

describe('delivery', () => {
  test('outlasts the run, in order, and a receiver that is down holds up no other', async ({
    rollout,
    namespace,
    listen,
    client,
  }) => {
    const [down, up] = [await listen(() => 503), await listen()];
    const run = await rollout({ namespace });
    expect((await run.result).outcome).toBe('succeeded');
    await up.hears('succeeded');
    await eventually('doctor would show both', async () =>
      (await failuresOf(client, down.name))[0]?.message.startsWith('Retrying 2 notifications'),
    );
    await down.asked(2);
    expect(await hasUnsent(client, { id: outboxOf(client, run).workflowId, isOpen: true })).toBe(true);

    down.answer = () => 200;
    await outboxOf(client, run).result();
    expect(down.events()).toEqual(['started', 'succeeded']);
    expect(new Set(down.requests.slice(0, -1).map(({ headers, body }) => headers['webhook-id'] + body)).size).toBe(1);
    expect(up.requests).toHaveLength(2);
    await eventually('doctor would show none', async () => (await failuresOf(client, down.name)).length === 0);
  });

  test('obeys Retry-After, also when a later event comes', async ({ rollout, namespace, listen }) => {
    const receiver = await listen((_, index) => (index === 0 ? [429, { 'retry-after': '4' }] : 200));
    const run = await rollout({ namespace, ...GATE });
    await receiver.asked(1);
    await run.signal('abort');
    await receiver.hears('rolled-back');
    expect(receiver.requests[1]!.at - receiver.requests[0]!.at).toBeGreaterThanOrEqual(3900);
  });

  /** Hands notifications to an outbox as a run would. */
  const post = (client: Client, namespace: string, ...each: object[]) =>
    client.workflow.signalWithStart(OUTBOX_TYPE, {
      workflowId: `outbox/${namespace}`,
      taskQueue: 'rollward',
      signal: OUTBOX_SIGNAL,
      signalArgs: [each.map((more) => notificationOf(more, { namespaces: [namespace] }))],
    });
  const LAST = { id: 'last', event: 'succeeded', outcome: 'succeeded' };

  test('gives up visibly, at a 410 and after three days', async ({ client, namespace, listen }) => {
    const [gone, down] = [await listen(() => 410), await listen((_, index) => (index === 0 ? 500 : 200))];
    const outbox = await post(client, namespace, { at: new Date(Date.now() - 73 * 3_600_000).toISOString() });
    await Promise.all([gone.asked(1), down.asked(1)]);
    await eventually('both are given up', async () => (await failuresOf(client, namespace)).length === 2);
    await post(client, namespace, LAST);

    await expect(outbox.result()).rejects.toMatchObject({ cause: { type: 'NotDelivered' } });
    expect([gone.requests.length, down.events()]).toEqual([2, ['succeeded']]);
    await eventually('doctor would show the loss', async () =>
      (await failuresOf(client, gone.name))[0]?.message.match(/^Gave up 2 notifications .* answered 410/),
    );
  });

  test('names a fault of its own as that, and blames no receiver', async ({ client, namespace, listen }) => {
    const receiver = await listen(undefined, { format: 'slack' });
    const outbox = await post(client, namespace, { causes: 7 });
    const failure = await eventually('doctor would show it', async () => (await failuresOf(client, receiver.name))[0]);
    await outbox.terminate();
    expect(failure.message).toMatch(/was not asked, because of a fault in Rollward \(.*causes/);
    expect(receiver.requests).toEqual([]);
  });

  test('drops a repeat, and lets later events pass one whose body is refused', async ({
    client,
    namespace,
    listen,
  }) => {
    const receiver = await listen(({ json }) => (json.id === 'large' ? 413 : 200));
    await post(client, namespace, { id: 'first' }, { id: 'large', event: 'held' });
    const outbox = await post(client, namespace, { id: 'first' }, LAST);
    await receiver.hears('succeeded');
    receiver.answer = () => 200;
    await outbox.result();
    expect(receiver.events()).toEqual(['started', 'succeeded', 'held']);
  });

  test('keeps its queue when it continues as new, for a receiver that is taken out and put back', async ({
    client,
    namespace,
    listen,
  }) => {
    const receiver = await listen(() => 503);
    const outbox = await post(client, namespace, {});
    await receiver.asked(1);
    const configured = config.notifications!.find(({ name }) => name === receiver.name)!;
    configured.name = 'renamed';
    await eventually('doctor would say so', async () =>
      (await failuresOf(client, receiver.name))[0]?.message.includes("is not in the worker's configuration"),
    );
    const { runId } = await outbox.describe();
    while ((await outbox.describe()).runId === runId)
      await Promise.all(Array.from({ length: 50 }, () => outbox.signal(OUTBOX_SIGNAL, [])));

    receiver.answer = () => 200;
    configured.name = receiver.name;
    await post(client, namespace, {}, LAST);
    await outbox.result();
    expect(receiver.events()).toEqual(['started', 'succeeded']);
  });
});

describe('a run', { concurrent: false }, () => {
  test('succeeds, with a warning, if Temporal will not start its outbox', async ({
    rollout,
    namespace,
    listen,
    onTestFinished,
  }) => {
    await listen();
    const refusal = ApplicationFailure.nonRetryable('Not allowed.');
    const starting = vi.spyOn(WorkflowClient.prototype, 'signalWithStart').mockRejectedValue(refusal);
    onTestFinished(() => starting.mockRestore());
    const result = await (await rollout({ namespace })).result;
    expect([result.outcome, codesOf(result, 'warning')]).toEqual(['succeeded', ['NotDelivered']]);
  });

  test('adds nothing to its history until its worker has a receiver', async ({ rollout, namespace, listen }) => {
    const run = await rollout({ namespace, ...GATE });
    await run.atGate('qa');
    const posts = async () =>
      (await run.handle.fetchHistory()).events!.filter(
        (event) => event.activityTaskScheduledEventAttributes?.activityType?.name === 'postNotifications',
      );
    expect(await posts()).toEqual([]);

    const receiver = await listen();
    await run.signal('approve');
    await receiver.hears('succeeded');
    expect(receiver.events().slice(-2)).toEqual(['approved', 'succeeded']);
    expect(await posts()).not.toEqual([]);
  });
});
