import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { run } from '../support/programs.js';
import { V2 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

test('report writes the page of a rollout to a file named after it, or prints it', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const { id, runId } = await world.roll({ target, image: V2, reason: '<script>' });
  const folder = mkdtempSync(join(servers.folder, 'report-'));
  const name = `rollward-deployment-web-${runId}.html`;

  const inFolder = ['-C', folder, process.execPath, ROLLWARD];
  const written = await run('env', [...inFolder, 'report', target, '-n', world.namespace, '-o', 'json'], world.env);
  expect([written.code, written.json]).toMatchObject([0, { id, outcome: 'succeeded', file: join(folder, name) }]);
  expect(readdirSync(folder)).toEqual([name]);

  const { stdout } = await world.rollward('report', id!, '--to', '-');
  expect(stdout).toBe(readFileSync(join(folder, name), 'utf8'));
  expect(stdout).toContain('The fewest seen ready was 1, against a floor of 1. The most requested was 2');
  expect(stdout).toContain('&#60;script&#62;');
});
