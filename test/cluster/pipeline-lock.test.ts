import { expect } from 'vitest';
import { exitCode } from '../../src/model/result.js';
import { eventually } from '../support/eventually.js';
import { chain, configMap, outcomes, startPipeline, untilPipeline } from '../support/pipelines.js';
import { codes } from '../support/rollout.js';
import { MISNAMED, manifestOf, V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const config = (name: string, release: string) => ({ name, apply: { manifests: [configMap(name, { release })] } });
const gate = (name = 'end') => ({ ...config(name, 'x'), approval: 'go' });
const releaseOf = async (world: World, name = 'settings') => (await world.get('ConfigMap', name))?.data.release;

async function waitingAtGate(world: World, stages: { name: string }[], more = {}) {
  const run = await startPipeline(world, { stages: chain(...stages, gate()), ...more });
  await untilPipeline(run, 'the gate waits', ({ gate }) => gate);
  return run;
}

test('pipelines that share a name or an object do not run at once: the later is refused, waits or replaces', async ({
  world,
}) => {
  await world.create(configMap('settings', { release: 'zero' }));
  const first = await waitingAtGate(world, [config('settings', 'one')]);
  const ended = async (name: string, ...stages: object[]) => (await startPipeline(world, { name, stages })).result();
  const [sameName, sameObject, neither, unordered] = await Promise.all([
    ended('upgrade', config('other', 'two')),
    ended('b', config('settings', 'two')),
    ended('c', config('free', 'two')),
    ended('d', config('twice', 'a'), { ...config('twice', 'b'), name: 'again' }),
  ]);
  expect([sameName, sameObject, neither, unordered].map(exitCode)).toEqual([6, 6, 0, 2]);
  expect(sameObject.findings[0]!.message).toContain(first.handle.workflowId);
  expect(unordered.findings[0]!.message).toContain('Stage twice writes configmap/twice too');

  const second = await waitingAtGate(world, [config('other', 'two')], { onConflict: 'replace' });
  expect((await first.result()).outcome).toBe('superseded');
  // The object came to the successor with the undo.
  const third = await startPipeline(world, { name: 'b', onConflict: 'wait', stages: [gate('settings')] });
  await untilPipeline(third, 'it waits', ({ message }) => message.includes(second.handle.workflowId));
  expect(await releaseOf(world)).toBe('one');
  await second.handle.signal('abort');
  expect((await second.result()).outcome).toBe('aborted');
  expect([await releaseOf(world), await releaseOf(world, 'other')]).toEqual(['zero', undefined]);
  expect(await world.list('Secret')).toEqual([]);

  await untilPipeline(third, 'it has the lock', ({ gate }) => gate);
  await third.handle.terminate();
  const fourth = await waitingAtGate(world, [config('settings', 'four')]);
  const workflowExecution = { workflowId: fourth.handle.workflowId };
  await world.client.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
  await eventually('Temporal has forgotten it', () => fourth.latest.describe().then(() => false, Boolean));
  expect((await ended('upgrade', config('settings', 'five'))).outcome).toBe('succeeded');
  expect(await world.list('Lease')).toEqual([]);
});

test('of pipelines that start together, one gets a namespace that does not exist yet', async ({ world }) => {
  // The shared worker may not create namespaces.
  await world.ownWorker();
  const namespace = `${world.namespace}-new`;
  const home = {
    name: 'home',
    apply: { manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }] },
  };
  const stages = chain(home, gate());
  const runs = await Promise.all([1, 2, 3].map(() => startPipeline(world, { namespace, stages })));
  const fates = await Promise.all(
    runs.map((run) =>
      eventually(
        'it is settled',
        async () => {
          const status = await run.status().catch(() => undefined);
          return status?.outcome ?? status?.gate?.name;
        },
        undefined,
        200,
      ),
    ),
  );
  expect(fates.toSorted()).toEqual(['go', 'refused', 'refused']);
  const late = await (await startPipeline(world, { namespace, stages: [config('other', 'x')] })).result();
  expect(codes(late)).toEqual(['Busy']);
  const winner = runs[fates.indexOf('go')]!;
  await winner.handle.signal('approve');
  expect((await winner.result()).outcome).toBe('succeeded');
});

test('a held run is superseded by the next of its name, also by the same request, and its undo is inherited', async ({
  world,
}) => {
  const deployment = (name: string, image: string) =>
    manifestOf('Deployment', { name, image, replicas: 1, labels: { name } });
  for (const name of 'ab') await world.deploy(deployment(name, V1));
  await world.referee.until('both are ready', ({ pods }) => pods.filter(({ ready }) => ready).length === 2);
  const roll = (name: string, image: string) => ({ name, rollout: { manifest: deployment(name, image) } });
  const pipeline = { name: world.namespace, verifyFor: 0, stages: chain(roll('a', V2), roll('b', MISNAMED)) };
  const file = world.file('pipeline.json', JSON.stringify(pipeline));
  const start = () => world.rollward('pipeline', 'start', '-f', file, '-o', 'json');
  const [held, retried] = [await start(), await start()];
  expect([held.code, retried.code, ...outcomes(retried.json)]).toEqual([4, 4, 'a unchanged', 'b rolled-back']);
  expect(retried.json.id).not.toBe(held.json.id);

  const fix = await waitingAtGate(world, [roll('a', V2), roll('b', V3)], { name: world.namespace, actor: 'ci' });
  for (const { json } of [held, retried])
    await expect(world.client.workflow.getHandle(json.id).result()).rejects.toMatchObject({
      cause: { type: 'superseded' },
    });
  await fix.handle.signal('abort', { actor: 'on-call' });
  const { outcome, stages } = await fix.result();
  expect(outcome).toBe('aborted');
  await world.expectPods({ [V1]: 2 });
  const undos = stages!.flatMap(({ undoId }) => undoId ?? []);
  const records = (await world.rollward('history', '-o', 'json')).json;
  expect(records.filter(({ id }) => undos.includes(id)).map(({ actor }) => actor)).toEqual(['on-call', 'on-call']);
  expect(await world.list('Secret')).toEqual([]);
  await world.expectNothingLeftBehind();
});

test('an undo leaves what a later run has found unchanged, and not what was only planned', async ({ world }) => {
  for (const name of 'ab') await world.deploy(manifestOf('Deployment', { name, replicas: 1, labels: { name } }));
  await world.referee.until('both are ready', ({ pods }) => pods.filter(({ ready }) => ready).length === 2);
  const to = (name: string) => ({ target: `deploy/${name}`, image: V2 });
  const changes = [{ name: 'a', rollout: to('a') }, { name: 'b', rollout: to('b') }, config('settings', 'one')];
  const run = await startPipeline(world, { stages: [...changes, { ...gate(), needs: ['a', 'b', 'settings'] }] });
  await untilPipeline(run, 'the gate waits', ({ gate }) => gate);

  const later = await Promise.all([
    world.roll(to('a')),
    world.roll({ ...to('b'), dryRun: true }),
    (await world.start(config('settings', 'one').apply, undefined, 'apply')).result(),
  ]);
  expect(later.map(({ outcome }) => outcome)).toEqual(['unchanged', 'unchanged', 'unchanged']);
  await run.handle.signal('abort');

  const result = await run.result();
  expect(outcomes(result)).toEqual(['a undo-failed', 'b undone', 'settings undo-failed', 'end null']);
  expect(JSON.stringify(result.findings)).toContain(`Workflow ${later[0].id} has asked for deployment/a`);
  await world.expectPods({ [V2]: 1, [V1]: 1 });
  expect(await releaseOf(world)).toBe('one');
});
