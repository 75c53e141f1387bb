import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ContainerLog } from '../../src/sandbox/container-log.js';
import { rewriteConfig, rewriteFlags } from '../../src/sandbox/scheduler-rewrite.js';

const on = (minor: number) => ({
  minor,
  path: (path: string) => `/root${path}`,
  kubeconfig: (path: string) => `kubeconfig for "${path}"`,
  port: (port: number) => Promise.resolve(port && port + 1),
});

test('up to 1.22, the plain port moves to loopback, and a JSON file stays JSON', async () => {
  expect(JSON.parse(await rewriteConfig('{"parallelism": 4, "metricsBindAddress": "0.0.0.0:80"}', on(22)))).toEqual({
    parallelism: 4,
    clientConnection: { kubeconfig: 'kubeconfig for ""' },
    healthzBindAddress: '127.0.0.1:10252',
    metricsBindAddress: '127.0.0.1:81',
  });
});

test.each([
  'healthzBindAddress: 0.0.0.0:10251\n',
  'paralelism: 010\n',
  'a: yes\na: "yes"\n',
  'clientConnection: 5\n',
  'a: [\n',
])('what 1.23 refuses is left in: %s', async (file) => {
  expect(await rewriteConfig(file, on(23))).toContain(file);
});

test('an empty clientConnection gets the kubeconfig too', async () => {
  const file = await rewriteConfig('clientConnection:\nkind: X\n', on(23));
  expect(parse(file)).toEqual({ clientConnection: { kubeconfig: 'kubeconfig for ""' }, kind: 'X' });
});

test('flags keep their place, and the overrides follow them', async () => {
  const flags = await rewriteFlags(['--config', '/c', '--log-file=/l', '--port=0', '--bind-address=::'], on(22));
  expect(flags.slice(0, 5)).toEqual(['--config', '/root/c', '--log-file=/root/l', '--port=0', '--bind-address=::']);
  expect(flags.slice(-4)).toEqual([
    '--bind-address=127.0.0.1',
    '--secure-port=10260',
    '--address=127.0.0.1',
    '--port=0',
  ]);
});

test('a log is read by time, from its end, or up to a size', () => {
  const log = new ContainerLog();
  for (const [at, text] of ['one', 'two', 'three'].entries()) log.add(text, at);
  const answers = [{ since: 1 }, { tailLines: 1 }, { tailLines: 0 }, { limitBytes: 5 }].map((query) => log.read(query));
  expect(answers.map(String)).toEqual(['two\nthree\n', 'three\n', '', 'one\nt']);
});
