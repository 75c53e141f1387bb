import { generateKeyPairSync } from 'node:crypto';
import { describe, expect } from 'vitest';
import { RunReader } from '../../src/client/shared/run-reader.js';
import { sign, signedSignal } from '../../src/client/signed.js';
import type { WaitingGate } from '../../src/model/approvals.js';
import type { Statement } from '../../src/model/statement.js';
import { abortAs, approve, CONSOLE_KEY, CONSOLE_URL, FIRST, OUTSIDER, SECOND } from '../support/approvers.js';
import { problem, type Run, test, WEB } from './support/harness.js';
import { releasePlan } from './support/healthy-cluster.js';

const SRE = { groups: ['sre'] };
const gated = (approvers: object = SRE) => ({ steps: [{ approval: 'qa', approvers }] });

async function signedFor({ handle }: Run, gate: WaitingGate, changes: Partial<Statement> = {}, key = CONSOLE_KEY) {
  const workflow = { workflowId: handle.workflowId, firstRunId: handle.firstExecutionRunId };
  const { name, change, since } = gate;
  const signedAt = new Date().toISOString();
  const statement = {
    version: 1,
    signal: 'approve',
    workflow,
    gate: name,
    change,
    since,
    person: FIRST,
    signedAt,
  } as const;
  return { step: name, signed: await sign({ ...statement, ...changes }, key) };
}

