import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { forApprovers, intentToRelease, intentToWrite } from '../../src/activities/approvals/intents.js';
import { PolicyGuard } from '../../src/activities/approvals/policy-guard.js';
import { readInput, readPipelineInput } from '../../src/activities/shared/read-input.js';
import { readWorkerConfig } from '../../src/cli/files/worker-config.js';
import { mayApprove, type Person } from '../../src/model/approvals.js';
import { type Demand, gatesFor, isMet, policiesFor, writtenBy } from '../../src/model/policy.js';
import { objectionTo, type Statement, untimeliness } from '../../src/model/statement.js';
import { CONSOLE_KEY, FIRST, OUTSIDER, PUBLIC_KEY, SECOND } from '../support/approvers.js';
import { job, object } from '../support/objects.js';

const SRE = { users: [], groups: ['sre'], count: 1 };
const RUN = { workflowId: 'web', firstRunId: 'run' };
const NOON = '2026-01-01T12:00:00.000Z';
const by = (person: Person, changes: Partial<Statement> = {}): Statement => ({
  ...{ version: 1, signal: 'approve', workflow: RUN, gate: 'qa', change: 'a', since: NOON, signedAt: NOON },
  person,
  ...changes,
});

describe('an approval', () => {
  test.each([
    ['a group', FIRST, { groups: ['sre'] }, true],
    ['a verified email address in any case', OUTSIDER, { users: ['Third@Example.com'] }, true],
    ['a subject', OUTSIDER, { users: ['third'] }, true],
    ['a name that is only for showing', { ...OUTSIDER, email: undefined }, { users: [OUTSIDER.name] }, false],
    ['a group that is listed as a user', FIRST, { users: ['sre'] }, false],
  ])('by %s', (_, person, approvers, expected) => {
    expect(mayApprove(person, { users: [], groups: [], count: 1, ...approvers })).toBe(expected);
  });

  test.each<[Partial<Statement>, string | undefined]>([
    [{}, undefined],
    [{ signal: 'abort' }, 'something else'],
    [{ gate: 'ops' }, 'something else'],
    [{ workflow: { ...RUN, workflowId: 'api' } }, 'another run'],
    [{ change: 'b' }, 'another change'],
    [{ since: undefined }, 'an earlier wait'],
    [{ person: { ...SECOND, subject: 'other account' } }, 'approved already'],
  ])('with %j meets the objection: %s', (changes, objection) => {
    const gate = { name: 'qa', deadline: null, change: 'a', since: NOON, approvers: SRE, approvedBy: [SECOND] };
    expect(objectionTo(by(FIRST, changes), gate, RUN)).toEqual(objection && expect.stringContaining(objection));
  });

  test.each([
    [-61, false],
    [-60, true],
    [300, true],
    [301, false],
  ])('that Temporal received %d s after its signing counts: %s', (seconds, counts) => {
    expect(untimeliness(by(FIRST), Date.parse(NOON) + seconds * 1000) === undefined).toBe(counts);
  });
});

describe('a policy', () => {
  const policy = (...namespaces: string[]) => ({ namespaces, approvers: SRE });

  test.each([
    ['ConfigMap', { name: 'a', namespace: 'prod' }, ['prod', '*']],
    ['ConfigMap', { name: 'prod', namespace: 'dev' }, ['*']],
    ['Namespace', { name: 'prod' }, ['prod', '*']],
    ['ClusterRoleBinding', { name: 'a' }, ['prod', 'billing', '*']],
  ])('applies to a %s with %j if it is of %j', (kind, metadata, expected) => {
    const written = writtenBy({ apiVersion: 'v1', kind, metadata });
    const applying = policiesFor([policy('prod'), policy('billing'), policy('*')], [written]);
    expect(applying.flatMap(({ namespaces }) => namespaces)).toEqual(expected);
  });

  test.each([
    ['two approvers', [by(FIRST), by(SECOND)], true],
    ['one twice', [by(FIRST), by(FIRST, { gate: 'other' })], false],
    ['one and an outsider', [by(FIRST), by(OUTSIDER)], false],
    ['two who saw different changes', [by(FIRST), by(SECOND, { change: 'b' })], false],
  ])('with a count of 2, and %s, is met: %s', (_, statements, expected) => {
    expect(isMet({ namespaces: ['prod'], approvers: { ...SRE, count: 2 } }, statements)).toBe(expected);
  });

  test('shares its gate with those that have the same approvers, and with no other', () => {
    const security = { namespaces: ['prod'], approvers: { ...SRE, groups: ['security'] } };
    const demands = [
      { policies: [policy('prod'), security], digest: 'a', cluster: 'us' },
      { policies: [policy('shop')], digest: 'b', cluster: 'eu' },
    ];
    expect(gatesFor(demands as unknown as Demand[])).toEqual([
      { name: 'policy:prod', approvers: SRE, change: 'a.b', cluster: 'us' },
      { name: 'policy:prod:2', approvers: security.approvers, change: 'a', cluster: 'us' },
    ]);
  });
});

