import { describe, expect } from 'vitest';
import { codesOf, finding, test } from './support/harness.js';

const target = { kind: 'Deployment', name: 'web' };
const ownerIn = (workflowId: string) => ({ type: 'workflow', workflowId, firstRunId: 'first' });
const busy = (soon = false) => ({ kind: 'busy', target, owner: ownerIn('other'), finding: finding('Busy'), soon });
const attach = (workflowId = 'other') => ({ kind: 'attach', target, owner: ownerIn(workflowId) });

test('a workload that is already as requested is left alone', async ({ script, rollout }) => {
  script.on('takeLock', () => ({ kind: 'unchanged', findings: [] }));

  expect((await (await rollout()).result).outcome).toBe('unchanged');
  expect(script.calls.at(-1)!.label).toBe('takeLock');
});

describe('a rollout that finds the lock taken', () => {
  test('is refused as busy', async ({ script, rollout }) => {
    script.on('takeLock', () => busy());
    const result = await (await rollout()).result;

    expect([result.outcome, codesOf(result)]).toEqual(['refused', ['Busy']]);
    expect(script.calls.at(-1)!.label).toBe('takeLock');
  });

  test.for([
    ['if it asks to', { onConflict: 'wait' }, busy()],
    ['unasked, if the owner is ending', {}, busy(true)],
  ] as const)('waits %s, and then plans again', async ([, input, attempt], { script, rollout }) => {
    script.on('takeLock', () => attempt, 1);
    const wait = script.hold('awaitOwner');
    const run = await rollout(input);
    await wait.reached();
    expect((await run.status()).waitingFor).toBe('lock');
    wait.release({});

    expect((await run.result).outcome).toBe('succeeded');
    expect(script.order('takeLock', 'awaitOwner', 'begin')).toEqual(['takeLock', 'awaitOwner', 'takeLock', 'begin']);
  });

  test('stops waiting when aborted, and leaves the lock to its owner', async ({ script, rollout }) => {
    script.on('takeLock', () => busy());
    const run = await rollout({ onConflict: 'wait' });
    await script.reached('awaitOwner');
    await run.signal('abort');

    expect((await run.result).outcome).toBe('aborted');
    expect(script.calls.at(-1)!.label).toBe('awaitOwner');
  });
});

describe('a rollout that attaches to one with the same request', () => {
  test('shares its outcome', async ({ script, rollout }) => {
    const result = { outcome: 'rolled-back', message: 'It went back.', findings: [finding('CrashLoop')] };
    script.on('takeLock', () => attach());
    script.on('awaitOwner', () => ({ result }));
    const shared = await (await rollout()).result;

    expect([shared.outcome, shared.message, codesOf(shared)]).toEqual(['rolled-back', 'It went back.', ['CrashLoop']]);
    expect(script.calls.at(-1)!.label).toBe('awaitOwner');
  });

  test('takes over if that one is terminated', async ({ script, rollout }) => {
    script.on('takeLock', () => attach(), 1);
    script.on('awaitOwner', () => ({}));
    const run = await rollout();

    expect((await run.result).outcome).toBe('succeeded');
    expect((await run.status()).attachedTo).toBeNull();
    expect(script.order('takeLock', 'begin')).toEqual(['takeLock', 'takeLock', 'begin']);
  });

  test('passes a pause on, refuses an approval, and only detaches when aborted', async ({ script, rollout }) => {
    const input = { steps: [{ approval: 'qa' }] };
    const leader = await rollout(input);
    await leader.atGate('qa');
    script.on('takeLock', () => attach(leader.handle.workflowId));
    const follower = await rollout(input);
    await script.reached('awaitOwner');
    expect((await follower.status()).attachedTo).toBe(leader.handle.workflowId);

    expect((await follower.decide('approve')).message).toContain('only follows');
    await follower.signal('pause');
    await leader.waitsFor('resume');
    await follower.signal('abort');

    expect((await follower.result).outcome).toBe('detached');
    expect(await leader.status()).toMatchObject({ outcome: null, steerable: true, gate: { name: 'qa' } });
  });
});
