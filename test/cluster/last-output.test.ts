import { expect } from 'vitest';
import { OUTPUT } from '../../src/sandbox/container-run.js';
import { eventually } from '../support/eventually.js';
import { test, type World } from '../support/world.js';

/** Runs the command that the finding ends with. */
function printed(world: World, remedy: string) {
  const [, name = '', template = ''] = /kubectl get secret (\S+) -n \S+ -o go-template='(.*)'$/.exec(remedy) ?? [];
  return world.kubectl(['get', 'secret', name, '-o', `go-template=${template}`]);
}

test('with no key, the output of a container outlives its pod in a Secret that the workload owns', async ({
  world,
}) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const rollout = await world.start({ target, image: 'web:crash', progressDeadline: '3s' });
  const { outcome, findings } = await rollout.result();
  const cause = findings.find(({ code }) => code === 'CrashLoop')!;
  await eventually('the pod has gone', async () => (await world.list('Pod')).length === 1);

  expect([outcome, await printed(world, cause.remedy)]).toEqual([
    'rolled-back',
    `--- the last run ---\nstarting web:crash\n${OUTPUT}\n`,
  ]);
  expect(await rollout.payloads()).not.toContain(OUTPUT);

  const hooks = { pre: { command: ['sleep', '600'], timeout: '2s' } };
  const stopped = (await world.roll({ target, image: 'web:v3', hooks })).findings.find(
    ({ code }) => code === 'HookFailed',
  )!;
  expect(await printed(world, stopped.remedy)).toContain('starting web:v3');
  expect(await printed(world, cause.remedy), 'the earlier failure').toContain(OUTPUT);
  expect(await world.list('Secret')).toMatchObject([
    { type: 'rollward/log-v1', metadata: { ownerReferences: [{ kind: 'Deployment', name: 'web' }] } },
  ]);
});

test('that of a Job outlives the pod that its controller deletes', async ({ world }) => {
  const containers = [{ name: 'app', image: 'web:crash-after-1s-stops-in-2s' }];
  const spec = { backoffLimit: 1, template: { spec: { restartPolicy: 'OnFailure', containers } } };
  const manifests = [{ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'migrate' }, spec }];
  const { findings } = await (await world.start({ manifests }, undefined, 'apply')).result();
  const { evidence, remedy } = findings.find(({ code }) => code === 'JobFailed')!;
  await eventually('the pod has gone', async () => (await world.list('Pod')).length === 0);
  expect(await printed(world, [...evidence, remedy].find((line) => line.includes('get secret'))!)).toContain(OUTPUT);
});
