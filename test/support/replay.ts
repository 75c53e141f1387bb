import { historyFromJSON } from '@temporalio/common/proto-utils';
import { type ReplayWorkerOptions, Worker } from '@temporalio/worker';
import { decryptEvents } from '../../src/temporal/codec/decrypt-events.js';
import { payloadOptions } from '../../src/worker/encryption.js';
import { keyringOf, type RecordedRun, valueOf } from './recordings.js';
import './sdk-runtime.js';

/** Runs the built workflows over histories, and gives each one's error. */
export async function replay(
  histories: { workflowId: string; history: unknown }[],
  options: Partial<ReplayWorkerOptions> = {},
  afterEach?: () => unknown,
) {
  const workflowBundle = { codePath: 'dist/workflow-bundle.cjs' };
  const sinks = { rollward: { report: { fn: () => undefined } } };
  const errors: (Error | undefined)[] = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle, sinks, ...options }, histories)) {
    errors.push(error);
    afterEach?.();
  }
  return errors;
}

/** Whether `now` has every value that `then` had. It may have more fields, at any depth. */
export function keeps(now: any, then: any, excuses: (now: unknown) => boolean = () => false): boolean {
  if (now === then || excuses(now)) return true;
  if (!now || !then || typeof now !== 'object' || typeof then !== 'object') return false;
  if (Array.isArray(then) && now.length !== then.length) return false;
  return Object.keys(then).every((field) => keeps(now[field], then[field], excuses));
}

/** Replay compares the order of commands, and not what they carry. So this also looks for each task, in its turn. */
export async function replayFaults(runs: RecordedRun[], key?: string): Promise<string[]> {
  const keys = keyringOf(key);
  const { workflowBundle, dataConverter } = payloadOptions({ keys } as any);
  const sent = runs.map((): unknown[] => []);
  // A codec sees all that a workflow sends. The runs are replayed one after another.
  let current = 0;
  const spy = {
    encode: (payloads) => {
      sent[current]!.push(...payloads.filter(({ data }) => data?.length).map(valueOf));
      return Promise.resolve(payloads);
    },
    decode: (payloads) => Promise.resolve(payloads),
  };
  const histories = runs.map(({ workflowId, events }) => ({ workflowId, history: historyFromJSON({ events }) }));
  const options = { workflowBundle, dataConverter: { ...dataConverter, payloadCodecs: [spy, keys] } };
  const errors = await replay(histories, options, () => current++);

  return runs.flatMap(({ workflowId, events }, index) => {
    const error = errors[index];
    if (error) return `${workflowId}: ${error.name}: ${error.message}`;
    const scheduled = structuredClone(events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []));
    decryptEvents(scheduled, keys);
    // The second argument is the cluster. A header names it by task queue, and a replay has a made-up one.
    // A release also locks on the cluster that its queue names.
    const { header, workflowType } = events[0].workflowExecutionStartedEventAttributes;
    const compared = header?.fields || workflowType.name === 'release' ? 1 : undefined;
    let turn = 0;
    for (const { activityType, input } of scheduled)
      for (const task of input.payloads.slice(0, compared).map(valueOf)) {
        // These too come from the task queue's name.
        delete task.usualId;
        if (activityType.name === 'planRelease') delete task.cluster;
        for (const { story, stage } of task.notifications ?? []) delete (stage ?? story).cluster;
        turn = sent[index]!.findIndex((value, at) => at >= turn && keeps(value, task)) + 1;
        if (turn === 0) return `${workflowId}: ${activityType.name} no longer gets ${JSON.stringify(task)}`;
      }
    return [];
  });
}
