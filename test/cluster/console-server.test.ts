import { generateKeyPairSync } from 'node:crypto';
import getPort from 'get-port';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { PATHS } from '../../src/console/api.js';
import { pathOf } from '../../src/kubernetes/resources.js';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { runCommand } from '../support/commands.js';
import { logIn, PEOPLE } from '../support/console.js';
import { eventually } from '../support/eventually.js';
import { startProvider } from '../support/oidc-provider.js';
import { run } from '../support/programs.js';
import { V1, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

test('two people approve as themselves, an undo waits for the policy too, and no token is kept', async ({ world }) => {
  const { namespace } = world;
  const port = await getPort({ host: '127.0.0.1' });
  const url = `http://127.0.0.1:${port}`;
  const provider = await startProvider(PEOPLE, url);
  world.atEnd(provider.stop);
  const keys = generateKeyPairSync('ed25519');
  const config = {
    version: 1,
    url,
    oidc: {
      issuer: provider.issuer,
      clientId: provider.clientId,
      clientSecretFile: world.file('secret', provider.clientSecret),
    },
    signingKeyFile: world.file('key', keys.privateKey.export({ type: 'pkcs8', format: 'pem' })),
    access: [{ groups: ['sre', 'shop'], namespaces: [namespace], allow: ['steer', 'approve'] }],
  };
  const approvals = {
    publicKeyFiles: [world.file('pub', keys.publicKey.export({ type: 'spki', format: 'pem' }))],
    policies: [{ namespaces: [namespace], approvers: { groups: ['sre'], count: 2 } }],
  };
  const flags = [`--port=${port}`, `--config=${world.file('console.json', JSON.stringify(config))}`];
  const web = run(process.execPath, [ROLLWARD, 'console', ...flags], world.env);
  world.atEnd(() => web.child.kill('SIGKILL'));
  const [target] = await Promise.all([
    world.workload('Deployment', { replicas: 1 }),
    world.startWorker('--config', world.file('worker.json', JSON.stringify({ version: 1, approvals }))),
    eventually('the console is up', () => web.stderr().includes(`Console ready: ${url}\n`)),
  ]);
  const [first, second, other] = [await logIn(url, 'sre-1'), await logIn(url, 'sre-2'), await logIn(url, 'shop-1')];

  const id = `${namespace}-rollout`;
  const rollout = await world.start({ target, image: V2 }, id);
  const view = await first.offered(id, 'approve');
  expect(view.actions[0]!.effect).toContain(V2);
  expect(await other.act(view, 'approve')).toMatchObject({
    status: 403,
    body: { message: expect.stringContaining('not among') },
  });
  expect((await first.act(view, 'approve')).body.message).toContain('waits for 1 more');
  expect((await first.act(view, 'approve')).status).toBe(403);
  await world.expectPods({ [V1]: 1 });
  expect((await second.act(view, 'approve')).status).toBe(200);
  expect((await rollout.result()).outcome).toBe('succeeded');

  const ended = await other.offered(id, 'undo');
  const verified = ['sre-1', 'sre-2'].map((subject) => ({ verified: { issuer: provider.issuer, subject } }));
  expect(ended.record.approvals).toMatchObject(verified);
  const { started } = (await other.act(ended, 'undo', 'slow')).body;
  const undoing = await first.offered(started.id, 'approve');
  expect(undoing.record).toMatchObject({ actor: 'shop-1@example.com', reason: 'slow' });
  for (const person of [first, second]) expect((await person.act(undoing, 'approve')).status).toBe(200);
  // It has the default settings, so it now watches the pods for a while. The test has no need to wait for that.
  await eventually('the undo has its pods', async () => {
    const { timeline } = (await other.get(PATHS.versions, { target, namespace, cluster: world.cluster })).body;
    const settled = timeline.filter(({ state }) => state === 'settled').map(({ versions }) => versions[0].images[0]);
    return (
      settled[0] === V2 &&
      timeline.at(-1).id === started.id &&
      timeline.at(-1).versions.some(({ images }) => images[0] === V1)
    );
  });
  // A second undo would go back from the first, and so forward again.
  expect((await other.act(ended, 'undo')).status).toBe(409);
  await world.client.workflow.getHandle(started.id).terminate();

  web.child.kill('SIGTERM');
  const { code, stderr } = await web;
  const { events } = await world.client.workflow.getHandle(id).fetchHistory();
  const signals = events!.flatMap((event) => event.workflowExecutionSignaledEventAttributes?.input?.payloads ?? []);
  const sent = signals.map(({ data }) => Buffer.from(data!).toString());
  const statements = sent.map((text) => Buffer.from(JSON.parse(text).signed.payload, 'base64url').toString());
  expect([code, statements.length]).toEqual([0, 2]);
  for (const secret of [...provider.secrets, first.cookies.get('rollward-session')!])
    expect([stderr, ...sent, ...statements].join()).not.toContain(secret);
});

test('the console does not start on another address without OIDC, or with an issuer that is none', async ({
  world,
}) => {
  const open = await runCommand(['console', '--host=0.0.0.0'], world.env);
  expect([open.code, open.stderr]).toEqual([2, expect.stringContaining('no OIDC provider')]);

  const url = 'http://127.0.0.1:8400';
  const provider = await startProvider({}, url);
  world.atEnd(provider.stop);
  const oidc = { issuer: `${provider.issuer}/other`, clientId: 'rollward' };
  const config = { version: 1, url, oidc, access: [{ groups: ['sre'], namespaces: ['*'], allow: ['view'] }] };
  const wrong = await runCommand(
    ['console', `--config=${world.file('console.json', JSON.stringify(config))}`],
    world.env,
  );
  expect([wrong.code, wrong.stderr]).toEqual([1, expect.stringContaining('oidc.issuer')]);
});

test("the console's pod is admitted at the restricted level", async ({ world }) => {
  const built = await world.kubectl(['kustomize', 'deploy/with-console']);
  const { spec } = parseAllDocuments(built)
    .map((document) => document.toJS())
    .find(({ kind, metadata }) => kind === 'Deployment' && metadata.name === 'rollward-console');
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: world.namespace }, spec: spec.template.spec };
  const path = `${pathOf('Pod', 'rollward')}?dryRun=All&fieldValidation=Strict`;
  const admitted = await world.api.call<any>({ method: 'POST', path, body: pod });
  expect(admitted.spec.containers[0].envFrom[0].configMapRef.name).toMatch(/^rollward-\w+$/);
});
