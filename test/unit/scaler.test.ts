import { expect, onTestFinished, test, vi } from 'vitest';
import { Scaler } from '../../src/activities/rollout/scaler.js';

const shrink = (generation, observedGeneration) => [
  { controller: { metadata: { generation }, spec: { replicas: 2 }, status: { observedGeneration } }, replicas: 1 },
];

test('a step gives way to a controller that is behind, but for no more than a second', () => {
  const now = vi.spyOn(Date, 'now').mockReturnValue(0);
  onTestFinished(() => now.mockRestore());
  const scaler = new Scaler({ driver: { pacing: { style: 'scaling' } } });
  expect(scaler.shouldGiveWay(shrink(2, 2))).toBe(false);
  const answers = [5000, 5999, 6000].map((time) => {
    now.mockReturnValue(time);
    return scaler.shouldGiveWay(shrink(3, 2));
  });
  expect(answers).toEqual([true, true, false]);
});
