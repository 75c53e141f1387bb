import { expect } from 'vitest';
import { deploySet, setManifest } from '../support/in-place.js';
import { forKinds } from '../support/kinds.js';
import { chain, configMap, outcomes, startPipeline, untilPipeline } from '../support/pipelines.js';
import { isWorkloadWrite } from '../support/proxy.js';
import { podsIn, readyIn } from '../support/referee.js';
import { STAMP, stampTemplates } from '../support/webhook.js';
import { IN_PLACE_KINDS, MISNAMED, manifestOf, ONE_KIND_A_DRIVER, V1, V2 } from '../support/workloads.js';
import { test as once, type World } from '../support/world.js';

const inPlace = (kind: string) => IN_PLACE_KINDS.includes(kind);
/** The last write is stamped too, and the workload's own controller then rolls once more. */
const settlesOn = (world: World, image: string) =>
  world.referee.until(`both pods are ${image}`, (now) => now.pods.length === 2 && readyIn(now, image) === 2);

forKinds([...ONE_KIND_A_DRIVER, ...IN_PLACE_KINDS], 'a stamped %s', (kind, test) => {
  const serve = (world: World) =>
    inPlace(kind) ? deploySet(world, kind, { replicas: 2 }) : world.workload(kind, { replicas: 2 });

  test.for(['every write', 'each change'] as const)(
    'is rolled back, and rolled through a gate, with a new stamp on %s',
    async (when, { world }) => {
      const target = await serve(world);
      await stampTemplates(world, kind, when);

      expect(await world.roll({ target, image: MISNAMED })).toMatchObject({ outcome: 'rolled-back' });
      expect((await world.get(kind)).spec.template.spec.containers[0].image).toBe(V1);
      await settlesOn(world, V1);

      const rollout = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] });
      await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
      await world.referee.until('one pod is new', (now) => now.pods.length === 2 && podsIn(now, V2) === 1);
      await rollout.handle.signal('approve');
      expect(await rollout.result()).toMatchObject({ outcome: 'succeeded' });
      await settlesOn(world, V2);
      expect((await world.list(kind))[0].spec.template.metadata.annotations).toHaveProperty([STAMP]);
      await world.expectNothingLeftBehind();
    },
  );

  test('is created by a manifest', async ({ world }) => {
    if (kind === 'DaemonSet') await world.addNodes({}, {});
    await stampTemplates(world, kind, 'each change');
    const manifest = inPlace(kind) ? setManifest(world, kind, { replicas: 2 }) : manifestOf(kind, { replicas: 2 });
    expect(await world.roll({ manifest })).toMatchObject({ outcome: 'succeeded' });
    await world.expectPods({ [V1]: 2 });
  });
});

once('a stamped write whose answer is lost is still known as its own, forwards and back', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  await stampTemplates(world, 'Deployment', 'each change');
  const proxy = await world.startProxy();
  await world.ownWorker(proxy);
  const unanswered = [MISNAMED, V1];
  proxy.rule((seen, response, forward) => {
    const isDeployment = isWorkloadWrite(seen) && seen.url.includes('/deployments/');
    if (!isDeployment || JSON.parse(seen.body).spec.template.spec.containers[0].image !== unanswered[0]) return false;
    response.destroy();
    void forward().then((status) => status === 200 && unanswered.shift());
    return true;
  });

  expect(await world.roll({ target, image: MISNAMED })).toMatchObject({ outcome: 'rolled-back' });
  expect(unanswered).toEqual([]);
  await world.expectPods({ [V1]: 2 });
});

once("a pipeline undoes a stage whose template was stamped, and takes that for nobody's change", async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  await stampTemplates(world, 'Deployment', 'each change');
  const end = { name: 'end', approval: 'go', apply: { manifests: [configMap('end', {})] } };
  const run = await startPipeline(world, { stages: chain({ name: 'web', rollout: { target, image: V2 } }, end) });
  await untilPipeline(run, 'the gate waits', ({ gate }) => gate);
  await run.handle.signal('abort');

  expect(outcomes(await run.result())).toEqual(['web undone', 'end null']);
  await world.expectPods({ [V1]: 2 });
  expect(await world.list('Secret')).toEqual([]);
});
