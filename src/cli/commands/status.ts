import { Children } from '../../client/shared/children.js';
import { isPolicyGate } from '../../model/policy.js';
import { EXIT } from '../../model/result.js';
import { type ClientOptions, durationFlag, type FollowOptions } from '../options.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';
import { changeLines } from '../views/plan.js';
import { showProgress } from '../views/progress.js';
import { printStatus } from '../views/status.js';
import { openRun } from './shared/open-run.js';

export async function status(
  options: ClientOptions & FollowOptions & { watch?: boolean },
  output: Output,
  ref: string,
): Promise<number> {
  const timeoutMs = durationFlag('--wait-timeout', options.waitTimeout);
  const reader = await openRun(options, output, ref);
  if (options.watch || timeoutMs) return showProgress(reader, output, { timeoutMs, interrupted: interruption() });
  const current = await new Children(reader.client).addTo(await reader.read());
  output.say(...current.journal.slice(-10).map(({ at, message }) => `${at.slice(11, 19)}Z ${message}`));
  if (current.change && isPolicyGate(current.gate?.name)) output.say(...changeLines(current.change));
  printStatus(output, current);
  return EXIT.ok;
}
