import { formatTarget } from '../../model/target.js';
import type { Output } from '../views/output.js';
import { type RequestOptions, requestFrom } from '../files/request.js';
import { checkLaunchOptions, type LaunchOptions, startAndFollow } from './shared/start-run.js';

export type StartOptions = LaunchOptions & RequestOptions;

export async function start(options: StartOptions, output: Output, argument: string | undefined): Promise<number> {
  checkLaunchOptions(options);
  const { request, input, findings } = await requestFrom(options, argument);
  const { namespace, digest } = request;
  const target = formatTarget(request.target);
  return startAndFollow(
    options,
    output,
    { type: 'rollout', input: input as object, namespace, target, digest, title: target },
    findings,
  );
}
