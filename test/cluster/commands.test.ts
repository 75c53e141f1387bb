import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { podsIn } from '../support/referee.js';
import { NEVER_READY, SLOW, V1, V2, V3 } from '../support/workloads.js';
import { test } from '../support/world.js';

describe('the Temporal CLI alone', () => {
  const start = ['--type', 'rollout', '--task-queue', 'rollward', '--input'];

  test('runs a rollout, whose history reads as its story', async ({ world }) => {
    const target = await world.workload('ReplicationController', { name: 'web-1' });
    const input = JSON.stringify({ target, namespace: world.namespace, image: V2, updatePercent: -100 });
    const { code, stdout } = await world.temporal('execute', '--workflow-id', world.namespace, ...start, input);
    expect([code, stdout]).toEqual([0, expect.stringContaining('"outcome":"succeeded"')]);
    expect((await world.temporal('show', '--workflow-id', world.namespace, '--detailed')).stdout).toContain(
      'scale web-1 from 3 to 0',
    );
  });

  test('pauses, queries, resumes and cancels one, and rollward finds it by its workload', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 1 });
    const id = ['--workflow-id', world.namespace];
    const status = async () =>
      (await world.temporal('query', ...id, '--type', 'status', '-o', 'json')).json.queryResult[0];
    await world.temporal(
      'start',
      ...id,
      ...start,
      JSON.stringify({ target, namespace: world.namespace, image: NEVER_READY }),
    );
    await world.referee.until('it is under way', (moment) => podsIn(moment, NEVER_READY) > 0);

    await world.temporal('signal', ...id, '--name', 'pause', '--input', '{"actor": "ada", "reason": "lunch"}');
    await eventually('it is paused', async () => (await status()).waitingFor === 'resume');
    expect((await status()).journal.map(({ message }) => message)).toContain('Pause requested by ada (lunch).');
    expect((await world.rollward('status', 'deploy/web', '-o', 'json')).json).toMatchObject({
      id: world.namespace,
      outcome: null,
      waitingFor: 'resume',
    });

    await world.temporal('signal', ...id, '--name', 'resume');
    await eventually('it goes on', async () => (await status()).waitingFor === 'pods');
    await world.temporal('cancel', ...id);
    const { code, stdout } = await world.temporal('result', ...id, '-o', 'json');
    expect([code, stdout]).toEqual([1, expect.stringMatching(/"type": ?"aborted"/)]);
    await world.expectPods({ [V1]: 1 });
  });
});

test('start prints one JSON document, and plain progress on standard error', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const { code, json, stderr } = await world.spawnRollward(
    'start',
    'deploy/web',
    '--image',
    'web:v2-ready-in-5s',
    '-o',
    'json',
  );

  expect(code).toBe(0);
  expect(json).toEqual({
    schemaVersion: 1,
    id: `rollout/default/${world.namespace}/deployment/web`,
    runId: expect.any(String),
    type: 'rollout',
    outcome: 'succeeded',
    cluster: 'default',
    namespace: world.namespace,
    target,
    message: expect.stringContaining('has 1 ready pod'),
    findings: expect.any(Array),
  });
  expect(stderr).toMatch(new RegExp(`^Cluster default, namespace ${world.namespace}`));
  expect(stderr).toMatch(/^Waiting for pods of web-\w+: 0 of 1 ready/m);
  expect(stderr).not.toContain('\u001b');
  for (const ref of [target, json.id, json.runId])
    expect((await world.rollward('status', ref, '-o', 'json')).json).toMatchObject(json);
});

test('pause, resume and status --watch steer a detached rollout, by either controller of a pair', async ({ world }) => {
  const target = await world.workload('ReplicationController', { replicas: 6 });
  expect((await world.rollward('start', target, '--image', SLOW, '--detach')).code).toBe(0);
  await world.referee.until('it is under way', (moment) => podsIn(moment, SLOW) > 0);
  const successor = `rc/${world.referee.latest().controllers.find(({ image }) => image === SLOW)!.name}`;

  expect(await world.rollward('pause', successor, '--reason', '\u001b[2J\nsucceeded')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^paused/),
  });
  const { controllers } = await world.referee.now();
  const waited = await world.rollward('status', target, '--watch', '--wait-timeout', '3s');
  expect(waited).toMatchObject({ code: 7, stdout: expect.stringContaining('rollward resume') });
  expect(waited.stderr).toContain('(\\u001b[2J succeeded)');
  expect((await world.referee.now()).controllers).toEqual(controllers);

  expect((await world.rollward('resume', target)).code).toBe(0);
  expect((await world.rollward('status', target, '--watch')).code).toBe(0);
  expect(await world.rollward('abort', successor)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('too late'),
  });
});

test('SIGINT and SIGTERM only detach; the same request attaches, and another gets an id of its own', async ({
  world,
}) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const ids: string[] = [];
  for (const [signal, code] of [
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ] as const) {
    const command = world.spawnRollward('start', target, '--image', NEVER_READY, '-o', 'json');
    await eventually('it follows', () => command.stderr().includes('Waiting for pods'));
    command.child.kill(signal);
    expect((await command).code).toBe(code);
    ids.push((await command).json.runId);
  }
  expect(ids[1]).toBe(ids[0]);

  const hotfix = await world.rollward('start', target, '--image', V3, '--on-conflict', 'replace', '-o', 'json');
  expect([hotfix.code, hotfix.json.id]).toEqual([0, expect.stringMatching(/deployment\/web\/[\da-f]{16}$/)]);
  expect((await world.rollward('status', ids[0]!, '--watch')).code).toBe(5);
});

test('status answers with no worker, and after a terminate says what to do', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const worker = await world.ownWorker();
  const rollout = await world.start({ target, image: NEVER_READY });
  await eventually('it waits', async () => (await world.rollward('status', target)).stdout.includes('0 of 1 ready'));
  await worker.kill();

  const orphan = await world.rollward('status', target, '-o', 'json');
  expect([orphan.code, orphan.json]).toMatchObject([
    0,
    { outcome: null, target, message: expect.stringContaining('0 of 1 ready'), findings: [{ code: 'NoWorker' }] },
  ]);
  await rollout.handle.terminate();
  expect(await world.rollward('status', rollout.handle.workflowId, '--watch')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('rollward recover deployment/web'),
  });
});

test.for([
  [['start', 'deploy/web', '--image', V2, '--context', 'prod'], /--context does not apply/],
  [['start', 'deploy/web', '--imag', V2], /Did you mean --image/],
  [['undo', 'rc/web'], /keeps no earlier revisions/],
  [['start', '-f', 'no-such-file.yaml'], /Cannot read no-such-file.yaml/],
  [['status', 'deploy/web'], /no rollout of deployment\/web/],
  [['recover', 'deploy/web'], /--finish or --revert/],
] as const)('%j exits 2, with a JSON document', async ([args, says], { world }) => {
  const { code, json } = await world.rollward(...args, '-o', 'json');
  expect([code, JSON.stringify(json.findings)]).toEqual([2, expect.stringMatching(says)]);
});
