import { readFileSync } from 'node:fs';
import { startWorkerProcess } from '../src/sandbox/command.js';
import type { Row } from './figures.js';
import type { Lab } from './lab.js';

/** A chain of stages that each apply one ConfigMap, so that nearly all of the time is the pipeline's own. */
async function runChain(lab: Lab, length: number) {
  const worker = await startWorkerProcess(lab.env);
  const name = `chain-${Date.now()}`;
  const stages = Array.from({ length }, (_, index) => ({
    name: `s${index}`,
    needs: index > 0 ? [`s${index - 1}`] : [],
    apply: { manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `${name}-${index}` } }] },
  }));
  const started = performance.now();
  const options = { workflowId: name, taskQueue: 'rollward', workflowTaskTimeout: 2000 };
  await lab.client.workflow.execute('pipeline', { ...options, args: [{ name, stages }] });
  const secondsEach = (performance.now() - started) / 1000 / length;
  const peakMb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${worker.process.pid}/status`, 'utf8'))![1]) / 1024;
  await worker.kill();
  let longest = 0;
  for await (const run of lab.client.workflow.list({ query: `WorkflowId = '${name}'` }))
    longest = Math.max(longest, (await lab.client.workflow.getHandle(name, run.runId).describe()).historyLength);
  return { secondsEach, peakMb, longest };
}

export async function pipeline(lab: Lab): Promise<Row[]> {
  const [small, large] = [await runChain(lab, 50), await runChain(lab, 500)];
  const of = (figure: keyof typeof small) => ({
    ours: [large[figure]],
    peer: 'with 50 stages',
    theirs: [small[figure]],
  });
  return [
    { work: 'A pipeline of 500 stages, for each', unit: 's', ...of('secondsEach'), limit: { ratio: 1.25 } },
    { work: "Its worker's peak memory", unit: 'MB', ...of('peakMb'), limit: { worst: 600 } },
    { work: 'Its longest history', unit: 'events', ...of('longest'), limit: { worst: 10_240 } },
  ];
}
