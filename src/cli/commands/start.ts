import { rolloutWork } from '../../client/shared/work.js';
import { isReleaseTarget } from '../../model/release.js';
import { type RequestOptions, requestFrom } from '../files/request.js';
import type { Output } from '../views/output.js';
import { undoRelease } from './release/undo.js';
import { type EmbeddedOptions, refuseWorkerFlags, withServers } from './shared/embedded.js';
import { checkLaunchOptions, type LaunchOptions, startAndFollow } from './shared/start-run.js';

type StartOptions = LaunchOptions & RequestOptions & EmbeddedOptions;

export async function start(options: StartOptions, output: Output, argument: string | undefined): Promise<number> {
  checkLaunchOptions(options);
  refuseWorkerFlags(options);
  const { request, input, findings } = await requestFrom(options, argument);
  const work = rolloutWork(input as object, request);
  return withServers(options, output, (served) => startAndFollow(served, output, work, findings));
}

export function undo(options: StartOptions, output: Output, target: string): Promise<number> {
  if (!isReleaseTarget(target)) return start({ ...options, toRevision: options.toRevision ?? '0' }, output, target);
  checkLaunchOptions(options);
  refuseWorkerFlags(options);
  return undoRelease(options, output, target.slice('release/'.length));
}
