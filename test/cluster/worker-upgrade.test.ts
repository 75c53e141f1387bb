import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { expect } from 'vitest';
import { startWorkerProcess } from '../../src/sandbox/command.js';
import { ONE_BY_ONE, V1, V2 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

const STEP = 'await runners[step.kind](step as never);';
/** A timer before each step. Without `patched`, a run that is past a step would not replay. */
const CHANGE = "if (patched('timer-' + done)) await sleep(1, { summary: 'new before ' + step.kind });";

/** An installation of a later Rollward, whose workflow code differs. Gives its command. */
async function installNextRelease(folder: string) {
  for (const path of ['package.json', 'dist/cli', 'src']) cpSync(path, join(folder, path), { recursive: true });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  const file = join(folder, 'src/workflows/rollout/steps.ts');
  const source = readFileSync(file, 'utf8');
  expect(source).toContain(STEP);
  writeFileSync(file, `import { patched, sleep } from '@temporalio/workflow';${source.replace(STEP, CHANGE + STEP)}`);
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(folder, 'src/workflows/index.ts'),
    workflowInterceptorModules: [join(folder, 'src/workflows/shared/interceptors.ts')],
    logger: new DefaultLogger('ERROR'),
  });
  writeFileSync(join(folder, 'dist/workflow-bundle.cjs'), code);
  return join(folder, 'dist/cli/main.js');
}

test('a rollout that waits at a gate is finished by a worker with other workflow code', async ({ world }) => {
  // Bundling blocks this process, and with it the proxy that the worker goes through.
  const next = await installNextRelease(join(servers.folder, `${world.namespace}-next`));
  const target = await world.workload('Deployment');
  const old = await world.ownWorker();
  const steps = [{ replicas: 1 }, { approval: 'qa' }, { replicas: 2 }];
  const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE, steps });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  await world.expectPods({ [V1]: 2, [V2]: 1 });

  await new Promise((stopped) => old.process.once('exit', stopped).kill('SIGTERM'));
  const upgraded = await startWorkerProcess(world.env, [], next);
  world.atEnd(() => upgraded.kill());
  expect((await world.rollward('approve', target)).code).toBe(0);

  expect((await rollout.result()).outcome).toBe('succeeded');
  // The new code ran for the one step after the gate, and for none before.
  expect((await rollout.payloads()).match(/new before \w+/g)).toEqual(['new before pods']);
  expect(await world.referee.everSeen(V2)).toEqual({ pods: 3, controllers: 1 });
  await world.expectBounds(3, 4);
  await world.expectNothingLeftBehind();
});
