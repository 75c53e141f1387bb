import { onlyVerifies, parseSchedulerRequest, schedulerInputSchema } from '../../../model/scheduler-request.js';
import { formatTarget } from '../../../model/target.js';
import { parseExpectations } from '../../../scheduler/index.js';
import { pairs } from '../../files/input.js';
import type { Output } from '../../views/output.js';
import { checkLaunchOptions, type LaunchOptions, startAndFollow } from '../shared/start-run.js';

interface UpgradeOptions extends LaunchOptions {
  expect?: string[];
  label?: string[];
}

export function schedulerUpgrade(options: UpgradeOptions, output: Output, target: string | undefined): Promise<number> {
  output.subject = { type: 'schedulerUpgrade' };
  checkLaunchOptions(options);
  const fields = {
    ...Object.fromEntries(Object.entries(options).filter(([field]) => field in schedulerInputSchema.shape)),
    target,
    expect: options.expect && parseExpectations(options.expect),
    labels: pairs('--label', options.label),
  };
  const input = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
  const request = parseSchedulerRequest(input);
  const { namespace, digest, selector = '' } = request;
  const subject = request.target ? formatTarget(request.target) : null;
  return startAndFollow(options, output, {
    type: 'schedulerUpgrade',
    input,
    namespace,
    target: subject,
    digest,
    title: `${onlyVerifies(request) ? 'verifying ' : ''}${subject ?? selector}`,
  });
}
