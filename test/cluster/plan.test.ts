import { readFileSync } from 'node:fs';
import getPort from 'get-port';
import { describe, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { thorough } from '../support/kinds.js';
import { isWrite } from '../support/proxy.js';
import { podsIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { manifestOf, NEVER_READY, ONE_PER_NODE, V1, V2, V3 } from '../support/workloads.js';
import { servers, test, type World } from '../support/world.js';

const target = 'deployment/web';

function actingAs(world: World, user: string) {
  const config = parse(readFileSync(servers.kubeconfig, 'utf8'));
  config.users[0].user.as = user;
  return world.file(user, stringify(config));
}

describe('plan', () => {
  test('shows the change, the bounds and each step, with no Temporal and no write', async ({ world }) => {
    await world.workload('Deployment');
    const proxy = await world.startProxy();
    const dryRun = await world.expectNoChange(() =>
      world.roll({ target, image: V2, updatePercent: -100, dryRun: true }),
    );
    world.address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
    const args = ['plan', target, '--image', V2, '--update-percent=-100', '--kubeconfig', proxy.kubeconfig];

    const { code, json } = await world.rollward(...args, '-o', 'json');
    const plan = {
      replicas: 3,
      minAvailable: 0,
      maxTotal: 3,
      steps: [
        { old: 0, new: 0 },
        { old: 0, new: 3 },
      ],
      findings: [{ code: 'Downtime', severity: 'warning' }],
    };
    expect([code, json, dryRun]).toMatchObject([0, plan, plan]);
    expect((await world.rollward(...args)).stdout).toMatch(
      new RegExp(`app: ${V1} -> ${V2}\n.*at least 0 ready, at most 3.*now +3 +0\n +1 +0 +0\n +2 +0 +3`, 's'),
    );
    expect(proxy.requests.filter(isWrite)).toEqual([]);
  });

  test('exits 2 on an error, and names changed fields by path alone', async ({ world }) => {
    await world.workload('Deployment', { podSpec: { affinity: ONE_PER_NODE } });
    const manifest = manifestOf('Deployment', {
      podSpec: { affinity: ONE_PER_NODE },
      container: { env: [{ name: 'A', value: 'hunter2' }] },
    });
    const { code, json, stdout } = await world.rollward(
      'plan',
      '-f',
      world.file('web.json', JSON.stringify(manifest)),
      '-o',
      'json',
    );
    expect([code, codes(json), json.change.fields, json.maxTotal]).toEqual([
      2,
      ['AntiAffinityDeadlock'],
      ['spec.template.spec.containers[0].env'],
      4,
    ]);
    expect(stdout).not.toContain('hunter2');
    expect((await world.rollward('plan', 'deploy/nope', '--restart', '-o', 'json')).json).toMatchObject({
      steps: [],
      findings: [{ code: 'InvalidInput' }],
    });
  });

  test('for someone who may only read says what went unchecked', async ({ world }) => {
    await world.workload('Deployment', { podSpec: { affinity: ONE_PER_NODE } });
    await world.kubectl(['create', 'rolebinding', 'view', '--clusterrole=view', '--user=reader']);
    const { code, json } = await world.rollward(
      'plan',
      target,
      '--image',
      V2,
      '--kubeconfig',
      actingAs(world, 'reader'),
      '-o',
      'json',
    );
    expect([code, json.maxTotal, json.findings]).toMatchObject([
      0,
      4,
      [{ code: 'Unchecked', message: expect.stringMatching(/admission.*room on the nodes/) }],
    ]);
  });

  test('under the documented roles leaves nothing unchecked', async ({ world }) => {
    await world.workload('Deployment', { replicas: 1 });
    const user = world.namespace;
    await world.kubectl(['create', 'rolebinding', user, '--clusterrole=rollward', `--user=${user}`]);
    await world.kubectl(['create', 'clusterrolebinding', user, '--clusterrole=rollward-preflight', `--user=${user}`]);
    const kubeconfig = actingAs(world, user);
    expect(
      (await world.rollward('plan', target, '--image', V2, '--kubeconfig', kubeconfig, '-o', 'json')).json.findings,
    ).toEqual([]);
    expect((await world.rollward('doctor', '--kubeconfig', kubeconfig, '-o', 'json')).json.findings).toEqual([]);
  });
});

describe.for(['Deployment', 'DeploymentConfig'])('undo of a %s', (kind) => {
  test('goes to the revision before, or to the one that is named', async ({ world }) => {
    const workload = await world.workload(kind, { replicas: 1 });
    expect(await world.rollward('undo', workload)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no earlier revision'),
    });
    for (const image of [V2, V3]) await world.roll({ target: workload, image });

    expect((await world.rollward('undo', workload)).code).toBe(0);
    await world.expectPods({ [V2]: 1 });
    expect((await world.roll({ target: workload, toRevision: 1 })).outcome).toBe('succeeded');
    await world.expectPods({ [V1]: 1 });
    await world.expectBounds(1, 2);
    await world.expectNothingLeftBehind();
  });
});

test('after an undo, the next kubectl apply does not keep what the undo brought back', async ({ world }) => {
  const withSidecar = (name: string) => {
    const manifest = manifestOf('Deployment', { replicas: 1 });
    manifest.spec.template.spec.containers.push({ name, image: 'proxy' });
    return manifest;
  };
  for (const input of [{ manifest: withSidecar('old') }, { manifest: withSidecar('new') }, { target, toRevision: 0 }])
    await world.roll(input);
  await world.apply(withSidecar('new'));
  expect((await world.get('Deployment')).spec.template.spec.containers.map(({ name }) => name)).toEqual(['app', 'new']);
});

thorough(test)(
  'an undo that is taken over goes on to the same revision, although the numbers have moved',
  async ({ world }) => {
    const slow = 'web:v1-ready-in-2s';
    await world.workload('Deployment', { image: slow });
    await world.roll({ target, image: V2 });
    const first = await world.start({ target, toRevision: 0 });
    await world.referee.until('it is under way', (moment) => podsIn(moment, slow) > 0);
    await first.handle.terminate();
    expect((await world.roll({ target, toRevision: 0 })).outcome).toBe('succeeded');
    await world.expectPods({ [slow]: 3 });
  },
);

test('doctor names a missing worker, an abandoned lock, missing permissions and a missing Temporal', async ({
  world,
}) => {
  await world.workload('Deployment', { replicas: 1 });
  expect(await world.rollward('doctor')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/ok +Retention +30d/),
  });
  const rollout = await world.start({ target, image: NEVER_READY });
  await world.referee.until('it is under way', (moment) => podsIn(moment, NEVER_READY) > 0);
  await rollout.handle.terminate();
  const diagnose = async (...args: string[]) => {
    const { code, json } = await world.rollward('doctor', ...args, '-o', 'json');
    return [code, ...codes(json)];
  };

  expect(await diagnose('--cluster', 'nowhere')).toEqual([1, 'NoWorker', 'Terminated']);
  world.address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
  expect(await diagnose('--kubeconfig', actingAs(world, 'nobody'))).toEqual([
    1,
    'TemporalUnreachable',
    'Forbidden',
    'Unchecked',
  ]);
});
