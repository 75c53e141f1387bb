import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { test } from 'vitest';
import { startPrometheus } from '../support/prometheus.js';

const waiting = (what: string, held = false) => `rollward_workflows_waiting{waiting_for="${what}",held="${held}",`;
const ended = (outcome: string) => `rollward_workflows_total{outcome="${outcome}",`;

/** Each series is that of a cluster of its own, and steps from 0 to 1. */
const SERIES = {
  gate: waiting('approval'),
  hold: waiting('resume', true),
  pause: waiting('resume'),
  rollback: ended('rolled-back'),
  ruin: ended('rollback-failed'),
  success: ended('succeeded'),
};

test("each shipped alert's condition holds for its own event alone", async ({ expect, onTestFinished }) => {
  const folder = mkdtempSync(join(tmpdir(), 'rollward-alerts-'));
  let value = 0;
  const scrape = () =>
    Promise.resolve([
      'rollward_check_ok{check="temporal"} 1',
      ...Object.entries(SERIES).map(
        ([cluster, start]) => `${start}type="rollout",rollward_cluster="${cluster}"} ${value}`,
      ),
    ]);
  const prometheus = await startPrometheus(folder, scrape, [resolve('deploy/alerts.yaml')]);
  onTestFinished(async () => {
    await prometheus.stop();
    rmSync(folder, { recursive: true });
  });
  const ask = async (path: string) => ((await (await fetch(`${prometheus.url}/api/v1/${path}`)).json()) as any).data;
  const { rules } = (await ask('rules')).groups[0];
  const met = async () => {
    const answers = rules.map(async ({ name, query }) => {
      const { result } = await ask(`query?query=${encodeURIComponent(query)}`);
      return result.map(({ metric }) => `${name} ${metric.rollward_cluster}`);
    });
    return (await Promise.all(answers)).flat();
  };

  expect(await met()).toEqual([]);
  value = 1;
  await expect
    .poll(met, { timeout: 30_000, interval: 300 })
    .toEqual([
      'RollwardHeld hold',
      'RollwardGateWaiting gate',
      'RollwardRolledBack rollback',
      'RollwardNotRestored ruin',
    ]);
});
