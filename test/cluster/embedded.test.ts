import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { type Running, run } from '../support/programs.js';
import { servers, test, type World } from '../support/world.js';
import { MISNAMED, V1, V2 } from '../support/workloads.js';

const dataFolder = (world: World, name = 'data') => join(servers.folder, `${world.namespace}-${name}`);

/** A user whose environment is set up for another Temporal. Any of these settings would break a local connection. */
function terminal(world: World, data = dataFolder(world)) {
  const env = {
    ...world.env,
    XDG_DATA_HOME: data,
    TEMPORAL_API_KEY: 'for-another-server',
    TEMPORAL_NAMESPACE: 'elsewhere',
    grpc_proxy: `http://${servers.address}`,
  };
  return (...args: string[]) => {
    const command = run(process.execPath, [ROLLWARD, ...args], env);
    world.atEnd(() => command.child.kill('SIGKILL'));
    return command;
  };
}

async function untilItSays(command: Running, text: string) {
  await eventually(text, () => command.stderr().includes(text) || command.child.exitCode !== null, 100_000);
  expect(command.stderr()).toContain(text);
}

/** The arguments of a command that the output suggests. */
const suggested = (output: string, command: string) =>
  new RegExp(`rollward (${command} .*)`).exec(output)![1]!.split(' ');

const serversOf = async (world: World) => (await run('pgrep', ['-f', dataFolder(world)], process.env)).stdout;

describe('--embedded', { concurrent: false }, () => {
  test('continues after SIGKILL, keeps others off its database, and can be approved', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 2 });
    const spec = world.file('spec.json', JSON.stringify({ steps: [{ replicas: 1 }, { approval: 'qa' }] }));
    const keys = world.file('keys', `one: ${randomBytes(32).toString('base64')}`);
    const args = ['start', target, '-n', world.namespace, '--image', V2, '--spec', spec, '--verify-for=0'];
    args.push('--embedded', '--key-file', keys, '-o', 'json');
    const rollward = terminal(world);

    const first = rollward(...args);
    await untilItSays(first, 'rollward approve');
    const beside = await rollward(...args);
    const [port] = /--local-port \d+/.exec(first.stderr())!;
    expect([beside.code, beside.json.findings]).toMatchObject([
      6,
      [{ code: 'Busy', remedy: expect.stringContaining(port) }],
    ]);

    expect(await serversOf(world)).not.toBe('');
    first.child.kill('SIGKILL');
    await eventually('its server has gone', async () => (await serversOf(world)) === '');

    const freshRunner = await terminal(world, dataFolder(world, 'empty'))(...args);
    expect([freshRunner.code, freshRunner.stderr]).toEqual([6, expect.stringContaining('server does not know')]);

    const second = rollward(...args);
    await untilItSays(second, 'rollward approve');
    expect(second.stderr()).toContain('Attached to workflow');
    expect((await rollward(...suggested(second.stderr(), 'approve'))).code).toBe(0);
    const { code, json, stderr } = await second;
    expect([code, json.outcome]).toEqual([0, 'succeeded']);
    expect(stderr).not.toMatch(/ INFO |nothing goes on/);
    expect(await serversOf(world)).toBe('');
    await world.expectPods({ [V2]: 2 });
    await world.expectNothingLeftBehind();
  });

  thorough(test)('says how to end a hold, and that works', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 2 });
    const rollward = terminal(world);
    const args = [target, '-n', world.namespace, '--image', MISNAMED, '--on-failure=hold', '--embedded'];
    const held = await rollward('start', ...args);
    expect([held.code, held.stderr]).toEqual([4, expect.stringContaining('nothing goes on until')]);

    await untilItSays(rollward(...suggested(held.stderr, 'dev')), 'Worker ready');
    const aborted = await rollward(...suggested(held.stdout, 'abort'));
    expect([aborted.code, aborted.stdout]).toEqual([3, expect.stringMatching(/^(aborted|rolled-back)/)]);
    await world.expectPods({ [V1]: 2 });
  });

  test('refuses bad input before it starts a server', async ({ world }) => {
    world.settings = { XDG_DATA_HOME: dataFolder(world), ROLLWARD_CONFIG: 'no-such-config.yaml' };
    for (const [args, says] of [
      [['--embedded', '--detach'], /cannot be used with option '--detach/],
      [['--embedded', '--address', servers.address], /cannot be used with option '--address/],
      [['--embedded', '--wait-timeout=soon'], /--wait-timeout/],
      [['--embedded'], /Cannot read no-such-config.yaml/],
      [['--config', 'worker.yaml'], /--config does not apply/],
      // The variable is not taken for the flag, so the command gets as far as the next fault.
      [['--max-surge=lots'], /lots/],
    ] as const) {
      const { code, stderr } = await world.rollward('undo', 'deploy/web', ...args);
      expect([code, stderr]).toEqual([2, expect.stringMatching(says)]);
    }
    expect(existsSync(dataFolder(world))).toBe(false);
  });
});
