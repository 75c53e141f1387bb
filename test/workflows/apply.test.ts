import { describe, expect } from 'vitest';
import { codesOf, finding, problem, test } from './support/harness.js';

const config = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
const JOB = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'migrate' },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'migrate:v1' }] } } },
};
const INPUT = { manifests: [config('first'), config('second'), JOB] };
const WRITES = ['applyObject', 'runJob', 'undoApply', 'forgetApply'];

describe('an apply', () => {
  test('writes the objects that would change in order, and then forgets what they replaced', async ({
    script,
    start,
  }) => {
    script.answer('checkApply', { changing: [0, 2] });

    expect((await (await start('apply', INPUT)).result).outcome).toBe('succeeded');
    expect(script.order(...WRITES)).toEqual(['applyObject first', 'runJob migrate', 'forgetApply']);
    expect(script.find(/^(applyObject|runJob)/).map(({ task }) => task.slot)).toEqual([0, 1]);
  });

  test.for([
    ['unchanged', { changing: [] }],
    ['refused', { findings: [finding('AdmissionDenied')] }],
  ] as const)('that its dry run finds %s writes nothing', async ([outcome, checked], { script, start }) => {
    script.answer('checkApply', checked);

    expect((await (await start('apply', INPUT)).result).outcome).toBe(outcome);
    expect(script.order(...WRITES)).toEqual([]);
  });

  test.for([
    ['rolled-back', []],
    ['rollback-failed', [finding('NotUndone')]],
  ] as const)('stops at a failure and goes back, to end as %s', async ([outcome, findings], { script, start }) => {
    script.fail('applyObject second', problem('AdmissionDenied'));
    script.answer('undoApply', { findings });
    const result = await (await start('apply', INPUT)).result;

    expect([result.outcome, codesOf(result)[0]]).toEqual([outcome, 'AdmissionDenied']);
    expect(script.order(...WRITES)).toEqual(['applyObject first', 'applyObject second', 'undoApply', 'forgetApply']);
  });

  test('pauses between two objects', async ({ script, start }) => {
    const write = script.hold('applyObject first');
    const run = await start('apply', INPUT);
    await write.reached();
    await run.signal('pause');
    write.release();

    await run.waitsFor('resume');
    expect(script.order(...WRITES)).toEqual(['applyObject first']);
    await run.signal('resume');
    expect((await run.result).outcome).toBe('succeeded');
  });

  test('that is aborted stops its Job, and goes back', async ({ script, start }) => {
    const job = script.hold('runJob');
    const run = await start('apply', INPUT);
    await job.reached();
    await run.signal('abort');

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order(...WRITES).slice(-3)).toEqual(['runJob migrate', 'undoApply', 'forgetApply']);
  });
});
