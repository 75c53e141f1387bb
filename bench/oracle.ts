// Usage: npm run oracle -- [--seed N] [--runs M]
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { environmentFor, startWorkerProcess } from '../src/sandbox/command.js';
import { startSandbox } from '../src/sandbox/sandbox.js';
import { startTemporal } from '../src/sandbox/temporal-server.js';
import { runTrial, type Trial } from '../test/support/oracle.js';

const AT_ONCE = 10;
const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, runs: { type: 'string', default: '200' } },
});
const seeds = Array.from({ length: Number(values.runs) }, (_, index) => Number(values.seed) + index);

const sandbox = await startSandbox({ requestsPerSecond: 500 });
const temporal = await startTemporal({ database: join(sandbox.folder, 'temporal.db') });
const worker = await startWorkerProcess(environmentFor(sandbox.kubeconfig, temporal.address));
const client = new Client({ connection: await Connection.connect({ address: temporal.address }) });

const trials: Trial[] = [];
try {
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      for (let seed = seeds.shift(); seed !== undefined; seed = seeds.shift()) {
        const trial = await runTrial(sandbox.api, client, seed);
        trials.push(trial);
        if (trial.finished === (trial.predicted === 'error')) console.error(JSON.stringify(trial));
      }
    }),
  );
} finally {
  await worker.kill();
  await temporal.stop();
  await sandbox.stop();
}

const tally = (finished: boolean, predicted: string) =>
  trials.filter((trial) => trial.finished === finished && trial.predicted === predicted).length;
console.log('| A forced rollout | Predicted as an error | As a warning | Not at all |\n|---|---|---|---|');
for (const finished of [false, true]) {
  console.log(
    `| ${finished ? 'Finished' : 'Stalled'} | ${['error', 'warning', 'nothing'].map((predicted) => tally(finished, predicted)).join(' | ')} |`,
  );
}
process.exit(tally(true, 'error') > 0 ? 1 : 0);
