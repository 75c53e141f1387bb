import { hasNoWorker, setPaused, signalRun } from '../../client/steer.js';
import { EXIT } from '../../model/result.js';
import { durationFlag, type FollowOptions, type SteerOptions } from '../options.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';
import { showProgress } from '../views/progress.js';
import { printStatus } from '../views/status.js';
import { openRun } from './shared/open-run.js';

async function pauseOrResume(
  signal: 'pause' | 'resume',
  options: SteerOptions,
  output: Output,
  ref: string,
): Promise<number> {
  const status = await setPaused(await openRun(options, output, ref), signal, options);
  if (hasNoWorker(status)) output.say(`The ${signal} is recorded, and takes effect when a worker starts.`);
  printStatus(output, status);
  return EXIT.ok;
}

export const pause = pauseOrResume.bind(undefined, 'pause');
export const resume = pauseOrResume.bind(undefined, 'resume');

export async function abort(options: SteerOptions & FollowOptions, output: Output, ref: string): Promise<number> {
  const timeoutMs = durationFlag('--wait-timeout', options.waitTimeout);
  const reader = await openRun(options, output, ref);
  await signalRun(reader, 'abort', options);
  if (!options.detach)
    return showProgress(reader, output, { timeoutMs, interrupted: interruption(), throughHold: true });
  printStatus(output, await reader.readWhen((seen) => !seen.steerable || hasNoWorker(seen)));
  return EXIT.ok;
}
