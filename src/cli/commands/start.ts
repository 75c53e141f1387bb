import { rolloutWork } from '../../client/shared/work.js';
import { type RequestOptions, requestFrom } from '../files/request.js';
import type { Output } from '../views/output.js';
import { checkLaunchOptions, type LaunchOptions, startAndFollow } from './shared/start-run.js';

type StartOptions = LaunchOptions & RequestOptions;

export async function start(options: StartOptions, output: Output, argument: string | undefined): Promise<number> {
  checkLaunchOptions(options);
  const { request, input, findings } = await requestFrom(options, argument);
  return startAndFollow(options, output, rolloutWork(input as object, request), findings);
}

export function undo(options: StartOptions, output: Output, target: string): Promise<number> {
  return start({ ...options, toRevision: options.toRevision ?? '0' }, output, target);
}
