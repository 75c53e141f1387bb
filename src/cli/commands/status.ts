import { EXIT } from '../../model/result.js';
import { Children } from '../../client/shared/children.js';
import { findRun } from '../../client/find.js';
import { follow, printStatus } from '../views/follow.js';
import { type ClientOptions, durationFlag, type FollowOptions } from '../options.js';
import type { Output } from '../views/output.js';
import { RunReader } from '../../client/shared/run-reader.js';
import { interruption } from '../signals.js';
import { connect } from '../../temporal/connection.js';

export async function status(
  options: ClientOptions & FollowOptions & { watch?: boolean },
  output: Output,
  ref: string,
): Promise<number> {
  const timeoutMs = durationFlag('--wait-timeout', options.waitTimeout);
  const client = await connect(options);
  const run = await findRun(client, options, output, ref);
  if (options.watch || timeoutMs) return follow(client, output, run, { timeoutMs, interrupted: interruption() });
  const current = await new Children(client).addTo(await new RunReader(client, run).read());
  output.say(...current.journal.slice(-10).map(({ at, message }) => `${at.slice(11, 19)}Z ${message}`));
  printStatus(output, current);
  return EXIT.ok;
}
