import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import getPort from 'get-port';
import { describe, expect } from 'vitest';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { findPrograms } from '../../src/sandbox/programs.js';
import { connect } from '../../src/temporal/connection.js';
import { redeem } from '../support/console.js';
import { eventually } from '../support/eventually.js';
import { run } from '../support/programs.js';
import { servers, test, type World } from '../support/world.js';
import { ask } from '../support/traffic.js';
import { V2 } from '../support/workloads.js';

const processesNaming = async (text: string) => (await run('pgrep', ['-f', text], process.env)).stdout.trim();

async function startDev(world: World, args: string[], env = {}) {
  const [port, uiPort] = [await getPort({ host: '127.0.0.1' }), await getPort({ host: '127.0.0.1' })];
  world.address = `127.0.0.1:${port}`;
  const dev = run(process.execPath, [ROLLWARD, 'dev', `--ui-port=${uiPort}`, ...args], { ...world.env, ...env });
  world.atEnd(() => dev.child.kill('SIGKILL'));
  await eventually(
    `dev is up`,
    () => dev.stderr().includes('npx rollward start') || dev.child.exitCode !== null,
    100_000,
  );
  return { dev, uiPort };
}

describe('with a control plane of its own', { concurrent: false }, () => {
  test('npm start shows a rollout that outlives its worker', async ({ world }) => {
    const { code, stdout, stderr } = await run(process.execPath, ['dist/cli/first-run.js'], world.env);
    expect([code, stdout.match(/^succeeded/gm)]).toEqual([0, ['succeeded', 'succeeded']]);
    expect(stderr).toMatch(
      /SIGKILL. Ready pods: \d of web:v1.*Continuing with existing controller.*ready pods: 5 of web:v2.*Next, try/s,
    );
  });

  test.for(['SIGINT', 'SIGKILL'] as const)(
    'dev --sandbox serves kubectl, and leaves no process after %s',
    async (signal, { world }) => {
      const gatewayPort = await getPort({ host: '127.0.0.1' });
      const flags = signal === 'SIGKILL' ? ['--gateway', `--gateway-port=${gatewayPort}`] : [];
      const { dev } = await startDev(world, ['--sandbox', ...flags], { TMPDIR: servers.folder });
      const kubeconfig = /KUBECONFIG=(\S+)/.exec(dev.stderr())![1]!;
      expect((await run(servers.kubectl, ['--kubeconfig', kubeconfig, 'get', 'nodes'], world.env)).stdout).toContain(
        'node-3',
      );
      if (flags.length > 0) {
        const files = ['-f', 'examples/web.yaml', '-f', 'examples/route.yaml', '--validate=false'];
        await run(servers.kubectl, ['--kubeconfig', kubeconfig, 'apply', ...files], world.env);
        await eventually('a pod answers', async () => (await ask(`http://127.0.0.1:${gatewayPort}`)) === 'web:v1');
      }
      expect(await processesNaming(dirname(kubeconfig))).not.toBe('');

      dev.child.kill(signal);
      await dev;
      await eventually('its processes have gone', async () => (await processesNaming(dirname(kubeconfig))) === '');
      if (signal === 'SIGINT') expect(existsSync(kubeconfig)).toBe(false);
    },
  );
});

test("dev on a user's cluster changes nothing, serves the UI and the console, and keeps its runs for 30 days", async ({
  world,
}) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const proxy = await world.startProxy();
  const args = ['--kubeconfig', proxy.kubeconfig, '--context', 'sandbox'];
  // Nothing but the Temporal CLI is on PATH: no conda is needed.
  const env = { XDG_DATA_HOME: servers.folder, PATH: dirname(servers.temporal) };
  const { dev, uiPort } = await startDev(world, args, env);

  expect(proxy.requests.filter(({ url }) => url !== '/version')).toEqual([]);
  expect((await fetch(`http://127.0.0.1:${uiPort}`)).status).toBe(200);
  const namespace = await run(
    servers.temporal,
    ['operator', 'namespace', 'describe', '-n', 'default', '-o', 'json'],
    world.env,
  );
  expect(namespace.json.config.workflowExecutionRetentionTtl).toBe(`${30 * 86_400}s`);
  world.client = await connect({ address: world.address });
  world.atEnd(() => world.client.connection.close());
  const gated = await world.start({ target, image: V2, steps: [{ approval: 'qa' }] }, 'gated');
  const user = await redeem(/^Console +(\S+)/m.exec(dev.stderr())![1]!);
  const view = await user.offered('gated', 'approve');
  expect(view.gates[0]!.link).toContain(`${user.url}/run?id=gated`);
  expect((await user.act(view, 'approve')).status).toBe(200);
  expect((await gated.result()).outcome).toBe('succeeded');

  dev.child.kill('SIGTERM');
  expect((await dev).code).toBe(0);
  await startDev(world, args, env);
  expect((await world.rollward('status', target)).stdout).toMatch(/^succeeded/);
});

test('dev does not take a remote cluster by default', async ({ world }) => {
  const remote = readFileSync(servers.kubeconfig, 'utf8').replace('127.0.0.1', 'cluster.invalid');
  const { code, stderr } = await run(
    process.execPath,
    [ROLLWARD, 'dev', '--kubeconfig', world.file('remote', remote)],
    world.env,
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining('--context')]);
});

test('docker-compose.yml is valid, has a named volume and binds to loopback only', async ({ world }) => {
  const programs = await findPrograms({
    folder: 'docker-compose',
    programs: ['docker-compose'],
    condaPackages: ['docker-compose'],
  });
  const env = { ...world.env, POSTGRES_PASSWORD: 'test', ROLLWARD_KUBECONFIG: servers.kubeconfig };
  const { json, stderr } = await run(programs['docker-compose'], ['config', '--format', 'json'], env);

  expect(stderr).toBe('');
  expect(Object.values<any>(json.services).flatMap(({ ports = [] }) => ports.map(({ host_ip }) => host_ip))).toEqual([
    '127.0.0.1',
    '127.0.0.1',
  ]);
  expect(json.services.console).toMatchObject({ network_mode: 'host', command: ['console', '--port=8400'] });
  expect(json.services.postgres.volumes[0]).toMatchObject({ type: 'volume', source: 'temporal-data' });
  expect(json.services.namespace.environment.RETENTION).toBe('30d');
});
