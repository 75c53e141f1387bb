// Usage: npm run scheduler-oracle -- [--seeds N] [--first SEED]. Judges generated files on every kube-scheduler binary.
import { parseArgs } from 'node:util';
import { messageOf } from '../src/model/wording.js';
import { findServers, RELEASES } from '../src/sandbox/releases.js';
import { generateCase } from '../test/support/scheduler-cases.js';
import { judge } from '../test/support/scheduler-oracle.js';

const { values } = parseArgs({
  options: { seeds: { type: 'string', default: '400' }, first: { type: 'string', default: '1' } },
});
const versions = RELEASES.map((release) => release.replace(/\.\d+$/, ''));
for (const version of versions) await findServers(version);

const seeds = Array.from({ length: Number(values.seeds) }, (_, index) => Number(values.first) + index);
const tally: Record<string, number> = {};
async function work() {
  for (let seed = seeds.shift(); seed !== undefined; seed = seeds.shift()) {
    const task = generateCase(seed, versions);
    const verdict = await judge(task).catch((thrown: unknown) => {
      console.log(`Seed ${seed}: ${messageOf(thrown)}\n${JSON.stringify(task)}\n`);
      process.exitCode = 1;
      return 'DISAGREED';
    });
    tally[verdict] = (tally[verdict] ?? 0) + 1;
  }
}
await Promise.all([work(), work()]);
console.table(tally);
