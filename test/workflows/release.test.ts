import { describe, expect } from 'vitest';
import { codesOf, finding, problem, test } from './support/harness.js';
import { releasePlan } from './support/healthy-cluster.js';

const SHOP = { name: 'shop', manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } }] };
const STORY = /^(\w+Release|\w+Revision|prune|(un)?reserve|discardContent|applyStep)|: (applyStep|undoApply|release)/;

describe('a release', () => {
  test('opens its revision under the lock, prunes after the stages, and unlocks last', async ({ script, start }) => {
    expect(await (await start('release', SHOP)).result).toMatchObject({
      outcome: 'succeeded',
      release: { revision: 2 },
    });
    expect(script.order(STORY)).toEqual([
      'planRelease',
      'reserve',
      'openRevision',
      'objects: applyStep write',
      'web: release finish',
      'prune',
      'closeRevision succeeded',
      'unreserve',
    ]);
  });

  test('that fails prunes nothing, and runs the rollback hooks around the undo', async ({ script, start }) => {
    script.fail('web: advance forward', problem());
    const result = await (await start('release', SHOP)).result;
    expect([result.outcome, codesOf(result)]).toEqual(['rolled-back', ['StageFailed', 'CrashLoop']]);
    expect(script.order(STORY).slice(4)).toEqual([
      'web: release revert',
      'applyStep down',
      'undo objects: undoApply',
      'applyStep notify',
      'closeRevision rolled-back',
      'unreserve',
    ]);
  });

  test('goes back although a rollback hook fails, and says so', async ({ script, start }) => {
    script.fail('web: advance forward', problem());
    script.fail('applyStep down', problem('JobFailed'));
    const result = await (await start('release', SHOP)).result;
    expect([result.outcome, codesOf(result).at(-1)]).toEqual(['rollback-failed', 'JobFailed']);
    expect(script.order('undo objects: undoApply', 'closeRevision')).toEqual([
      'undo objects: undoApply',
      'closeRevision failed',
    ]);
  });

  test('plans again if another revision came between its plan and its lock', async ({ script, start }) => {
    script.answer('openRevision', { opened: false });
    script.answer('planRelease', {}, { findings: [finding('StaleRender')] });
    expect((await (await start('release', SHOP)).result).outcome).toBe('refused');
    expect(script.order(STORY).slice(0, 5)).toEqual([
      'planRelease',
      'reserve',
      'openRevision',
      'unreserve',
      'planRelease',
    ]);
    expect([script.find('discardContent').length, script.find('objects:').length]).toEqual([1, 0]);
  });

  test('keeps its plan when it continues as new, and passes an approval on', async ({ script, start }) => {
    script.answer('planRelease', releasePlan({ steps: [{ replicas: 1 }, { approval: 'qa' }] }));
    const run = await start('release', SHOP);
    await script.reached('web: keepWatch');
    await run.continueAsNew();
    expect((await run.status()).change).toEqual(releasePlan().change);
    await run.signal('approve', { step: 'qa' });
    await script.reached('web: release finish');
    expect(await run.result).toMatchObject({ outcome: 'succeeded', release: { revision: 2 } });
  });

  test('that cannot prune has succeeded all the same, and keeps its inventory', async ({ script, start }) => {
    script.fail('prune', problem('AdmissionDenied'));
    const result = await (await start('release', SHOP)).result;
    expect([result.outcome, codesOf(result, 'warning')]).toEqual(['succeeded', ['AdmissionDenied']]);
    expect(script.find('closeRevision')[0]!.task).not.toHaveProperty('deferred');
  });
});
