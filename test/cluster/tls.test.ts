import { expect } from 'vitest';
import { Rollward } from '../../src/client/index.js';
import { ROLLWARD, startWorkerProcess } from '../../src/sandbox/command.js';
import { runCommand } from '../support/commands.js';
import { run } from '../support/programs.js';
import { makeCertificates, SERVER_NAME, startTlsProxy } from '../support/tls-proxy.js';
import { V2 } from '../support/workloads.js';
import { servers, test, type World } from '../support/world.js';

const API_KEY = 'api-key-right';
const [ours, theirs] = await Promise.all([makeCertificates('ours'), makeCertificates('theirs')]);

async function guarded(world: World) {
  const proxy = await startTlsProxy(servers.address, ours, API_KEY);
  world.atEnd(() => proxy.close());
  const env = {
    ...world.env,
    ROLLWARD_CLUSTER: world.namespace,
    TEMPORAL_ADDRESS: proxy.address,
    TEMPORAL_API_KEY: API_KEY,
    TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: world.file('ca.pem', ours.ca.cert),
    TEMPORAL_TLS_CLIENT_CERT_PATH: world.file('client.pem', ours.client.cert),
    TEMPORAL_TLS_CLIENT_KEY_PATH: world.file('client.key', ours.client.private),
  };
  return env;
}

test('worker, command and client work through TLS, a client certificate and an API key', async ({ world }) => {
  const { namespace } = world;
  const env = await guarded(world);
  const [target, worker] = await Promise.all([world.workload('Deployment', { replicas: 1 }), startWorkerProcess(env)]);
  world.atEnd(() => worker.kill());
  const profiles = world.file(
    'temporal.toml',
    `[profile.prod]
address = "${env.TEMPORAL_ADDRESS}"
api_key = "${API_KEY}"
[profile.prod.tls]
server_name = "${SERVER_NAME}"
server_ca_cert_path = "${env.TEMPORAL_TLS_SERVER_CA_CERT_PATH}"
client_cert_path = "${env.TEMPORAL_TLS_CLIENT_CERT_PATH}"
client_key_path = "${env.TEMPORAL_TLS_CLIENT_KEY_PATH}"`,
  );
  const byProfile = { ...world.env, TEMPORAL_ADDRESS: undefined, TEMPORAL_CONFIG_FILE: profiles };
  const args = ['start', target, '--image', V2, '-n', namespace, '--cluster', namespace, '--profile', 'prod'];
  expect(await run(process.execPath, [ROLLWARD, ...args], byProfile)).toMatchObject({ code: 0 });

  // In a process of its own, since the client reads the environment.
  const script = `import { Rollward } from './dist/cli/client.js';
    const rollward = await Rollward.connect();
    const run = await rollward.rollout(${JSON.stringify({ target, namespace, image: V2 })});
    console.log((await run.result()).outcome);
    await rollward.close();`;
  expect(await run(process.execPath, ['--input-type=module', '-e', script], env)).toMatchObject({
    stdout: 'unchanged\n',
  });
  await expect(Rollward.connect({ address: env.TEMPORAL_ADDRESS })).rejects.toThrow('expects TLS');
});

test('each way to get the connection wrong is named, and no key is printed', async ({ world }) => {
  const env = await guarded(world);
  const noCertificate = { TEMPORAL_TLS_CLIENT_CERT_PATH: undefined, TEMPORAL_TLS_CLIENT_KEY_PATH: undefined };
  const otherCa = { TEMPORAL_TLS_SERVER_CA_CERT_PATH: world.file('other-ca.pem', theirs.ca.cert) };
  const otherKey = { TEMPORAL_TLS_CLIENT_KEY_PATH: world.file('other.key', theirs.client.private) };
  const otherPair = { ...otherKey, TEMPORAL_TLS_CLIENT_CERT_PATH: world.file('other.pem', theirs.client.cert) };
  const cases: [string, object, number, string][] = [
    ['history', otherCa, 1, 'unknown CA'],
    ['history', { TEMPORAL_TLS_SERVER_NAME: 'other.test' }, 1, 'another server name'],
    ['history', noCertificate, 1, 'demands a client certificate'],
    ['history', otherPair, 1, 'refused the client certificate'],
    ['history', { TEMPORAL_ADDRESS: servers.address }, 1, 'does not speak TLS'],
    ['history', { TEMPORAL_API_KEY: 'api-key-wrong' }, 1, 'refused the API key'],
    ['history', { TEMPORAL_API_KEY: undefined }, 1, 'no API key was given'],
    ['history', { TEMPORAL_API_KEY: `${API_KEY}\n` }, 2, 'the API key has a line break'],
    ['history', { TEMPORAL_TLS_CLIENT_KEY_PATH: undefined }, 2, 'only one was given'],
    ['history', otherKey, 2, 'not a pair'],
    ['worker', noCertificate, 1, 'demands a client certificate'],
    ['worker', { TEMPORAL_API_KEY: 'api-key-wrong' }, 1, 'refused the API key'],
  ];
  for (const [command, change, code, cause] of cases) {
    const result = await (command === 'worker'
      ? run(process.execPath, [ROLLWARD, command], { ...env, ...change })
      : runCommand([command], { ...env, ...change }));
    expect([result.code, result.stderr]).toEqual([code, expect.stringContaining(cause)]);
    expect(result.stdout + result.stderr, cause).not.toMatch(/api-key-|PRIVATE KEY/);
  }
});
