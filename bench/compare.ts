// Prints the table of docs/reference/steps.md. It needs no cluster.
import { simulate, TRAFFIC } from '../test/support/compare-simulation.js';

const RUNS = 5000;

console.log(
  '| Traffic | Judge | False rollbacks | Requests to catch a doubled rate | Caught in five looks |\n|---|---|---|---|---|',
);
for (const [name, weather] of Object.entries(TRAFFIC)) {
  const [equal, doubled, early] = [
    simulate(weather, 1, RUNS),
    simulate(weather, 2, RUNS),
    simulate(weather, 2, RUNS, 5),
  ];
  const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
  for (const [judge, { share }] of Object.entries(equal))
    console.log(
      `| ${name} | ${judge} | ${percent(share)} | ${doubled[judge]!.requests} | ${percent(early[judge]!.share)} |`,
    );
}
