import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { historyFile } from '../../src/audit/archive/files.js';
import { readEntries } from '../../src/audit/archive/read.js';
import { recordOf } from '../../src/audit/record.js';
import { listCandidates } from '../../src/client/list.js';
import { runCommand } from '../support/commands.js';
import { eventually } from '../support/eventually.js';
import { fileOf } from '../support/manifests.js';
import { replayFaults } from '../support/replay.js';
import { MISNAMED, manifestOf, V1, V2 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

const SECRET = 'swordfish';
const config = (name: string, value: string, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data: { mode: `${SECRET}-${value}` },
});
const web = (image: string) => manifestOf('Deployment', { replicas: 1, image });

test('a release is one row, an object leads to the runs that changed it, and an archive says the same', async ({
  world,
}) => {
  const { client, namespace } = world;
  const other = `${namespace}-other`;
  await world.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: other } });
  const far = config('settings', 'far', { namespace: other });
  const late = (value: string) => config('late', value, { annotations: { 'argocd.argoproj.io/sync-wave': '1' } });
  const containers = [{ name: 'app', image: V1 }];
  const awaited = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'probe' }, spec: { containers } };
  const start = (input: object) => world.start({ name: 'shop', verifyFor: 0, ...input }, undefined, 'release');

  const first = [config('settings', 'a'), config('old', 'a'), far, late('a'), web(V1), awaited];
  expect(await (await start({ manifests: first })).result()).toMatchObject({ outcome: 'succeeded' });

  const gated = await start({
    manifests: [config('settings', 'b'), far, late('a'), web(V2)],
    workloads: { 'deployment/web': { steps: [{ approval: 'go' }] } },
    actor: 'release-ci',
    reason: 'New checkout',
  });
  await eventually('the gate waits', async () => {
    const { stages = [] } = await gated.status();
    const id = stages.find(({ type }) => type === 'rollout')?.id;
    return id && (await client.workflow.getHandle(id).query<any>('status')).gate;
  });
  // These lengthen its history until it continues as new, and are in no record.
  await eventually('it has continued', async () => {
    await Promise.all(Array.from({ length: 150 }, () => gated.latest.signal('verifying', {})));
    await gated.latest.query('status');
    return (await gated.handle.describe()).status.name === 'CONTINUED_AS_NEW';
  });
  await gated.latest.query('status');
  await gated.latest.signal('approve', { step: 'nope', actor: 'bob' });
  await gated.latest.signal('approve', { step: 'go', actor: 'ann', reason: 'Looks good' });
  await gated.result();

  const broken = world.file('shop.yaml', fileOf(config('settings', 'c'), late('c'), web(MISNAMED)));
  await world.rollward('deploy', 'shop', '-f', broken, '--verify-for=0');
  const hooks = { pre: { command: ['migrate', SECRET], env: [{ name: 'A', value: SECRET }] } };
  const immutable = { ...web(V1), spec: manifestOf('Deployment', { labels: { tier: 'new' } }).spec };
  await (await start({ manifests: [config('settings', 'd'), immutable], defaults: { hooks } })).result();
  await world.rollward('undo', 'release/shop');
  await (await world.start({ manifests: [config('settings', 'e')] }, undefined, 'apply')).result();

  const history = async (...args: string[]) => (await world.rollward('history', ...args, '-o', 'json')).json;
  await eventually('all are listed as closed', async () => {
    const listed = await listCandidates(client, { namespace });
    const own = listed.filter(({ memo }: any) => memo?.namespace === namespace);
    return own[0]?.type === 'apply' && !own[0].parentId && own.every(({ state }) => state === 'closed');
  });
  const archive = join(servers.folder, `${namespace}-archive`);
  await world.rollward('history', 'export', '--to', archive);
  const rows = async (target: string[], where = namespace) => {
    const args = ['history', ...target, '-n', where, '-o', 'json'];
    const { json } = await runCommand(args, world.env);
    expect((await runCommand([...args, '--from', archive], world.env)).json).toEqual(json);
    return json.map(({ type, release, outcome }) => `${release?.revision ?? type} ${outcome}`);
  };

  const releases = ['4 succeeded', 'release refused', '3 rolled-back', '2 succeeded', '1 succeeded'];
  expect(await rows([])).toEqual(['apply succeeded', ...releases]);
  expect(await rows(['release/shop'])).toEqual(releases);
  expect(await rows(['cm/settings'])).toEqual(['apply succeeded', ...releases.toSpliced(1, 1)]);
  expect(await rows(['cm/settings', '--outcome=rolled-back', '--limit=1'])).toEqual(['3 rolled-back']);
  expect(await rows(['cm/settings'], other)).toEqual(['1 succeeded']);
  expect(await rows(['cm/old'])).toEqual(['4 succeeded', '2 succeeded', '1 succeeded']);
  expect(await rows(['cm/late'])).toEqual(['1 succeeded']);
  expect(await rows(['--approver=ann'])).toEqual(['2 succeeded']);
  const rollouts = await history('deploy/web');
  expect(rollouts.map(({ outcome }) => outcome === 'succeeded')).toEqual([true, false, true, true]);
  expect(await history('--stats')).toMatchObject({ succeeded: 3 });

  const [undone, , , second] = await history('release/shop');
  expect(undone.release).toMatchObject({ restores: 1, previous: 2 });
  expect(second).toMatchObject({
    change: { images: [{ from: V1, to: V2 }] },
    approvals: [{ step: 'go', actor: 'ann', passedTo: ['deployment-web'] }],
    stages: [{ runs: [{ outcome: 'succeeded' }] }, { runs: [{ outcome: 'succeeded' }] }],
  });
  expect(second.pruned.map(({ name }) => name).sort()).toEqual(['old', 'probe']);
  expect(second.events.map(({ type }) => type)).toEqual(
    expect.arrayContaining(['planned', 'continued', 'approval-refused', 'pruned']),
  );
  const page = (await world.rollward('report', second.runId, '--to', '-')).stdout;
  expect(page).toContain('data.mode');
  expect((await world.rollward('report', second.runId, '--to', '-', '--from', archive)).stdout).toBe(page);

  const entries = [...readEntries(archive, [])].map(({ record, histories }) => ({
    record,
    runs: histories.map(({ runId, sha256 }) => ({
      workflowId: record.id,
      runId,
      ...JSON.parse(readFileSync(join(archive, historyFile(sha256)), 'utf8')),
    })),
  }));
  expect(await history('--children')).toHaveLength(entries.length);
  expect(JSON.stringify(entries).replace(/"data":"([^"]+)"/g, (_, data) => atob(data))).not.toContain(SECRET);
  for (const { record, runs } of entries) expect(recordOf(runs)).toEqual(record);
  expect(await replayFaults(entries.flatMap(({ runs }) => runs))).toEqual([]);
});
