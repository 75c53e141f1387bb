import { describe, expect } from 'vitest';
import type { Result } from '../../src/model/result.js';
import { codesOf, finding, problem, test } from './support/harness.js';

const stage = (name: string, needs: string[] = [], more: object = {}) => ({
  name,
  needs,
  rollout: { target: `deployment/${name}`, image: `${name}:v2`, replicas: 1 },
  ...more,
});
const CONFIG = {
  name: 'config',
  apply: { manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } }] },
};
const WAVES = [
  { name: 'default', wave: 1 },
  { name: 'eu', wave: 2 },
];
const pipelineOf = (stages: object[], more: object = {}) => ({ name: 'release', stages, ...more });

/** By stage: its outcome, or what it waits for. */
const standings = ({ stages = [] }: Result) =>
  Object.fromEntries(
    stages.map(({ name, cluster, outcome, waitingFor }) => [
      cluster === 'default' ? name : `${name}@${cluster}`,
      outcome ?? waitingFor,
    ]),
  );

/** A rollout's first call and its last. */
const SPANS = /: (checkCluster|unlock)$/;

describe('a pipeline', () => {
  test('plans and locks, starts a stage when all that it needs has ended, and tidies up last', async ({
    script,
    start,
  }) => {
    const slow = script.hold('api: release');
    const run = await start(
      'pipeline',
      pipelineOf([stage('web', ['config', 'api']), CONFIG, stage('api')], { concurrency: 3 }),
    );
    await slow.reached();
    const status = await run.until((status) => standings(status).config === 'succeeded');
    expect(standings(status)).toEqual({ config: 'succeeded', api: 'pods', web: 'stage' });
    slow.release();

    expect(await run.result).toMatchObject({ outcome: 'succeeded', message: '3 stages finished.' });
    const order = script.order(/./);
    expect(order.slice(0, 2)).toEqual(['planStages', 'reserve']);
    expect(order.slice(-2).sort()).toEqual(['forgetStages', 'unreserve']);
    expect(script.order('web: rememberWorkload', 'web: begin')).toEqual(['web: rememberWorkload', 'web: begin']);
  });

  test('with one stage that cannot work starts none', async ({ script, start }) => {
    script.answer('planStages', { plans: [{ name: 'web', message: '', findings: [finding('QuotaExceeded')] }] });
    const result = await (await start('pipeline', pipelineOf([CONFIG, stage('web', ['config'])]))).result;

    expect([result.outcome, codesOf(result)]).toEqual(['refused', ['QuotaExceeded']]);
    expect(script.order(/:/)).toEqual([]);
  });

  test('runs no more stages at once than its concurrency, of which one that only verifies takes none', async ({
    script,
    start,
  }) => {
    const [a, b] = [script.hold('a: begin'), script.hold('b: begin')];
    for (const name of ['a: advance forward verified', 'c: begin']) script.hold(name);
    const run = await start(
      'pipeline',
      pipelineOf([stage('a'), stage('b'), stage('c'), stage('d')], { concurrency: 2, verifyFor: '1m' }),
    );
    await Promise.all([a.reached(), b.reached()]);
    expect(standings(await run.status())).toEqual({ a: 'pods', b: 'pods', c: 'stage', d: 'stage' });

    a.release();
    await script.reached('c: begin');
    expect(standings(await run.status())).toEqual({ a: 'pods', b: 'pods', c: 'pods', d: 'stage' });
  });

  test('starts a wave after the one before has ended and soaked, and undoes the last wave first', async ({
    script,
    start,
  }) => {
    const stages = [stage('web', [], { clusters: WAVES, soak: '100ms' }), stage('last', ['web'], { approval: 'go' })];
    const run = await start('pipeline', pipelineOf(stages, { concurrency: 2 }));
    await run.atGate('go');
    await run.signal('abort');

    expect((await run.result).outcome).toBe('aborted');
    expect(script.order(SPANS, 'watchSoak')).toEqual([
      'web: checkCluster',
      'web: unlock',
      'watchSoak',
      'web@eu: checkCluster',
      'web@eu: unlock',
      'undo web@eu: checkCluster',
      'undo web@eu: unlock',
      'undo web: checkCluster',
      'undo web: unlock',
    ]);
  });

  test('keeps the next wave out when one fails in its soak', async ({ script, start }) => {
    script.fail('watchSoak', problem('CrashLoop'));
    const run = await start('pipeline', pipelineOf([stage('web', [], { clusters: WAVES, soak: '1h' })]));

    const held = await run.held();
    expect([standings(held).web, codesOf(held)]).toEqual(['failed', ['StageFailed', 'CrashLoop']]);
    expect(script.order(/@eu/)).toEqual([]);
  });

  test("waits for a stage's approval, through a continue-as-new, while another stage runs", async ({
    script,
    start,
  }) => {
    const running = script.hold('api: begin');
    const run = await start('pipeline', pipelineOf([stage('api'), { ...CONFIG, approval: 'go' }], { concurrency: 2 }));
    await running.reached();

    await run.continueAsNew();
    expect(standings(await run.status())).toEqual({ api: 'pods', config: 'approval' });
    running.release();
    await run.atGate('go');
    expect(script.order(/^config:/)).toEqual([]);
    await run.signal('approve', { step: 'go' });

    expect(standings(await run.result)).toEqual({ api: 'succeeded', config: 'succeeded' });
    expect(script.order('planStages', 'api: begin')).toEqual(['planStages', 'api: begin']);
  });

  test('passes a pause and a resume on to the stage that is running', async ({ script, start }) => {
    const step = script.hold('web: advance');
    const run = await start('pipeline', pipelineOf([stage('web')]));
    await step.reached();

    await run.signal('pause');
    await script.reached('web: park');
    await run.signal('resume');

    expect((await run.result).outcome).toBe('succeeded');
  });
});

