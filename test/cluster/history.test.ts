import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { RawValue } from '@temporalio/common';
import { expect, vi } from 'vitest';
import { MASK } from '../../src/audit/mask.js';
import { findRecord } from '../../src/cli/commands/report.js';
import { Output } from '../../src/cli/views/output.js';
import { exportTo } from '../../src/client/export.js';
import { checkRetention, listCandidates, listRecords } from '../../src/client/list.js';
import { MEMO_KEY } from '../../src/model/workflow-contract.js';
import { describe } from '../../src/temporal/runs.js';
import { runCommand } from '../support/commands.js';
import { eventually } from '../support/eventually.js';
import { resetterOf } from '../support/reset.js';
import { manifestOf, V2, V3 } from '../support/workloads.js';
import { servers, test, type World } from '../support/world.js';

const CONTINUE_AS_NEW = 10;

const untilListed = (client: Client, filter: object, closed: number) =>
  eventually(`${closed} runs are listed as closed`, async () => {
    // A run whose memo names no namespace is a candidate for every filter, and other tests leave such runs.
    const isOwn = ({ memo }: any) => !('namespace' in filter) || memo?.namespace === filter.namespace;
    const listed = await listCandidates(client, filter);
    return listed.filter((run) => run.state === 'closed' && isOwn(run)).length === closed;
  });

/** Every file, with its payloads decoded. */
function textOf(archive: string) {
  const text = ['records', 'histories']
    .flatMap((folder) => readdirSync(join(archive, folder)).map((name) => readFileSync(join(archive, folder, name))))
    .join('');
  return text + [...text.matchAll(/"data":"([^"]+)"/g)].map(([, data]) => atob(data!)).join('');
}

/** A Temporal namespace that no worker serves, and in which nothing is registered. */
async function emptyNamespace(world: World) {
  const { namespace } = world;
  const connection = Connection.lazy({ address: servers.address });
  world.atEnd(() => connection.close());
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 as any },
  });
  const client = new Client({ connection, namespace });
  await eventually('the namespace is there', () => listCandidates(client, {}).catch(() => undefined));
  return { client, connection };
}

test('the archive gives the same records once Temporal has lost them, and holds no env value', async ({ world }) => {
  const { client, namespace } = world;
  const withEnv = (value: string) => ({ replicas: 1, container: { env: [{ name: 'TOKEN', value }] } });
  const target = await world.workload('Deployment', withEnv('live-secret'));
  const first = await world.start({ target, image: V2, actor: 'release-ci', reason: '=1+1\u001b[2J' });
  const { runId } = await first.result();
  const between = new Date().toISOString();
  const second = await world.roll({ manifest: manifestOf('Deployment', { ...withEnv('given-secret'), image: V3 }) });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { a: 'stray-secret' } };
  await world.roll({ target, manifest: secret });
  await untilListed(client, { namespace, target }, 3);

  const live = (await world.rollward('history', 'deploy/web', '-o', 'json')).json;
  expect(live.map(({ outcome }) => outcome)).toEqual(['refused', 'succeeded', 'succeeded']);
  expect(live.map(({ incomplete }) => incomplete)).toEqual([undefined, undefined, undefined]);
  expect(await first.payloads()).not.toContain('live-secret');

  const archive = join(servers.folder, `${namespace}-archive`);
  const exported = (await world.rollward('history', 'export', '--to', archive, '-o', 'json')).json;
  expect(exported).toMatchObject({ added: 3, records: 3 });
  expect(textOf(archive)).toContain(`{"name":"TOKEN","value":"${MASK}"}`);
  expect(textOf(archive)).not.toMatch(/(live|given|stray)-secret/);

  const workflowExecution = { workflowId: first.handle.workflowId, runId };
  await client.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
  // Temporal deletes in the background, on a round of about half a minute.
  await eventually(
    'it is deleted',
    async () => !(await describe(client, first.handle.workflowId, runId!)),
    90_000,
    1000,
  );
  expect((await listRecords(client, { namespace, target })).records).toEqual(live.slice(0, 2));

  // A profile that does not exist makes any attempt to reach Temporal fail.
  const offline = (...args: string[]) => runCommand(['history', ...args], { ...world.env, TEMPORAL_PROFILE: 'none' });
  expect((await offline('--from', archive, '-o', 'json')).json).toEqual(live);
  const at = await offline(target, '-n', namespace, '--from', archive, '--at', between, '-o', 'json');
  expect(at.json).toMatchObject({ state: 'settled', versions: [{ images: [V2], ready: 1 }] });
  expect((await offline('--from', archive, '--stats')).stdout).toMatch(/Rollouts +2: 2 succeeded/);
  const cut = await offline('--from', archive, '--limit', '2', '-o', 'jsonl');
  expect([cut.stdout.trimEnd().split('\n').length, cut.stderr]).toEqual([2, expect.stringContaining('cut the list')]);
  expect((await offline('verify', archive, '--digest', exported.digest)).code).toBe(0);
  expect((await offline('verify', archive, '--digest', 'f'.repeat(64))).code).toBe(2);

  const options = { cluster: 'default', namespace, address: servers.address };
  const find = (ref: string, from?: string) => findRecord({ ...options, from }, new Output([]), ref);
  expect(await find(runId!, archive)).toEqual(live[2]);
  expect(await find('deploy/web', archive)).toEqual(live[0]);
  expect(await find(second.id!)).toEqual(live[1]);
});