describe('an approver', () => {
  test("is told of a rollout's size, hooks and force, and of the images of applied objects", () => {
    const request = { force: true, hooks: { pre: { command: ['migrate'] } } };
    expect(forApprovers({ images: [], fields: ['spec.replicas'] }, request, 0).fields).toEqual([
      'spec.replicas, to 0',
      'run the pre hook',
      'force: go past the errors of the pre-flight',
    ]);
    expect(intentToWrite([job('migrate')], 'shop').change).toEqual({
      images: [{ container: 'task of job/migrate', from: null, to: 'task:v1' }],
      fields: ['job/migrate'],
    });
  });

  test("is asked for a release's rollback hooks before it begins", () => {
    const objects = [{ object: 'configmap/settings', namespace: 'dev', action: 'update' as const }];
    const hook = object('Pod', 'restore', { metadata: { namespace: 'prod' } });
    const intent = intentToRelease({ name: 'shop', namespace: 'dev' }, objects, { images: [], fields: [] }, [hook]);
    expect(intent.written).toContain('prod');
    expect(intent.change.fields).toEqual(['after a failure, run pod/restore in prod']);
  });
});

test.each(['request', 'ref'])('a lock is no permit for a %s in another namespace', async (field) => {
  const task = { lock: { namespace: 'dev' }, [field]: { namespace: 'prod' } };
  await expect(new PolicyGuard({} as never, task as never).checkCaller()).rejects.toThrow('holds in no other');
});

describe('an input with approvers', () => {
  const keyed = { version: 1 as const, approvals: { publicKeyFiles: [], publicKeys: [PUBLIC_KEY], policies: [] } };
  const rollout = { target: 'deployment/web', image: 'web:v2' };

  test.each([
    [{ approval: 'qa', approvers: SRE }, keyed, /^$/],
    [{ approval: 'qa', approvers: SRE }, undefined, /no key to verify.*approvals\.publicKeyFiles/],
    [{ approvers: SRE }, keyed, /nothing to do|no approval/],
    [{ approval: 'qa', approvers: {} }, keyed, /approvers names nobody/],
    [{ approval: 'qa', approvers: { users: ['a', 'A'], count: 2 } }, keyed, /approvers\.count is 2/],
    [{ approval: 'policy:prod' }, keyed, /approval/],
  ])('%j is read, or refused with its field', (gate, config, expected) => {
    const asStep = readInput({ ...rollout, steps: [gate] }, config);
    const asStage = readPipelineInput({ stages: [{ name: 'web', rollout, ...gate }] }, 'default', undefined, config);
    for (const { findings = [] } of [asStep, asStage])
      expect(findings.map(({ message, remedy }) => `${message} ${remedy}`).join()).toMatch(expected);
  });
});

describe("the worker's approvals", () => {
  const folder = mkdtempSync(join(tmpdir(), 'rollward-approvals-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  function read(key: string | Buffer, more: object = {}) {
    const own = mkdtempSync(join(folder, 'case-'));
    writeFileSync(join(own, 'console.pub'), key);
    writeFileSync(
      join(own, 'config'),
      JSON.stringify({ version: 1, approvals: { publicKeyFiles: ['console.pub'], ...more } }),
    );
    return readWorkerConfig({ config: join(own, 'config') });
  }
  const crlf = `\uFEFF${PUBLIC_KEY.replaceAll('\n', '\r\n')}`;

  test.each([
    ['with a BOM and CRLF', crlf],
    ['in UTF-16', Buffer.from(crlf, 'utf16le')],
    ['under a comment', `# the console\n${PUBLIC_KEY}`],
  ])('take a key %s', async (_, key) => {
    expect((await read(key))?.approvals?.publicKeys).toEqual([PUBLIC_KEY]);
  });

  const p256 = generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey.export({ type: 'spki', format: 'pem' });
  test.each([
    [p256, {}, /publicKeyFiles\[0\]: .*no Ed25519 public key/],
    [CONSOLE_KEY.export({ type: 'pkcs8', format: 'pem' }), {}, /publicKeyFiles\[0\]: .*private key/],
    ['ssh-ed25519 AAAA', {}, /publicKeyFiles\[0\]: .*no Ed25519 public key/],
    [PUBLIC_KEY.replace('MCow', ''), {}, /publicKeyFiles\[0\]: .*no Ed25519 public key/],
    [PUBLIC_KEY + PUBLIC_KEY, {}, /publicKeyFiles\[0\]: .*several keys/],
    [PUBLIC_KEY, { publicKeyFiles: ['absent.pub'] }, /publicKeyFiles\[0\]: Cannot read/],
    [PUBLIC_KEY, { publicKeyFiles: undefined, policies: [] }, /approvals\.publicKeyFiles/],
    [PUBLIC_KEY, { policies: [{ namespaces: ['prod-*'], approvers: SRE }] }, /policies\[0\]\.namespaces\[0\]/],
    [PUBLIC_KEY, { policies: [{ namespaces: ['prod'], approvers: {} }] }, /policies\[0\]\.approvers names nobody/],
  ])('name the field that is wrong (%#)', async (key, more, expected) => {
    await expect(read(key, more)).rejects.toThrow(expected);
  });
});