describe('after a stage has failed, a pipeline', () => {
  const stages = [stage('api'), { ...CONFIG, needs: ['api'] }];

  test('holds, and a retry runs the stage again with a correction that is valid', async ({ script, start }) => {
    script.fail('api: advance forward', problem('ImagePull'));
    const run = await start('pipeline', pipelineOf(stages));
    expect(standings(await run.held())).toEqual({ api: 'rolled-back', config: 'stage' });

    expect((await run.decide('retry', { stage: 'config' })).message).toContain('It has not failed.');
    expect((await run.decide('retry', { stage: 'api', with: { maxSurge: 'lots' } })).accepted).toBe(false);
    expect((await run.decide('retry', { stage: 'api', with: { image: 'api:v3' } })).accepted).toBe(true);

    const result = await run.result;
    expect([result.outcome, codesOf(result)]).toEqual(['succeeded', []]);
    expect(script.find('api: takeLock').map(({ task }) => task.request.image)).toEqual(['api:v2', 'api:v3']);
  });

  test('holds, and a skip goes on without the stage', async ({ script, start }) => {
    script.fail('api: takeLock', problem('QuotaExceeded'));
    const run = await start('pipeline', pipelineOf(stages));
    await run.held();
    await run.signal('skip', { stage: 'api' });

    const result = await run.result;
    expect([result.outcome, standings(result)]).toEqual(['succeeded', { api: 'skipped', config: 'succeeded' }]);
    expect(script.order('api: takeLock')).toHaveLength(1);
  });

  test('with onFailure rollback undoes the finished stages in reverse order', async ({ script, start }) => {
    script.fail('web: advance forward', problem('CrashLoop'));
    const chain = [CONFIG, stage('api', ['config']), stage('web', ['api'])];
    const result = await (await start('pipeline', pipelineOf(chain, { onFailure: 'rollback', concurrency: 3 }))).result;

    expect(result.outcome).toBe('rolled-back');
    expect(standings(result)).toEqual({ config: 'undone', api: 'undone', web: 'rolled-back' });
    expect(
      script.order(/^web: (restoreConfigFor|setCourse|unlock)/, 'prepareUndo', /^undo .*(unlock|undoApply)/),
    ).toEqual([
      'web: restoreConfigFor',
      'web: setCourse back',
      'web: unlock',
      'prepareUndo',
      'undo api: unlock',
      'undo config: undoApply',
    ]);
  });

  test.for([
    ['is irreversible', { irreversible: true }, 'failed'],
    ['cannot be undone', {}, 'rollback-failed'],
  ] as const)('leaves a stage that %s, and what that needs', async ([, more, outcome], { script, start }) => {
    script.fail('web: takeLock', problem());
    script.fail('prepareUndo', problem('OtherWriter'));
    const chain = [CONFIG, stage('api', ['config'], more), stage('web', ['api'])];
    const run = await start('pipeline', pipelineOf(chain, { onFailure: 'rollback' }));

    expect(await run.result).toMatchObject({ outcome, message: 'NOT undone: config, api.' });
    expect(script.order(/^undo/)).toEqual([]);
  });
});

