import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { describe, expect, test } from 'vitest';
import { readApplyInput, readInput, readSchedulerInput } from '../../src/activities/read-input.js';
import { readPipelineInput } from '../../src/activities/pipeline/read.js';
import { historyFile } from '../../src/archive/files.js';
import { readEntries } from '../../src/archive/read.js';
import { verifyArchive } from '../../src/archive/verify.js';
import { recordOf } from '../../src/audit/record.js';
import { driverFor } from '../../src/kubernetes/drivers/index.js';
import { findLock } from '../../src/kubernetes/lock.js';
import { isControlledBy } from '../../src/model/kubernetes.js';
import { WORKFLOW_TYPES } from '../../src/model/workflow-contract.js';
import { sizesOf } from '../../src/planning/observation.js';
import { replay } from '../support/replay.js';

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));
const valueOf = ({ data }) => JSON.parse(Buffer.from(data, 'base64').toString());
const READERS = {
  rollout: readInput,
  schedulerUpgrade: readSchedulerInput,
  apply: readApplyInput,
  pipeline: (input) => readPipelineInput(input, 'default'),
};

/** Gives each history's error, and every value that the workflows sent, which a codec gets to see. */
async function replaySpying(runs: { workflowId: string; events: any[] }[]) {
  const sent: unknown[] = [];
  const spy = {
    encode: (payloads) => {
      sent.push(
        ...payloads.filter(({ data }) => data?.length).map(({ data }) => JSON.parse(Buffer.from(data).toString())),
      );
      return Promise.resolve(payloads);
    },
    decode: (payloads) => Promise.resolve(payloads),
  };
  const histories = runs.map(({ workflowId, events }) => ({ workflowId, history: historyFromJSON({ events }) }));
  const errors = await replay(histories, { dataConverter: { payloadCodecs: [spy] } });
  return { errors: errors.map((error) => error?.name), sent };
}

const recordings = readdirSync('test/recorded', { withFileTypes: true }).filter((entry) => entry.isDirectory());

describe.for(recordings.map(({ name }) => join('test/recorded', name)))('what is recorded in %s', (folder) => {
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

  test('replays, with the tasks that its activities had, and a changed history does not', async () => {
    const changed = JSON.parse(JSON.stringify(open).replace('"name":"begin"', '"name":"commence"'));
    const { errors, sent } = await replaySpying([...runs, { ...changed, workflowId: 'changed' }]);
    expect(errors).toEqual([...runs.map(() => undefined), 'DeterminismViolationError']);

    const tasks = runs.flatMap(({ events }) =>
      events.flatMap((event) => event.activityTaskScheduledEventAttributes?.input.payloads ?? []),
    );
    expect(tasks.length).toBeGreaterThan(50);
    for (const task of tasks.map(valueOf)) expect(sent).toContainEqual(expect.objectContaining(task));
  });

  test('has inputs of every workflow, which are still taken or refused as they were', () => {
    expect(new Set(entries.map(({ record }) => record.type))).toEqual(new Set(WORKFLOW_TYPES));
    // An undo's input is whole only with what its parent passes.
    for (const { record, runs } of entries.filter(({ record }) => !record.id.endsWith('/undo'))) {
      const input = valueOf(runs[0].events[0].workflowExecutionStartedEventAttributes.input.payloads[0]);
      expect(READERS[record.type](input).valid, record.id).toBe(record.outcome !== 'refused');
    }
  });

  test('is a sound archive, whose histories still give its records', () => {
    expect(verifyArchive(archive).findings).toEqual([]);
    for (const { record, runs } of entries) expect(JSON.parse(JSON.stringify(recordOf(runs)))).toMatchObject(record);
  });

  const { items } = readJson(folder, 'cluster.json');
  const source = {
    get: (kind, name) => Promise.resolve(items.find((item) => item.kind === kind && item.metadata.name === name)),
    ownedBy: (kind, owner) =>
      Promise.resolve(items.filter((item) => item.kind === kind && isControlledBy(item, owner))),
  };
  const target = { kind: 'Deployment', name: 'web' } as const;

  test('has a lock from which the driver still finds the canary', async () => {
    const { record } = (await findLock(source, target))!;
    expect(sizesOf(await driverFor(target).observe(source, record.state, 'forward'))).toEqual({ old: 2, new: 3 });
  });

  test('has a parked Deployment, which a repeated attempt to park does not wait for', async () => {
    const { record } = (await findLock(source, target))!;
    const waits: boolean[] = [];
    const briefly = async (condition) => waits.push(!(await condition(source)));

    await driverFor(target).park!({ record, fence: { live: source }, briefly } as any);

    expect(waits).not.toContain(true);
  });
});
