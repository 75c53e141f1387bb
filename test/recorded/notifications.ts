// Takes the paths of a run that has receivers, and of its outbox.
import { OUTBOX_SIGNAL, outboxId } from '../../src/model/notifications.js';
import { startWorkerProcess } from '../../src/sandbox/command.js';
import { eventually } from '../support/eventually.js';
import { app } from '../support/objects.js';
import { startReceiver } from '../support/receiver.js';
import { MISNAMED, V2 } from '../support/workloads.js';
import type { Scenarios, Scene, Take } from './scene.js';

const GATE = { steps: [{ approval: 'qa' }] };

/** Adds the outbox of a run that has not yet continued as new to the recording. */
async function followOutbox(scene: Scene, { client, handle }: Take) {
  const { workflowId, runId: firstRunId } = await handle.describe();
  const outbox = client.workflow.getHandle(outboxId({ workflowId, firstRunId }));
  const { runId } = await eventually('it has an outbox', () => outbox.describe().catch(() => undefined));
  scene.follow(outbox.workflowId, runId);
  return outbox;
}

export const notifications: Scenarios = {
  async notifications(scene) {
    const [flaky, gone] = [await startReceiver(() => [503, { 'retry-after': '2' }]), await startReceiver(() => 410)];
    const receivers = [
      { name: 'flaky', url: flaky.url },
      { name: 'gone', url: gone.url, on: ['held'] },
    ];
    const config = scene.studio.file('receivers.json', JSON.stringify({ version: 1, notifications: receivers }));
    const worker = await startWorkerProcess({ ...scene.studio.env, ROLLWARD_CONFIG: config }, ['--cluster=notifying']);
    scene.cluster = 'notifying';
    try {
      const target = await scene.workload();
      const held = await scene.start({ target, image: MISNAMED, onFailure: 'hold', verifyFor: 0 });
      const first = await followOutbox(scene, held);
      await held.holds();
      await held.continueAsNew('approve');
      const { runId } = await first.describe();
      while ((await first.describe()).runId === runId)
        await Promise.all(Array.from({ length: 25 }, () => first.signal(OUTBOX_SIGNAL, [])));
      await scene.keep('held, with a receiver down');
      flaky.answer = () => 200;
      await held.signal('abort');
      await held.ends('aborted');
      // It fails, since one receiver is gone.
      await first.result().catch(() => undefined);

      const manifests = [app('api', { image: V2 })];
      const input = { name: 'shop', verifyFor: 0, manifests, workloads: { 'deployment/api': GATE } };
      await scene.run('unchanged', { target, image: V2, dryRun: true });
      const release = await scene.start(input, 'release');
      const second = await followOutbox(scene, release);
      await flaky.hears('gate-waiting');
      await scene.keep("at a stage's gate");
      await release.signal('approve');
      await release.ends('succeeded');
      await second.result();
    } finally {
      await worker.kill();
      flaky.close();
      gone.close();
    }
  },
};
