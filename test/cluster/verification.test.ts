import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { deployKind } from '../support/any-kind.js';
import { forKinds } from '../support/kinds.js';
import { readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { startWeb } from '../support/web.js';
import { manifestOf, V1, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

const CRASHES_LATE = 'web:v2-ready-in-100ms-crash-after-7s';

forKinds(['Deployment', 'StatefulSet', 'ReplicationController'], 'by default, a %s', (kind, test) => {
  test('whose pods exit after they were ready goes back at the first exit', async ({ world }) => {
    world.verifiesByDefault = true;
    const target = await deployKind(world, kind, { replicas: 2 });
    const result = await world.roll({ target, image: CRASHES_LATE, maxUnavailable: kind === 'StatefulSet' ? 1 : 0 });

    expect([result.outcome, codes(result).at(-1)]).toEqual(['rolled-back', 'CrashLoop']);
    expect(result.findings.at(-1)!.message).toContain('below its floor');
    await world.expectPods({ [V1]: 2 });
    await world.expectNothingLeftBehind();
  });
});

test('success waits for the oldest pod, which is no stall, and the pods do not', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const rollout = await world.start({ target, image: V2, verifyFor: '10s', progressDeadline: '5s' });
  await rollout.until('it only verifies', ({ message }) => message.includes('run for 10s'));
  await world.expectPods({ [V2]: 2 });

  expect((await rollout.result()).outcome).toBe('succeeded');
  const starts = (await world.list('Pod')).map(({ status }) => status.containerStatuses[0].state.running.startedAt);
  const { closeTime } = await rollout.handle.describe();
  expect(closeTime!.getTime() - Date.parse(starts.sort()[0])).toBeGreaterThanOrEqual(10_000);
});

test('a version that no pod has run is named in the plan and in the result', async ({ world }) => {
  world.verifiesByDefault = true;
  const target = await world.workload('Deployment', { replicas: 0 });
  expect(codes(await world.roll({ target, image: 'web:v2-missing', dryRun: true }))).toEqual(['Untested']);
  const result = await world.roll({ target, image: 'web:v2-missing' });
  expect([result.outcome, codes(result)]).toEqual(['succeeded', ['Untested']]);
});

test('a background check is measured once more, when every pod is new', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const web = await startWeb((_, response) =>
    response.writeHead(readyIn(world.referee.latest(), V2) < 2 ? 200 : 500).end(),
  );
  world.atEnd(web.close);
  await world.startWorker(
    `--config=${world.file('worker.yaml', `{version: 1, http: {allowedHosts: ['${web.host}']}}`)}`,
  );
  const checks = [{ name: 'up', interval: '1h', http: { url: web.url } }];
  const result = await world.roll({ target, image: V2, checks });

  expect([result.outcome, codes(result)]).toEqual(['rolled-back', ['CheckFailed']]);
  expect(web.requests).toHaveLength(2);
});

test('an approval counts by when Temporal received it, although the worker sees it after the deadline', async ({
  world,
}) => {
  const worker = await world.ownWorker();
  for (const name of ['early', 'late'])
    await world.deploy(manifestOf('Deployment', { name, replicas: 1, labels: { app: name } }));
  const steps = [{ approval: 'qa', deadline: '8s' }];
  const early = await world.start({ target: 'deployment/early', image: V2, steps });
  const late = await world.start({ target: 'deployment/late', image: V2, steps });
  const gates = await Promise.all([early, late].map((run) => run.until('the gate waits', ({ gate }) => gate)));
  await worker.kill();

  await early.handle.signal('approve');
  await sleep(Math.max(...gates.map(({ gate }) => Date.parse(gate!.deadline!))) + 500 - Date.now());
  await late.handle.signal('approve');
  await world.ownWorker();

  expect((await early.result()).outcome).toBe('succeeded');
  const result = await late.result();
  expect([result.outcome, codes(result).at(-1)]).toEqual(['rolled-back', 'NotApproved']);
  expect((await world.get('Deployment', 'late')).spec.template.spec.containers[0].image).toBe(V1);
});
