import { isGood } from '../draw.js';
import type { Entry } from './ledger.js';
import { type Frame, isTask } from './replay.js';
import { overlaps, type Story, type Violation, workflowsOf } from './story.js';

/** For a worker to notice that Temporal is back, or for Temporal to notice that a worker has gone. */
const RECOVERY_MS = 15_000;

/** Promise 7. */
export function judgeClaims(_: Story, frames: Frame[]): Violation[] {
  const lost = frames.find(
    ({ object, deleted }) => object.kind === 'PersistentVolumeClaim' && (deleted || object.metadata.deletionTimestamp),
  );
  return lost ? [{ promise: 7, message: `Claim ${lost.object.metadata.name} was deleted at #${lost.version}.` }] : [];
}

/** Promise 2: a run answers whenever Temporal and its workers are up. */
export function judgeQueries({ failedQueries, outages }: Story): Violation[] {
  const down = outages.filter(({ type }) => type !== 'api-restart');
  const failed = failedQueries.find(({ from, to }) => !down.some((outage) => overlaps(outage, from - RECOVERY_MS, to)));
  return failed
    ? [{ promise: 2, message: `A status query of ${failed.id} failed with no outage: ${failed.message}` }]
    : [];
}

/** Promise 2: each hook and Job runs once, whatever happens to the worker. Promise 4: none is left running. */
export function judgeTasks({ attempts }: Story, entries: Entry[]): Violation[] {
  const tasks = new Map(
    entries.filter(({ object }) => isTask(object)).map((entry) => [entry.object.metadata.uid, entry]),
  );
  const repeated = ['-hook-pre', '-hook-post', 'last-'].flatMap((name): Violation[] => {
    const runs = [...tasks.values()].filter(({ object }) => object.metadata.name.includes(name)).length;
    return runs > attempts.length ? [{ promise: 2, message: `There were ${runs} pods named like ${name}.` }] : [];
  });
  const running = [...tasks.values()].flatMap(({ object: { metadata, status }, deleted }): Violation[] => {
    const mayStay = ['Succeeded', 'Failed'].includes(status.phase) && !metadata.name.includes('trial');
    return deleted || mayStay ? [] : [{ promise: 4, message: `Pod ${metadata.name} is left, ${status.phase}.` }];
  });
  return [...repeated, ...running];
}

/** Promise 3: a run holds only for a reason, and a pipeline ends as its stages have. */
export function judgePipeline(story: Story, frames: Frame[]): Violation[] {
  const { pipeline, attempts, draw, outages, delays } = story;
  const broken = (message: string): Violation[] => [{ promise: 3, message }];
  const undisturbed = outages.length + delays.length === 0;
  const held = workflowsOf(story).find(
    ({ held, image }) => held && (!held.includes('CheckInconclusive') || (undisturbed && isGood(image))),
  );
  if (held) return broken(`${held.id} came to a hold: ${held.held!.join(', ')}.`);
  if (!pipeline?.result) return [];

  const { outcome } = pipeline.result;
  const rolled = attempts[0]?.result?.outcome;
  const { mode } = frames
    .at(-1)!
    .objects.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === 'settings').data;
  const isUndone = rolled !== 'succeeded' || attempts[1]?.result?.outcome === 'succeeded';
  const isFounded = {
    succeeded: rolled === 'succeeded' && attempts.length === 1 && draw.features.pipelineExit === 0,
    'rolled-back': isUndone && (rolled !== 'succeeded' || draw.features.pipelineExit !== 0),
    aborted: isUndone && workflowsOf(story).some(({ aborted }) => aborted),
    refused: attempts.length === 0 && !undisturbed,
    'rollback-failed': attempts.some(({ result }) => ['rollback-failed', 'refused'].includes(result?.outcome ?? '')),
  }[outcome ?? ''];
  if (!isFounded) return broken(`The pipeline ended as ${outcome}, and nothing that happened explains it.`);
  const isRight = outcome === 'rollback-failed' || mode === (outcome === 'succeeded' ? 'new' : 'old');
  return isRight ? [] : broken(`The pipeline ended as ${outcome}, with the ${mode} configuration.`);
}
