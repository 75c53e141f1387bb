import { expect } from 'vitest';
import { judgeTrials, runTrial } from '../support/oracle.js';
import { api, test } from '../support/world.js';

// `npm run oracle` runs two hundred of these.
const SEEDS = [1, 2, 3, 4, 5, 6];

test('the predictions for random cases are what the real scheduler does, and no fixed answer is', async ({ world }) => {
  const trials = await Promise.all(SEEDS.map((seed) => runTrial(api, world.client, seed)));
  expect(judgeTrials(trials), JSON.stringify(trials)).toEqual([]);

  for (const [predicted, fault] of [
    ['warning', 'are only warnings'],
    ['nothing', 'stalled without a warning'],
    ['error', 'was refused, and finished'],
  ] as const)
    expect(judgeTrials(trials.map((trial) => ({ ...trial, predicted }))).join(), predicted).toContain(fault);
});