test('with no worker it lists its own runs only, and marks one that it cannot decode', async ({ world }) => {
  const { client, connection } = await emptyNamespace(world);
  const input = { target: 'deploy/web', image: V2 };
  const start = (workflowId: string, options: object = {}, type = 'rollout') =>
    client.workflow.start(type, { workflowId, taskQueue: 'rollward', args: [input], ...options });
  const sealed = RawValue.fromPayload({
    metadata: { encoding: Buffer.from('binary/encrypted') },
    data: Buffer.from('x'),
  });

  await start('timed-out', { workflowExecutionTimeout: '1s' });
  await (await start('sealed', { args: [sealed], memo: { [MEMO_KEY]: sealed } })).terminate();
  await (await start('other-type', {}, 'invoice')).terminate();
  await (await start('other-queue', { taskQueue: 'feature-flags' })).terminate();
  await (await start("it's", { args: [{ ...input, actor: "o'hara" }] })).terminate();
  await start('open', { taskQueue: 'rollward-eu' });
  await untilListed(client, {}, 3);

  const list = async (filter: object, limit?: number) => {
    const { records } = await listRecords(client, filter, limit);
    return records.map(({ id, outcome, incomplete }) => `${id} ${outcome}${incomplete ? ' marked' : ''}`);
  };
  const all = ['open null', "it's terminated", 'sealed terminated marked', 'timed-out timed-out'];
  expect(await list({})).toEqual(all);
  expect(await list({}, 2)).toEqual(all.slice(0, 2));
  expect(await list({ actor: "o'hara", since: Date.now() - 600_000 })).toEqual([all[1]]);
  expect(await list({ cluster: "x' OR '1'='1" })).toEqual([]);
  expect(await listCandidates(client, {}, 2)).toHaveLength(4);
  expect(await checkRetention(client, Date.now() - 2 * 86_400_000)).toMatchObject([{ code: 'ShortRetention' }]);
  expect(await checkRetention(client, Date.now() - 86_400_000)).toEqual([]);

  const archive = join(servers.folder, `${world.namespace}-archive`);
  const fetching = vi.spyOn(client.workflowService, 'getWorkflowExecutionHistory');
  expect(await exportTo(archive, client, {})).toMatchObject({ added: 3, open: 1 });
  expect(await exportTo(archive, client, {})).toMatchObject({ added: 0, records: 3 });
  expect(fetching).toHaveBeenCalledTimes(3);

  // The runs above are now from before the registration.
  const web = { cluster: 'default', namespace: 'default', target: 'deployment/web' };
  const before = await list(web);
  expect(before).toEqual([all[1], all[3]]);
  const searchAttributes = { RollwardCluster: 2, RollwardNamespace: 2, RollwardTargets: 7 };
  await connection.operatorService.addSearchAttributes({
    namespace: world.namespace,
    searchAttributes,
  });
  for (const name of ['api', 'web']) {
    const options = {
      args: [{ target: `deploy/${name}` }],
      searchAttributes: { RollwardTargets: [`deployment/${name}`] },
    };
    await eventually('the attributes are known', () => start(name, options).catch(() => undefined));
  }
  await eventually('they are listed', async () => (await listCandidates(client, {})).length === 6);
  expect(await list(web)).toEqual(['web null', ...before]);
  expect((await listCandidates(client, web)).map(({ workflowId }) => workflowId)).not.toContain('api');
});

test('runs that continued are one record, whichever of them is asked for', async ({ world }) => {
  const { client } = await emptyNamespace(world);
  const { namespace } = world;
  const chain = await client.workflow.start('rollout', { workflowId: 'long', taskQueue: 'rollward', args: [{}] });
  await client.workflow.start('rollout', { workflowId: 'later', taskQueue: 'rollward-eu', args: [{}] });
  for (let turn = 0; turn < 2; turn++) {
    const { taskToken } = await client.withDeadline(Date.now() + 60_000, () =>
      client.workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name: 'rollward' } }),
    );
    const commands = [{ commandType: CONTINUE_AS_NEW, continueAsNewWorkflowExecutionCommandAttributes: {} }];
    await client.workflowService.respondWorkflowTaskCompleted({ namespace, taskToken, commands });
  }
  await chain.terminate();
  await untilListed(client, {}, 1);

  const { records } = await listRecords(client, {});
  expect(records).toMatchObject([{ id: 'later' }, { firstRunId: chain.firstExecutionRunId, outcome: 'terminated' }]);
  const archive = join(servers.folder, `${namespace}-archive`);
  expect(await exportTo(archive, client, {})).toMatchObject({ added: 1, fetched: 3 });
  for (const from of [undefined, archive]) {
    const options = { cluster: 'default', address: servers.address, temporalNamespace: namespace, from };
    expect(await findRecord(options, new Output([]), chain.firstExecutionRunId)).toEqual(records[1]);
  }
});

test('a reset run is a record of its own, with the start of the first', async ({ world }) => {
  const { client, namespace } = world;
  const workflowId = randomUUID();
  const { runId } = await (await world.start({ target: 'deploy/web' }, workflowId)).result();
  const reset = await resetterOf(client, workflowId, runId!);
  const again = await reset();
  const filter = { namespace, target: 'deployment/web' };
  await untilListed(client, filter, 2);
  const { records } = await listRecords(client, filter);
  const shared = { firstRunId: runId, outcome: 'refused', startedAt: records[1]?.startedAt };
  expect(records).toMatchObject([
    { ...shared, runId: again },
    { ...shared, runId },
  ]);
  expect((await listRecords(client, { ...filter, until: Date.parse(shared.startedAt!) })).records).toEqual(records);
});

test.for([
  ['--since', 'yesterday'],
  ['--since', '1h', '--until', '2h'],
  ['--outcome', 'fine'],
  ['--at', '1h'],
  ['--limit', '1', 'export', '--to', 'archive'],
])('history %s %s is bad input', async (args, { world }) => {
  const { code, json } = await world.rollward('history', ...args, '-o', 'json');
  expect([code, json.findings[0].code]).toEqual([2, 'InvalidInput']);
});
