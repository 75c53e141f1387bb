import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { expect } from 'vitest';
import { Rollward } from '../../src/client/index.js';
import { listCandidates, listRecords } from '../../src/client/list.js';
import { readPipeline } from '../../src/pipeline/read.js';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { OUTPUT } from '../../src/sandbox/container-run.js';
import { connect } from '../../src/temporal/connection.js';
import { eventually } from '../support/eventually.js';
import { run } from '../support/programs.js';
import { V2 } from '../support/workloads.js';
import { servers, test, type World } from '../support/world.js';

// Each test has a Temporal server of its own, since other tests list every run of the shared one, with no key.

const MARKER = 'marker-of-clear-text';
const PASSWORD = 'correct-horse-battery';
const newKey = (id: string) => `${id}: ${randomBytes(32).toString('base64')}\n`;
const [OLD, NEW] = [newKey('old'), newKey('new')];
const keys = (world: World, ...lines: string[]) => world.file(`keys-${randomBytes(4).toString('hex')}`, lines.join(''));
const secret = (stringData: object) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData });

/** The text, and what its base64 says. */
const opened = (text: string) =>
  text + [...text.matchAll(/"data": ?"([^"]+)"/g)].map(([, data]) => Buffer.from(data!, 'base64').toString()).join('');
const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
    .join('');

