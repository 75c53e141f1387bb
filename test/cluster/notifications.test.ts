import { randomBytes } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { answer } from '../support/proxy.js';
import { newSecret, startReceiver } from '../support/receiver.js';
import { Rollout } from '../support/rollout.js';
import { MISNAMED, V1, V2 } from '../support/workloads.js';
import { servers, test, type World } from '../support/world.js';

async function receiverFor(world: World, ...args: Parameters<typeof startReceiver>) {
  const receiver = await startReceiver(...args);
  world.atEnd(receiver.close);
  return receiver;
}

test('deliveries outlast a killed worker and a lost cluster, and show in doctor alone', async ({ world }) => {
  const [events, chat] = [await receiverFor(world, () => 503), await receiverFor(world)];
  const secret = newSecret();
  const notifications = [
    { name: 'events', urlFile: world.file('url', `${events.url}\n`), secretFile: world.file('secret', `${secret}\n`) },
    { name: 'chat', url: chat.url, format: 'slack', on: ['gate-waiting'] },
  ];
  const config = { version: 1, consoleUrl: 'https://rollward.example.com', notifications };
  world.settings.ROLLWARD_CONFIG = world.file('config.json', JSON.stringify(config));
  const proxy = await world.startProxy();
  const [target, first] = await Promise.all([world.workload('Deployment', { replicas: 2 }), world.startWorker()]);

  const run = await world.start({ target, image: V2, actor: 'ci', steps: [{ replicas: 1 }, { approval: 'qa' }] });
  await chat.asked(1);
  const [, command] = /"rollward (approve [^"]+)"/.exec(chat.requests[0]!.body)!;
  expect((await world.rollward(...command!.split(' '))).code).toBe(0);
  const result = await run.result();
  expect(result.outcome).toBe('succeeded');

  await first.kill();
  const doctor = await world.rollward('doctor');
  expect(doctor.stdout).toMatch(/NotDelivered: Retrying \d notifications for receiver events, which answered 503/);
  const second = await world.startWorker('--kubeconfig', proxy.kubeconfig);
  proxy.rule((_, response) => answer(response, 503, {}));
  events.answer = () => 200;

  expect(await events.hears('succeeded')).toMatchObject({
    actor: 'ci',
    change: { images: [{ from: V1, to: V2 }] },
    link: expect.stringContaining(`https://rollward.example.com/run?id=${result.id}`),
  });
  expect([...new Set(events.events())]).toEqual(['started', 'gate-waiting', 'approved', 'succeeded']);
  expect(new Set(events.requests.map(({ headers }) => headers['webhook-id'])).size).toBe(4);
  for (const { body, headers } of events.requests) new Webhook(secret).verify(body, headers);
  expect(chat.requests).toHaveLength(1);
  await eventually('doctor is content', async () => !(await world.rollward('doctor')).stdout.includes('NotDelivered'));

  const records = (await world.rollward('history', '-o', 'json')).json;
  expect(records).toMatchObject([{ id: result.id, outcome: 'succeeded' }]);
  expect(JSON.stringify(records)).not.toMatch(/outbox|"incomplete"/);

  const { workflowId, runId } = await world.client.workflow.getHandle(`outbox/${result.runId}`).describe();
  const stored = (await run.payloads()) + (await new Rollout(world.client, workflowId, runId).payloads());
  const logged = first.log() + second.log();
  for (const text of [stored, logged]) expect(text).toContain('answered 503');
  for (const hidden of [events.host, chat.host, '/hook-', secret.slice(6), 'a private body'])
    expect(stored + logged + doctor.stdout).not.toContain(hidden);
});

thorough(test)(
  '--embedded, with encrypted payloads, delivers the cause of a rollback before it ends',
  async ({ world }) => {
    let refusals = 2;
    const receiver = await receiverFor(world, ({ json }) => (json.data.outcome && refusals-- > 0 ? 503 : 200));
    const config = world.file(
      'config.json',
      JSON.stringify({ version: 1, notifications: [{ name: 'ops', url: receiver.url }] }),
    );
    const keys = world.file('keys', `one: ${randomBytes(32).toString('base64')}`);
    world.settings.XDG_DATA_HOME = `${servers.folder}/${world.namespace}-data`;
    const target = await world.workload('Deployment', { replicas: 1 });

    const args = ['start', target, '--image', MISNAMED, '--embedded', '--config', config, '--key-file', keys];
    const { code, stderr } = await world.spawnRollward(...args);
    expect([code, receiver.events()], stderr).toEqual([3, ['started', 'rolled-back']]);
    expect((await receiver.hears('rolled-back')).causes).toMatchObject([
      { code: 'ImagePull', message: expect.stringContaining('InvalidImageName') },
    ]);
  },
);
