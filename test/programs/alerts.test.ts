import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { findPrograms } from '../../src/sandbox/programs.js';
import { PROMETHEUS } from '../support/prometheus.js';

const waiting = (what: string, held = false) => `rollward_workflows_waiting{waiting_for="${what}",held="${held}",`;
const ended = (outcome: string) => `rollward_workflows_total{outcome="${outcome}",`;

// Each series has a sample a minute, and is judged at minute 40.
test.for([
  [waiting('approval'), '0x5 1x40', 'RollwardGateWaiting'],
  [waiting('approval'), '0x20 1x40', null],
  [waiting('resume', true), '0x30 1x40', 'RollwardHeld'],
  [waiting('resume'), '1x40', null],
  [ended('rolled-back'), '0x30 1x40', 'RollwardRolledBack'],
  [ended('rolled-back'), '0x10 1x40', null],
  [ended('rollback-failed'), '0x30 1x40', 'RollwardNotRestored'],
  [ended('succeeded'), '0x30 1x40', null],
])('%s...} at %s fires %s', async ([metric, values, alert], { onTestFinished }) => {
  const { promtool } = await findPrograms(PROMETHEUS);
  const folder = mkdtempSync(join(tmpdir(), 'rollward-alerts-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const scenario = {
    input_series: [
      { series: `${metric}type="rollout",rollward_cluster="eu"}`, values },
      { series: 'rollward_check_ok{check="temporal",rollward_cluster="eu"}', values: '1x60' },
    ],
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '40m',
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  };
  const file = join(folder, 'test.yaml');
  writeFileSync(file, JSON.stringify({ rule_files: [resolve('deploy/alerts.yaml')], tests: [scenario] }));

  const { status, stdout, stderr } = spawnSync(promtool, ['test', 'rules', file], { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
});