test('Temporal stores nothing in clear, while the audit trail and its own CLI still read it', async ({ world }) => {
  const { namespace } = world;
  const keyFile = keys(world, OLD);
  const withKey = (...args: string[]) => world.rollward(...args, '--key-file', keyFile);
  const [target] = await Promise.all([world.workload('Deployment', { replicas: 1 }), world.startTemporal()]);
  const port = await getPort({ host: '127.0.0.1' });
  const token = randomBytes(16).toString('hex');
  const codecArgs = ['codec-server', `--port=${port}`, '--token-file', world.file('token', `${token}\n`)];
  const codec = run(process.execPath, [ROLLWARD, ...codecArgs], { ...world.env, ROLLWARD_KEY_FILE: keyFile });
  world.atEnd(() => codec.child.kill());
  const worker = await world.startWorker('--key-file', keyFile);

  const pipelineWith = (password: string) => ({
    name: 'release',
    namespace,
    reason: MARKER,
    onFailure: 'rollback',
    stages: [
      { name: 'db', apply: { manifests: [secret({ password, empty: '' })] } },
      {
        name: 'web',
        needs: ['db'],
        rollout: { target, image: `${MARKER}:v2`, steps: [{ replicas: 1 }, { approval: 'qa' }] },
      },
    ],
  });
  const file = world.file('pipeline.json', JSON.stringify(pipelineWith(PASSWORD)));
  const keyless = await world.rollward('pipeline', 'start', '-f', file);
  expect(keyless).toMatchObject({ code: 2, stderr: expect.stringContaining('not encrypted') });

  const rollward = await Rollward.connect({ address: world.address, cluster: world.cluster, keyFile });
  world.atEnd(() => rollward.close());
  const release = await rollward.pipeline(pipelineWith(PASSWORD) as any, { id: 'release' });
  await expect(rollward.pipeline(pipelineWith('another') as any, { id: 'release' })).rejects.toThrow('another request');
  const rotated = await Rollward.connect({
    address: world.address,
    cluster: world.cluster,
    keyFile: keys(world, NEW, OLD),
  });
  world.atEnd(() => rotated.close());
  expect(
    (await rotated.pipeline(pipelineWith(PASSWORD) as any, { id: 'release' })).id,
    'the same request, under another key',
  ).toBe(release.id);
  const missing = await rollward.rollout({ target: 'deploy/missing', namespace, image: V2 }, { id: 'missing' });
  const child = await eventually('the child has a heartbeat', async () => {
    const workflowId = (await release.status()).stages?.[1]?.id;
    if (!workflowId) return undefined;
    const request = { namespace: 'default', execution: { workflowId } };
    const seen = await world.client.workflowService.describeWorkflowExecution(request).catch(() => undefined);
    return seen?.pendingActivities[0]?.heartbeatDetails?.payloads?.length ? seen : undefined;
  });
  const { data, metadata } = await world.get('Secret', 'db');
  expect(data).toEqual({ password: btoa(PASSWORD), empty: '' });
  expect(JSON.stringify(metadata)).not.toContain(btoa(PASSWORD));
  await release.signal('abort', { actor: MARKER });
  const result = await release.result();
  expect(result).toMatchObject({ outcome: 'aborted', findings: [{ message: `Aborted by ${MARKER}.` }] });
  expect(await missing.result()).toMatchObject({ outcome: 'refused' });
  expect(await world.list('Secret')).toEqual([]);

  await eventually('the codec server is up', () => codec.stderr().includes('ready'));
  const endpoint = ['--codec-endpoint', `http://127.0.0.1:${port}`, '--codec-auth', `Bearer ${token}`];
  const input = JSON.stringify({ namespace, manifests: [secret({ password: PASSWORD })] });
  const execute = ['execute', '--type', 'apply', '--task-queue', world.taskQueue, '--input', input];
  const executed = await world.temporal(...execute, ...endpoint);
  expect([executed.code, executed.stdout + executed.stderr]).toEqual([0, expect.stringContaining('Applied secret/db')]);
  const described = await world.temporal('describe', '-w', 'release', '-o', 'json', ...endpoint);
  expect(described.stdout).toContain(result.message);

  const childId = child.workflowExecutionInfo!.execution!.workflowId!;
  const raw = await Promise.all(
    ['release', childId, 'missing'].flatMap((id) =>
      ['show', 'describe'].map((verb) => world.temporal(verb, '-w', id, '-o', 'json')),
    ),
  );
  const stored = opened(JSON.stringify(child) + raw.map(({ stdout }) => stdout).join(''));
  const database = readdirSync(servers.folder)
    .filter((name) => name.startsWith(`${namespace}.db`))
    .map((name) => readFileSync(join(servers.folder, name), 'latin1'))
    .join('');
  // An input, a Secret in both forms, a failure's message and stack, a memo, and two summaries.
  const clear = [
    MARKER,
    PASSWORD,
    btoa(PASSWORD),
    result.message,
    'ApplicationFailure.create',
    '"targets"',
    'read the input',
    `release in ${namespace}`,
  ];
  for (const text of [stored, database]) {
    expect(text).toContain(childId);
    expect(clear.filter((word) => text.includes(word))).toEqual([]);
  }
  expect(opened(JSON.stringify(child.pendingActivities))).not.toMatch(/json\/plain|"message"/);

  const archive = join(servers.folder, `${namespace}-archive`);
  const refused = await world.rollward('history', 'export', '--to', archive);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('needs the key "old", and no key file') });
  expect(existsSync(archive) ? filesIn(archive) : '').toBe('');
  await eventually('every run is exported', async () => {
    const { json } = await withKey('history', 'export', '--to', archive, '-o', 'json');
    return json.records === 6;
  });
  const [history, report, plan] = await Promise.all([
    withKey('history', '-o', 'json'),
    withKey('report', 'release', '--to', '-'),
    withKey('pipeline', 'plan', '-f', file, '-o', 'json'),
  ]);
  expect(history.json.find(({ id }) => id === 'release')).toMatchObject({ outcome: 'aborted', reason: MARKER });
  expect([report.stdout.includes(MARKER), plan.code]).toEqual([true, 0]);
  const archived = opened(filesIn(archive));
  expect(archived).toContain('"password":"(masked)"');
  expect(
    clear.filter((word) => !archived.includes(word)),
    'what was searched for is there',
  ).toEqual([PASSWORD, btoa(PASSWORD)]);
  expect(archived).not.toContain('Encoded failure');
  const shown = [archived, history.stdout, report.stdout, plan.stdout, plan.stderr, keyless.stderr, worker.log()].join(
    '',
  );
  const { digest } = readPipeline(pipelineWith(PASSWORD), world.cluster, undefined, true);
  expect([PASSWORD, btoa(PASSWORD), digest].filter((word) => shown.includes(word))).toEqual([]);
});

