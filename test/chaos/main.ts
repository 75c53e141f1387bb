import { Command, InvalidArgumentError, Option } from 'commander';
import { hireCrew } from './crew.js';
import { draw } from './draw.js';
import { drawRelease, isReleaseSeed } from './draw-release.js';
import { drawRouted, isRoutedSeed } from './draw-routed.js';
import { replayHistories } from './histories.js';
import { openLab } from './lab.js';
import { explain, headline, summarize } from './report.js';
import { type Report, runOnce } from './run.js';
import { BREAKS, type Break } from './sabotage.js';

const atLeast = (least: number) => (text: string) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};

const drawerOf = (seed: number) => (isRoutedSeed(seed) ? drawRouted : isReleaseSeed(seed) ? drawRelease : draw);

const options = new Command('npm run chaos --')
  .description('Runs rollouts and releases under faults on a sandbox, and judges the promises.')
  .option(
    '--seed <n>',
    'the first seed; each further run takes the next. 1000 to 1999 are releases, and 100000 to 100999 are routed',
    atLeast(0),
    1,
  )
  .option('--runs <n>', 'how many seeds', atLeast(1), 20)
  .option('--concurrency <n>', 'how many run at once', atLeast(1), 10)
  .option('--events', "add the API server's events to the timeline of a violation")
  .addOption(new Option('--break <what>', 'run a worker that is broken on purpose').choices(Object.keys(BREAKS)))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<{ seed: number; runs: number; concurrency: number; events?: boolean; break?: Break }>();

const started = Date.now();
const reports: Report[] = [];
const lab = await openLab();
let histories: Awaited<ReturnType<typeof replayHistories>>;
try {
  const crew = await hireCrew(lab, { broken: options.break });
  const flags = options.break ? ` --break ${options.break}` : '';
  let next = options.seed;
  const work = async () => {
    while (next < options.seed + options.runs) {
      const seed = next++;
      try {
        const report = await runOnce(lab, crew, drawerOf(seed)(seed));
        console.log(headline(report));
        if (report.violations.length > 0) console.log(`  ${explain(report, { flags, events: options.events })}`);
        reports.push({ ...report, entries: [] });
      } catch (thrown) {
        console.log(`seed ${seed}: NOT JUDGED,`, thrown);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(options.concurrency, options.runs) }, work));
  await crew.dismiss();
  histories = await replayHistories(lab);
} finally {
  await lab.close();
}

const violated = reports.filter(({ violations }) => violations.length > 0).map(({ story }) => story.draw.seed);
const verdict = violated.length > 0 ? `Violations in seeds ${violated.join(', ')}.` : 'No violation.';
console.log(`\n${summarize(reports)}\n`);
const { replayed, faults } = histories;
console.log([...faults, `${replayed - faults.length} of ${replayed} histories replay.`].join('\n'));
console.log(
  `${reports.length} of ${options.runs} runs judged in ${Math.round((Date.now() - started) / 1000)} s, with simulated kubelets. ${verdict}`,
);
process.exit(violated.length > 0 || faults.length > 0 || reports.length < options.runs ? 1 : 0);
