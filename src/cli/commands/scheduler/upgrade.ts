import { schedulerUpgradeWork } from '../../../client/shared/work.js';
import { onlyVerifies, parseSchedulerRequest, schedulerInputSchema } from '../../../model/scheduler-request.js';
import { parseExpectations } from '../../../scheduler/index.js';
import { definedFields, pairs } from '../../files/input.js';
import type { Output } from '../../views/output.js';
import { checkLaunchOptions, type LaunchOptions, startAndFollow } from '../shared/start-run.js';

interface UpgradeOptions extends LaunchOptions {
  expect?: string[];
  label?: string[];
}

export function schedulerUpgrade(options: UpgradeOptions, output: Output, target: string | undefined): Promise<number> {
  output.subject = { type: 'schedulerUpgrade' };
  checkLaunchOptions(options);
  const input = definedFields({
    ...Object.fromEntries(Object.entries(options).filter(([field]) => field in schedulerInputSchema.shape)),
    target,
    expect: options.expect && parseExpectations(options.expect),
    labels: pairs('--label', options.label),
  });
  const request = parseSchedulerRequest(input);
  const work = schedulerUpgradeWork(input, request);
  const title = `${onlyVerifies(request) ? 'verifying ' : ''}${work.target ?? request.selector ?? ''}`;
  return startAndFollow(options, output, { ...work, title });
}
