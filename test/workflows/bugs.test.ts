import { ServiceError } from '@temporalio/client';
import { expect } from 'vitest';
import { ApiError } from '../../src/kubernetes/api-error.js';
import { eventually } from '../support/eventually.js';
import { codesOf, problem, test } from './support/harness.js';

const BUG = new TypeError('Cannot read properties of undefined');
const PROBE = { name: 'errors', http: { url: 'http://web.invalid/' } };

test.for([BUG, new RangeError('Invalid time value'), new Error('Impossible'), 'no Error at all'])(
  'an activity that throws %s holds the rollout, and a resume goes on from there',
  async (thrown, { script, rollout }) => {
    script.fail('advance forward 1/2', thrown as Error);
    const run = await rollout();
    const status = await run.held();
    expect(status).toMatchObject({ waitingFor: 'resume', message: expect.stringContaining('a fault in Rollward') });
    expect(status.findings).toMatchObject([{ code: 'Unexpected', message: expect.stringContaining('in advance') }]);
    expect(script.calls.at(-1)?.label).toBe('advance forward 1/2');

    await run.signal('resume');
    const result = await run.result;
    expect([result.outcome, codesOf(result), codesOf(result, 'warning')]).toEqual(['succeeded', [], ['Unexpected']]);
    expect(script.find('setCourse')).toEqual([]);
  },
);

test.for([new ApiError(503, 'Unavailable'), new ServiceError('Temporal is away')])(
  '%s is no bug, and is tried again',
  async (thrown, { script, rollout }) => {
    script.fail('begin', thrown, 2);
    const result = await (await rollout()).result;
    expect([result.outcome, codesOf(result, 'warning')]).toEqual(['succeeded', []]);
  },
);

test.for(['takeLock', 'begin', 'runHook post'])('an abort ends the hold at %s', async (call, { script, rollout }) => {
  script.fail(call, BUG, Infinity);
  const run = await rollout({ hooks: { post: { command: ['true'] } } });
  await run.held();
  await run.signal('abort');
  expect((await run.result).outcome).toBe('aborted');
  expect(script.order('release')).toEqual(call === 'takeLock' ? [] : ['release revert']);
});

test('a bug in a rollback holds it too, and its cause stays the cause', async ({ script, rollout }) => {
  script.fail('advance forward 1/2', problem('CrashLoop'));
  script.fail('setCourse back', BUG);
  const run = await rollout();
  expect(await run.held()).toMatchObject({ steerable: false, message: expect.stringMatching(/for resume\.$/) });
  await run.signal('resume');
  const result = await run.result;
  expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['CrashLoop']]);
});

test('a bug in a background check stops the pods as well', async ({ script, rollout }) => {
  const first = script.hold('advance forward 2/1');
  script.fail('measure', BUG);
  const run = await rollout({ checks: [PROBE] });
  await run.held();
  first.release();
  await run.until(({ journal }) => journal.some(({ message }) => message.startsWith('Scaled')));
  expect([(await run.status()).held, script.order('advance')]).toEqual([true, ['advance forward 2/1']]);
  await run.signal('resume');
  expect((await run.result).outcome).toBe('succeeded');
});

test('a bug in an apply holds it, and puts nothing back', async ({ script, start }) => {
  script.fail('applyObject', BUG);
  const run = await start('apply', { manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }] });
  await run.held();
  await run.signal('resume');
  expect([(await run.result).outcome, script.find('undoApply')]).toEqual(['succeeded', []]);
});

test.for([
  ['resume', 'succeeded'],
  ['abort', 'aborted'],
])('a bug in the plan of a pipeline holds it until a %s', async ([signal, outcome], { script, start }) => {
  script.fail('planStages', BUG);
  const stages = [{ name: 'web', rollout: { target: 'deployment/web', image: 'web:v2' } }];
  const run = await start('pipeline', { name: 'shop', stages });
  await run.held();
  await run.signal(signal!);
  expect((await run.result).outcome).toBe(outcome);
});

test('a step of an unknown kind fails the workflow task, before anything changes', async ({ script, rollout }) => {
  script.answer('takeLock', { stages: [{ kind: 'pods', halt: { replicas: 1 } }, { kind: 'from-a-later-release' }] });
  const { handle } = await rollout();
  const failure = await eventually('a task fails', async () => {
    const { events } = await handle.fetchHistory();
    return events?.find((event) => event.workflowTaskFailedEventAttributes)?.workflowTaskFailedEventAttributes?.failure;
  });
  expect(failure.message).toContain('cannot run a step of kind from-a-later-release');
  expect(script.find('begin')).toEqual([]);
});