describe('a gate with approvers', () => {
  test('opens only for enough different approvers, and records all else as refused', async ({ client, rollout }) => {
    const run = await rollout(gated({ ...SRE, count: 2 }));
    const { workflowId } = run.handle;
    const gate = (await run.atGate('qa')).gate!;
    expect(gate).toMatchObject({
      approvedBy: [],
      link: expect.stringContaining(`${CONSOLE_URL}/run?id=${workflowId}`),
    });
    const minutesAgo = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();
    const good = await signedFor(run, gate);
    const other = await signedFor(run, gate, { person: SECOND });

    const refusals: [object, string][] = [
      [{ actor: FIRST.name, verified: FIRST }, `takes only signed approvals. Approve it in the console: ${gate.link}`],
      [{ all: true }, 'takes only signed approvals'],
      [{ ...good, all: true }, 'cannot be opened with all'],
      [{ signed: { ...good.signed, payload: other.signed.payload } }, 'signature is not that of a key'],
      [{ signed: { protected: '!', payload: '!', signature: '!' } }, 'signature is not that of a key'],
      [await signedFor(run, gate, {}, generateKeyPairSync('ed25519').privateKey), 'signature is not that of a key'],
      [await signedFor(run, gate, { signedAt: minutesAgo(6) }), 'had expired'],
      [await signedFor(run, gate, { workflow: { workflowId, firstRunId: 'earlier' } }), 'another run'],
      [await signedFor(run, gate, { person: OUTSIDER }), 'is not an approver'],
    ];
    await Promise.all(refusals.map(([payload], id) => run.signal('approve', { ...payload, id: String(id) })));
    const { decisions } = await run.until((status) => status.decisions?.length === refusals.length);
    for (const { id, accepted, message, verified } of decisions!) {
      expect({ accepted, verified }).toEqual({ accepted: false });
      expect(message).toContain(refusals[Number(id)]![1]);
    }

    const counted = await run.decide('approve', { ...good, actor: 'someone else' });
    expect(counted).toMatchObject({ accepted: true, missing: 1, actor: FIRST.name, verified: { subject: 'first' } });
    await run.continueAsNew();
    expect((await run.decide('approve', good)).message).toContain('has approved already');
    expect((await run.status()).gate).toMatchObject({ approvedBy: [{ subject: 'first' }] });
    await expect(approve(client, workflowId, { ...gate, change: 'older' }, SECOND)).rejects.toThrow('another change');

    expect(await approve(client, workflowId, gate, SECOND)).not.toHaveProperty('missing');
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('is not opened by an earlier approval of all, and is rejected by a verified person', async ({
    client,
    rollout,
    script,
  }) => {
    const run = await rollout({ steps: [{ approval: 'first' }, ...gated().steps] });
    await run.atGate('first');
    await run.signal('approve', { step: 'first', all: true });
    await run.atGate('qa');
    await abortAs(client, run.handle.workflowId, 'wrong build');

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order('advance forward')).toEqual([]);
    expect((await run.status()).decisions!.at(-1)).toMatchObject({
      step: 'abort',
      reason: 'wrong build',
      verified: { subject: 'first' },
    });
  });

  test('is opened in its own rollout, and its release passes no claim on to it', async ({ client, start, script }) => {
    script.answer('planRelease', releasePlan(gated()));
    const run = await start('release', { name: 'shop', toRevision: 0 });
    const child = await script.reached('web: keepWatch');
    const { gate } = await (await RunReader.open(client, child.workflowId))!.read();

    expect(await run.decide('approve', { step: 'qa', actor: 'anyone' })).toMatchObject({
      accepted: false,
      message: 'An approval by anyone was refused. Gate qa takes only signed approvals.',
    });
    expect(await approve(client, run.handle.workflowId, gate!)).toMatchObject({ accepted: true, step: 'qa' });
    expect((await run.result).outcome).toBe('succeeded');
  });
});

test('a gate with no approvers records a signed approval as verified, and takes a bad signature as a claim', async ({
  client,
  rollout,
}) => {
  const run = await rollout({ steps: [{ approval: 'one' }, { approval: 'two' }] });
  const one = (await run.atGate('one')).gate!;
  expect(await approve(client, run.handle.workflowId, one, OUTSIDER)).toMatchObject({ verified: { subject: 'third' } });
  await run.atGate('two');

  const decision = await run.decide('approve', { ...(await signedFor(run, one)), step: 'two', actor: 'anyone' });

  expect(decision).toMatchObject({ accepted: true, actor: 'anyone' });
  expect(decision).not.toHaveProperty('verified');
});

test('a copy of a signed signal stays a claim, however much has happened since', async ({ client, rollout }) => {
  const run = await rollout({ steps: [{ approval: 'qa' }] });
  await run.atGate('qa');
  const reader = (await RunReader.open(client, run.handle.workflowId))!;
  const signed = (name: 'pause' | 'resume') => signedSignal(reader, name, { person: FIRST, key: CONSOLE_KEY });
  const verifiedUpTo = async (name: string) => {
    const { decisions } = await run.until(({ decisions }) => decisions?.at(-1)?.step === name);
    return decisions!.filter(({ verified }) => verified).map(({ step }) => step);
  };
  const pause = await signed('pause');
  await run.signal('pause', pause);
  expect(await verifiedUpTo('pause')).toEqual(['pause']);
  await run.continueAsNew();

  await run.signal('pause', pause);
  await run.signal('resume', await signed('resume'));

  expect(await verifiedUpTo('resume')).toEqual(['resume']);
});

test("a pipeline has one gate for clusters with the same policy, before its lock, and then its stage's own", async ({
  client,
  start,
  script,
}) => {
  const policies = [{ namespaces: ['prod'], approvers: { users: [], ...SRE, count: 1 } }];
  const change = { images: [{ container: 'web', from: 'web:v1', to: 'web:v2' }], fields: [] };
  const demand = (digest: string) => ({ demand: { version: 1, policies, change, digest, places: [] } });
  script.answer('planStages', demand('one'), demand('two'));
  script.fail('announceGate', problem('Forbidden'));
  const stage = { name: 'web', clusters: ['default', 'eu'], approval: 'go', approvers: SRE, rollout: WEB };
  const run = await start('pipeline', { name: 'shop', stages: [stage] });

  const status = await run.atGate('policy:prod');
  expect(status.waitingGates).toHaveLength(1);
  expect(status.gate!.change!.split('.').sort()).toEqual(['one', 'two']);
  expect(status.change!.images.map(({ container }) => container)).toEqual([
    'web of cluster default',
    'web of cluster eu',
  ]);
  expect(script.order('reserve')).toEqual([]);
  await approve(client, run.handle.workflowId, status.gate!);

  const { gate } = await run.atGate('go');
  await script.reached('announceGate', 2);
  expect((await run.decide('approve', { step: 'go' })).accepted).toBe(false);
  await run.continueAsNew();
  await approve(client, run.handle.workflowId, gate!);

  expect((await run.result).outcome).toBe('succeeded');
  expect(script.find(/takeLock/).map(({ task }) => task.permit.approvals.length)).toEqual([1, 1]);
  expect(script.find('announceGate')).toHaveLength(2);
});

test("a retry's correction cannot go past a gate with approvers", async ({ start }) => {
  const stages = [
    { name: 'first', approval: 'go', approvers: SRE, rollout: WEB },
    { name: 'second', needs: ['first'], rollout: { ...WEB, ...gated() } },
  ];
  const run = await start('pipeline', { name: 'shop', stages });
  await run.atGate('go');

  for (const [stage, correction, why] of [
    ['first', { image: 'web:v3' }, 'past a gate that has approvers'],
    ['second', { steps: null }, 'past a gate that has approvers'],
    // Its rollout would wait at its gate again.
    ['second', { image: 'web:v3' }, 'It has not failed'],
  ] as const)
    expect((await run.decide('retry', { stage, with: correction })).message).toContain(why);
});
