import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  readApplyInput,
  readInput,
  readPipelineInput,
  readSchedulerInput,
} from '../../src/activities/shared/read-input.js';
import { historyFile } from '../../src/audit/archive/files.js';
import { readEntries } from '../../src/audit/archive/read.js';
import { verifyArchive } from '../../src/audit/archive/verify.js';
import { MASK } from '../../src/audit/mask.js';
import { recordOf } from '../../src/audit/record.js';
import { findLock } from '../../src/lock/lease.js';
import { sizesOf } from '../../src/planning/scaling/observation.js';
import { driverFor } from '../../src/workloads/index.js';
import { recordedFolders, sourceOf, valueOf } from '../support/recordings.js';
import { keeps, replayFaults } from '../support/replay.js';

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));
const READERS = {
  rollout: readInput,
  schedulerUpgrade: readSchedulerInput,
  apply: readApplyInput,
  pipeline: (input) => readPipelineInput(input, 'default'),
};

const isMasked = (value: unknown) => typeof value === 'string' && value.includes(MASK);
const tours = recordedFolders().filter((folder) => existsSync(join(folder, 'archive')));

describe.for(tours)('what is recorded in %s', (folder) => {
  const archive = join(folder, 'archive');
  const entries = [...readEntries(archive, [])].map(({ record, histories }) => ({
    record,
    runs: histories.map(({ runId, sha256 }) => ({
      workflowId: record.id,
      runId,
      ...readJson(archive, historyFile(sha256)),
    })),
  }));
  const open = readJson(folder, 'open.json');
  const runs = [...entries.flatMap((entry) => entry.runs), open];

  test('replays, with the tasks that its activities had, which a changed command or a lost field does not', async () => {
    const changed = JSON.parse(JSON.stringify(open).replace('"name":"begin"', '"name":"commence"'));
    const richer = structuredClone(open);
    const { input } = richer.events.findLast(
      (event) => event.activityTaskScheduledEventAttributes,
    ).activityTaskScheduledEventAttributes;
    const task = valueOf(input.payloads[0]);
    input.payloads[0].data = btoa(JSON.stringify({ ...task, lock: { ...task.lock, lost: true } }));

    expect(await replayFaults([...runs, changed, richer])).toEqual([
      expect.stringMatching(/^at-gate: DeterminismViolationError/),
      expect.stringMatching(/^at-gate: keepWatch no longer gets/),
    ]);
  });

  test('has inputs of every workflow of its tour, which are still taken or refused as they were', () => {
    expect(new Set(entries.map(({ record }) => record.type))).toEqual(new Set(Object.keys(READERS)));
    // An undo's input is whole only with what its parent passes.
    for (const { record, runs } of entries.filter(({ record }) => !record.id.endsWith('/undo'))) {
      const input = valueOf(runs[0].events[0].workflowExecutionStartedEventAttributes.input.payloads[0]);
      expect(READERS[record.type](input).valid, record.id).toBe(record.outcome !== 'refused');
    }
  });

  test('is a sound archive, whose histories still give its records', () => {
    expect(verifyArchive(archive).findings).toEqual([]);
    for (const { record, runs } of entries) {
      const now = JSON.parse(JSON.stringify(recordOf(runs)));
      // Later code may mask more. The second comparison is there for its diff.
      if (!keeps(now, record, isMasked)) expect(now).toMatchObject(record);
    }
  });

  const source = sourceOf(readJson(folder, 'cluster.json').items);
  const target = { kind: 'Deployment', name: 'web' } as const;

  test('has a lock from which the driver still finds the canary', async () => {
    const { record } = (await findLock(source, target))!;
    expect(sizesOf(await driverFor(target).observe(source, record.state, 'forward'))).toEqual({ old: 2, new: 3 });
  });

  test('has a parked Deployment, which a repeated attempt to park does not wait for', async () => {
    const { record } = (await findLock(source, target))!;
    const waits: boolean[] = [];
    const briefly = async (condition) => waits.push(!(await condition(source)));

    await (driverFor(target).pacing as any).park({ record, fence: { live: source }, briefly } as any);

    expect(waits).not.toContain(true);
  });
});