test("with a key, a container's output is printed, and nothing is sent without one, even while no worker runs", async ({
  world,
}) => {
  const keyFile = keys(world, OLD);
  const [target] = await Promise.all([world.workload('Deployment', { replicas: 1 }), world.startTemporal()]);
  const worker = await world.startWorker('--key-file', keyFile);
  const crashed = await world.rollward(
    'start',
    target,
    '--image=web:crash',
    '--progress-deadline=3s',
    '--key-file',
    keyFile,
  );
  expect([crashed.code, crashed.stderr]).toEqual([3, expect.stringContaining(`  | ${OUTPUT}\n`)]);
  expect(await world.list('Secret')).toEqual([]);
  const page = world.file('report.html', '');
  await world.rollward('report', target, '--to', page, '--key-file', keyFile);
  expect([readFileSync(page, 'utf8'), statSync(page).mode & 0o777]).toEqual([
    expect.stringContaining('CrashLoop'),
    0o600,
  ]);
  expect(readFileSync(page, 'utf8') + worker.log()).not.toContain(OUTPUT);

  await worker.kill();
  const inClear = await world.start({ target, image: V2 }, 'in-clear');
  const rollward = await Rollward.connect({ address: world.address, cluster: world.cluster });
  world.atEnd(() => rollward.close());
  const refusals = await Promise.all([
    world.rollward('undo', target, '--id=keyless'),
    world.rollward('pause', 'in-clear', '--reason', MARKER),
  ]);
  for (const { code, stderr } of refusals)
    expect([code, stderr]).toEqual([2, expect.stringContaining('Nothing was sent')]);
  const stages = [{ name: 'web', rollout: { target, image: V2 } }];
  await expect(rollward.pipeline({ name: 'p', stages }, { id: 'keyless' })).rejects.toThrow('Nothing was sent');
  await expect(world.client.workflow.getHandle('keyless').describe()).rejects.toThrow('not found');
  expect(await inClear.payloads()).not.toContain(MARKER);
});

test('a rollout outlasts a worker with the wrong key, and a rotation', async ({ world }) => {
  const [target] = await Promise.all([world.workload('Deployment', { replicas: 1 }), world.startTemporal()]);
  const [added, switched] = [keys(world, OLD, NEW), keys(world, NEW, OLD)];
  const keyless = await world.startWorker();
  const unencrypted = await world.start({ manifests: [secret({ password: 'x' })] }, 'unencrypted', 'apply');
  expect(await unencrypted.result()).toMatchObject({ outcome: 'refused' });
  await keyless.kill();

  // No run is open yet, so nothing keeps it from starting.
  const wrong = await world.startWorker('--key-file', keys(world, newKey('stray')));
  world.client = await connect({ address: world.address, keyFile: added });
  world.atEnd(() => world.client.connection.close());
  const rollout = await world.start({ target, image: V2, steps: [{ approval: 'qa' }] }, 'rotated');
  const [withdrawn, stuck] = await Promise.all([
    world.rollward('start', target, '--restart', '--id=withdrawn', '--key-file', added),
    world.rollward('status', 'rotated', '--key-file', added),
  ]);
  const cause = expect.stringMatching(/A worker lacks a key.*"old".*only stray/);
  expect([withdrawn.code, withdrawn.stderr, stuck.stderr]).toEqual([2, cause, cause]);
  expect(wrong.log()).toContain('needs the key \\"old\\"');
  await wrong.kill();

  const first = await world.startWorker('--key-file', added);
  await rollout.until('the gate waits', ({ gate }) => gate);
  await eventually('its memo is listed', async () =>
    (await listCandidates(world.client, {})).some(({ state, memo }) => state === 'open' && memo),
  );
  const [tooSoon, sameId] = await Promise.all([
    run(process.execPath, [ROLLWARD, 'worker', '--key-file', keys(world, NEW)], world.env),
    world.rollward('status', target, '--key-file', keys(world, newKey('old'))),
    world.startWorker('--key-file', switched),
  ]);
  expect([tooSoon.code, tooSoon.stderr]).toEqual([2, expect.stringMatching(/needs the key "old"[^]*rotated is open/)]);
  expect([sameId.code, sameId.stderr]).toEqual([2, expect.stringContaining('not the one that encrypted it')]);

  expect((await world.rollward('approve', target, '--key-file', switched)).code).toBe(0);
  first.process.kill('SIGTERM');
  expect(await rollout.result()).toMatchObject({ outcome: 'succeeded' });
  await world.expectPods({ [V2]: 1 });
  const history = JSON.stringify(await rollout.handle.fetchHistory());
  expect(['old', 'new', 'stray'].filter((id) => history.includes(`"encryption-key-id":"${btoa(id)}"`))).toEqual([
    'old',
    'new',
  ]);
  const { records } = await listRecords(world.client, {});
  expect(
    records.filter(({ id }) => id !== 'withdrawn').map(({ outcome, incomplete }) => [outcome, incomplete]),
  ).toEqual([
    ['succeeded', undefined],
    ['refused', undefined],
  ]);
});
