import type { Client } from '@temporalio/client';
import { describe, expect, vi } from 'vitest';
import { listOpen, readOpenListing } from '../../src/client/open.js';
import { STANDING_KEY } from '../../src/model/open-run.js';
import { eventually } from '../support/eventually.js';
import { problem, type Run, test } from './support/harness.js';

const soon = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 30_000, interval: 200 });

/** The run's row, once it has these fields. */
async function listed(client: Client, { handle }: Run, wanted: object) {
  const row = async () => (await listOpen(client)).find(({ id }) => id === handle.workflowId);
  await soon(async () => expect(await row()).toMatchObject(wanted));
  return (await row())!;
}

describe('the list of open runs', () => {
  test('follows a rollout through its gate, a pause, a hold and its rollback', async ({ client, script, rollout }) => {
    const steps = [{ replicas: 1 }, { approval: 'qa', deadline: '2d' }];
    const run = await rollout({ steps, actor: 'ann', onFailure: 'hold' });
    const atGate = await listed(client, run, {
      needs: 'approval',
      target: 'deployment/web',
      actor: 'ann',
      progress: { done: 1, total: 2, unit: 'pods', goingBack: false },
      waitingFor: 'approval',
    });
    expect(atGate.gates).toMatchObject([(await run.status()).gate!]);

    await run.signal('pause');
    const paused = await listed(client, run, { needs: 'paused', waitingFor: 'resume', held: false });
    expect(paused.since > atGate.since).toBe(true);

    script.fail('advance forward', problem('CrashLoop'));
    await run.signal('approve');
    await listed(client, run, { needs: 'paused', gates: [] });
    await run.signal('resume');
    await listed(client, run, { needs: 'held', code: 'CrashLoop' });

    const back = script.hold('advance back');
    await run.signal('abort');
    await listed(client, run, { needs: null, progress: { goingBack: true } });
    back.release();
    await run.result;
    await eventually('it has gone', async () => (await listOpen(client)).every(({ id }) => id !== atGate.id));
  });

  test('keeps the start of a wait when the workflow continues as new', async ({ client, rollout }) => {
    const run = await rollout({ steps: [{ replicas: 1 }, { approval: 'qa' }], actor: 'ann' });
    const { since } = await listed(client, run, { needs: 'approval', waitingFor: 'approval' });
    await run.continueAsNew();
    await listed(client, run, { runId: (await run.status()).runId, needs: 'approval', actor: 'ann', since });
  });

  test("shows a pipeline's gate while another stage runs, under its stages' namespaces too", async ({
    client,
    script,
    start,
  }) => {
    script.hold('api: advance');
    const stage = (name: string, namespace: string) => ({
      name,
      rollout: { target: `deploy/${name}`, image: 'a:v2', namespace },
    });
    const clusters = [{ name: 'default', with: { namespace: 'listed-b' } }];
    const stages = [stage('api', 'listed-a'), { ...stage('web', 'overruled'), clusters, approval: 'ops' }];
    const run = await start('pipeline', { name: 'both', stages });
    await script.reached('api: advance');
    const { id } = await listed(client, run, { needs: 'approval', progress: { done: 0, total: 2, unit: 'stages' } });
    const targets = async (filter: object) => (await readOpenListing(client, filter)).runs.map(({ target }) => target);

    await soon(async () =>
      expect(await targets({ namespace: 'listed-a', children: true })).toEqual(['pipeline/both', 'deployment/api']),
    );
    expect(await targets({ namespace: 'listed-a' })).toEqual(['pipeline/both']);
    expect(await targets({ namespace: 'listed-a', waiting: 'lock' })).toEqual([]);
    expect((await readOpenListing(client, { namespace: 'listed-b', waiting: 'approval' })).runs).toMatchObject([
      { id },
    ]);
  });

  test('asks a worker about a run that has posted no standing, as one of release 0.1.0', async ({
    client,
    rollout,
  }) => {
    const run = await rollout({ steps: [{ approval: 'qa' }] });
    await run.atGate('qa');
    const service: Client['workflowService'] = Object.create(client.workflowService);
    service.listWorkflowExecutions = async (request: any) => {
      const page = await client.workflowService.listWorkflowExecutions(request);
      page.executions = page.executions.filter(({ execution }) => execution!.workflowId === run.handle.workflowId);
      for (const each of page.executions) {
        Reflect.deleteProperty(each.memo!.fields!, STANDING_KEY);
        each.startTime = {};
      }
      return page;
    };
    // Each is a client of its own, which has no answer at hand from an attempt that a busy machine cut short.
    const rows = () => listOpen(Object.create(client, { workflowService: { value: service } }));
    await soon(async () =>
      expect(await rows()).toMatchObject([{ known: true, needs: 'approval', gates: [{ name: 'qa' }] }]),
    );
  });
});
