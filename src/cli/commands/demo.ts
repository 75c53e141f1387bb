import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { KubeApi } from '../../kubernetes/api.js';
import { problem } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { EXIT } from '../../model/result.js';
import { isReady } from '../../planning/scaling/readiness.js';
import { environmentFor, ROLLWARD, startWorkerProcess, type WorkerProcess } from '../../sandbox/command.js';
import { startSandbox } from '../../sandbox/sandbox.js';
import { startTemporal, type TemporalServer } from '../../sandbox/temporal-server.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';

const EXAMPLE = fileURLToPath(new URL('../../examples/web.yaml', import.meta.url));

/** Shows a rollout that finishes although its worker is killed in the middle. */
export async function demonstrate(output: Output): Promise<number> {
  const heading = (text: string): void => output.say('', `== ${text}`);
  const interrupted = interruption();
  heading('Starting Temporal and a Kubernetes control plane. Both are real; the kubelets are simulated.');
  const sandbox = await startSandbox();
  let temporal: TemporalServer | undefined;
  let worker: WorkerProcess | undefined;

  const show = async (env: NodeJS.ProcessEnv): Promise<number> => {
    worker = await startWorkerProcess(env);
    heading('rollward start -f examples/web.yaml');
    await rollward(env, 'start', '-f', EXAMPLE);

    const rollout = ['start', 'deployment/web', '--image', 'web:v2', '--max-surge', '1', '--max-unavailable', '0'];
    heading(`rollward ${rollout.join(' ')}`);
    const finished = rollward(env, ...rollout);
    const halfWay = async (): Promise<void> => {
      while ((await readyImages(sandbox.api)).filter((image) => image === 'web:v2').length < 2) await sleep(100);
    };
    await Promise.race([halfWay(), finished]);
    await worker.kill();
    heading(
      `Killed the worker (process ${worker.process.pid ?? ''}) with SIGKILL. Ready pods: ${await readyPodSummary(sandbox.api)}`,
    );
    await sleep(2000);
    heading('Starting another worker.');
    worker = await startWorkerProcess(env);
    await finished;

    heading(`The API server reports these ready pods: ${await readyPodSummary(sandbox.api)}`);
    output.say(
      '',
      'The sandbox now stops. Next, try:',
      '  npm start -- --sandbox         keep a sandbox running, with the Temporal web UI, and roll things yourself',
      '  npm start -- --context NAME    run Temporal and a worker for a cluster of yours',
      '  npx rollward --help            see the commands',
    );
    return EXIT.ok;
  };

  try {
    temporal = await startTemporal({ database: join(sandbox.folder, 'temporal.db') });
    return await Promise.race([show(environmentFor(sandbox.kubeconfig, temporal.address)), interrupted]);
  } finally {
    await worker?.kill();
    await temporal?.stop();
    await sandbox.stop();
  }
}

async function rollward(env: NodeJS.ProcessEnv, ...args: string[]): Promise<void> {
  const child = spawn(process.execPath, [ROLLWARD, ...args], { env, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const code = await new Promise<number | null>((resolve) => child.once('exit', resolve));
  if (code !== 0)
    throw problem(
      'Unexpected',
      `rollward ${args[0] ?? ''} ended with exit code ${code ?? 'none'}.`,
      'See its output above.',
    );
}

async function readyImages(api: KubeApi): Promise<string[]> {
  const { items } = await api.list<Pod>({ kind: 'Pod', namespace: 'default' });
  return items.filter((pod) => isReady(pod)).map((pod) => pod.spec?.containers[0]?.image ?? '');
}

async function readyPodSummary(api: KubeApi): Promise<string> {
  const images = await readyImages(api);
  return [...new Set(images)]
    .sort()
    .map((image) => `${images.filter((other) => other === image).length} of ${image}`)
    .join(', ');
}