describe('an abort', () => {
  test('of a pipeline takes the running stage back first, then the finished, and starts no other', async ({
    script,
    start,
  }) => {
    const step = script.hold('api: advance');
    const run = await start('pipeline', pipelineOf([CONFIG, stage('api', ['config']), stage('web', ['api'])]));
    await step.reached();
    await run.signal('abort', { actor: 'ann' });

    const result = await run.result;
    expect([result.outcome, standings(result)]).toEqual(['aborted', { config: 'undone', api: 'aborted', web: null }]);
    expect(script.order('api: release', 'api: unlock', /^undo/, /^web/)).toEqual([
      'api: release revert',
      'api: unlock',
      'undo config: undoApply',
    ]);
  });

  test('of a pipeline deletes the workload that its running stage was creating', async ({ script, start }) => {
    script.answer('api: takeLock', { canRollBack: false });
    script.answer('prepareUndo', { target: undefined });
    const step = script.hold('api: advance');
    const run = await start('pipeline', pipelineOf([CONFIG, stage('api', ['config'])]));
    await step.reached();
    await run.signal('abort');

    const result = await run.result;
    expect([result.outcome, standings(result)]).toEqual(['aborted', { config: 'undone', api: 'undone' }]);
  });

  test('of a pipeline that a bug then holds still undoes every stage', async ({ script, start }) => {
    script.fail('web: advance', problem());
    script.answer('web: restoreConfigFor', { findings: [{ ...finding('Restored'), severity: 'warning' }] });
    const [review, undo] = [script.hold('reviewConfig'), script.hold('undo api: unlock')];
    const run = await start('pipeline', pipelineOf([CONFIG, stage('api', ['config']), stage('web', ['api'])]));
    await review.reached();
    await run.signal('abort');
    await undo.reached();
    review.fail(new TypeError('A bug.'));
    await run.held();
    undo.release();
    await run.until((status) => standings(status).api === 'undone');
    await run.signal('resume');

    expect(standings(await run.result)).toMatchObject({ config: 'undone', api: 'undone' });
  });

  test.for([
    ['before it is created', 1, 'aborted'],
    ['that another rollout has left half way', 2, 'failed'],
  ] as const)('of the first version of a workload %s', async ([, epoch, outcome], { script, rollout }) => {
    script.on('takeLock', (_, usual) => {
      const taken = usual();
      return { ...taken, canRollBack: false, lock: { ...taken.lock, epoch } };
    });
    const run = await rollout({ steps: [{ approval: 'go' }] });
    await run.atGate('go');
    await run.signal('abort');

    expect([(await run.result).outcome, script.order('begin', 'release')]).toEqual([outcome, ['release leave']]);
  });

  test('of one stage by a person holds its pipeline, though a failure would undo it', async ({
    script,
    start,
    client,
  }) => {
    const step = script.hold('api: advance');
    const run = await start('pipeline', pipelineOf([CONFIG, stage('api', ['config'])], { onFailure: 'rollback' }));
    await client.workflow.getHandle((await step.reached()).workflowId).signal('abort', {});

    expect(standings(await run.held())).toEqual({ config: 'succeeded', api: 'aborted' });
  });
});
