import { expect } from 'vitest';
import { runTrial } from '../support/oracle.js';
import { api, test } from '../support/world.js';

// `npm run oracle` runs two hundred of these.
test.for([1, 2, 3, 4, 5, 6])(
  'the prediction for random case %i is what the real scheduler does',
  async (seed, { world }) => {
    const trial = await runTrial(api, world.client, seed);
    expect(trial.predicted, JSON.stringify(trial)).not.toBe(trial.finished ? 'error' : 'nothing');
  },
);
