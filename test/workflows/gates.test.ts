import { describe, expect } from 'vitest';
import { codesOf, problem, test } from './support/harness.js';

const CANARY = [{ replicas: 1 }, { approval: 'qa' }];
const TWO_GATES = [...CANARY, { approval: 'ops' }];
const SCALING = /^advance .*\d/;

describe('a gate', () => {
  test('keeps the canary parked until it is approved', async ({ script, rollout }) => {
    const run = await rollout({ steps: CANARY });
    expect(await run.atGate('qa')).toMatchObject({ gates: ['qa'], gate: { deadline: null } });
    expect([...script.workloads.values()]).toMatchObject([{ pods: { old: 1, new: 1 } }]);

    expect(await run.decide('approve', { actor: 'ann' })).toMatchObject({ accepted: true, step: 'qa', actor: 'ann' });

    expect((await run.result).outcome).toBe('succeeded');
    expect(script.order(SCALING, 'park', 'unpark')).toEqual([
      'advance forward 2/1',
      'advance forward 1/1',
      'park',
      'unpark',
      'advance forward 1/2',
      'advance forward 0/2',
    ]);
  });

  test('before the first pod keeps the pre hook and the new version out', async ({ script, rollout }) => {
    const run = await rollout({ steps: [{ approval: 'qa' }], hooks: { pre: { command: ['true'] } } });
    await run.atGate('qa');
    expect(script.order('takeLock', 'runHook', 'begin', 'park')).toEqual(['takeLock']);

    await run.signal('approve');
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('opens only for its own name, and only once', async ({ rollout }) => {
    const run = await rollout({ steps: TWO_GATES });
    const refusalOf = async (step?: unknown) => {
      const { accepted, message } = await run.decide('approve', { step });
      return accepted ? 'accepted' : message;
    };
    await run.atGate('qa');

    expect(await refusalOf('q')).toContain('There is no gate q.');
    expect(await refusalOf(2)).toContain('There is no gate 2.');
    expect(await refusalOf()).toContain('must name one');
    expect(await refusalOf('ops')).toContain('Gate ops is not waiting.');
    expect(await refusalOf('qa')).toBe('accepted');
    expect(await refusalOf('qa')).toContain('approved already');
    await run.atGate('ops');
  });

  test('does not keep an approval that came before it was reached', async ({ script, rollout }) => {
    const step = script.hold('advance');
    const run = await rollout({ steps: CANARY });
    await step.reached();
    expect((await run.decide('approve', { step: 'qa' })).accepted).toBe(false);
    step.release();

    await run.atGate('qa');
  });

  test("approved with `all` opens the later ones in the approver's name", async ({ script, rollout }) => {
    const run = await rollout({ steps: TWO_GATES });
    await run.atGate('qa');
    await run.signal('approve', { step: 'qa', all: true, actor: 'ann' });

    expect((await run.result).outcome).toBe('succeeded');
    expect((await run.status()).decisions).toMatchObject([
      { accepted: true, step: 'qa', actor: 'ann' },
      { accepted: true, step: 'ops', actor: 'ann' },
    ]);
    expect(script.order('park')).toHaveLength(1);
  });

  test('whose deadline passes rolls back', async ({ script, rollout }) => {
    const result = await (await rollout({ steps: [{ replicas: 1 }, { approval: 'qa', deadline: '100ms' }] })).result;

    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['NotApproved']]);
    expect(script.order('advance forward 1/2')).toEqual([]);
  });

  test('whose deadline has passed takes no approval while the rollout holds', async ({ rollout }) => {
    const run = await rollout({ steps: [{ approval: 'qa', deadline: '100ms' }], onFailure: 'hold' });

    expect(codesOf(await run.held())).toEqual(['NotApproved']);
    expect((await run.decide('approve', { step: 'qa' })).accepted).toBe(false);
  });

  test('approved within its deadline goes on', async ({ rollout }) => {
    const run = await rollout({ steps: [{ approval: 'qa', deadline: '1h' }] });
    const { gate } = await run.atGate('qa');
    expect((Date.parse(gate!.deadline!) - Date.now()) / 3_600_000).toBeCloseTo(1, 1);

    await run.signal('approve');
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('is not opened by a resume, and its approval does not end a pause', async ({ script, rollout }) => {
    const run = await rollout({ steps: CANARY });
    await run.atGate('qa');
    await run.signal('resume');
    expect((await run.status()).waitingFor).toBe('approval');

    await run.signal('pause');
    await run.waitsFor('resume');
    expect((await run.decide('approve')).accepted).toBe(true);
    expect((await run.status()).waitingFor).toBe('resume');
    expect(script.order('unpark', 'advance forward 1/2')).toEqual([]);

    await run.signal('resume');
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('is left by an abort, and takes no approval afterwards', async ({ script, rollout }) => {
    const goingBack = script.hold('setCourse back');
    const run = await rollout({ steps: CANARY });
    await run.atGate('qa');
    await run.signal('abort');
    await goingBack.reached();
    expect((await run.decide('approve', { step: 'qa' })).accepted).toBe(false);
    goingBack.release();

    expect((await run.result).outcome).toBe('aborted');
    expect([...script.workloads.values()]).toMatchObject([{ pods: { old: 2, new: 0 } }]);
  });

  test('rolls back when the canary crashes while it waits', async ({ script, rollout }) => {
    script.fail('keepWatch', problem('CrashLoop'));
    const result = await (await rollout({ steps: CANARY })).result;

    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['CrashLoop']]);
  });

  test('stays closed while a resized workload is brought to its share again', async ({ script, rollout }) => {
    const watch = script.hold('keepWatch');
    const run = await rollout({ steps: [{ percent: 50 }, { approval: 'qa' }] });
    const { workflowId } = await watch.reached();
    const workload = Object.assign(script.workloads.get(workflowId)!, { replicas: 4, pods: { old: 3, new: 1 } });
    script.answer('advance', { replanned: workload.plan({ percent: 50 }) });
    watch.release({});

    await script.reached('keepWatch', 2);
    await run.atGate('qa');
    expect(workload.pods).toEqual({ old: 2, new: 2 });
  });

  test('keeps its deadline, and what was done and decided, across a continue-as-new', async ({ script, rollout }) => {
    const steps = [...CANARY, { approval: 'ops', deadline: '1h' }];
    const run = await rollout({ steps, hooks: { pre: { command: ['true'] } } });
    await run.atGate('qa');
    await run.signal('approve', { step: 'qa' });
    const before = await run.atGate('ops');

    await run.continueAsNew();

    const after = await run.atGate('ops');
    expect(after.runId).not.toBe(before.runId);
    expect(after.gate).toEqual(before.gate);
    expect((await run.decide('approve', { step: 'qa' })).message).toContain('approved already');
    await run.signal('approve', { step: 'ops' });
    expect((await run.result).outcome).toBe('succeeded');
    expect(script.order('takeLock', 'runHook', 'begin', 'park', 'unpark')).toEqual([
      'takeLock',
      'runHook pre',
      'begin',
      'park',
      'unpark',
    ]);
    const tokens = script.calls.filter(({ name, task }) => task.lock && name !== 'keepWatch');
    expect(tokens.every(({ task }, index) => task.step > (tokens[index - 1]?.task.step ?? 0))).toBe(true);
  });
});
