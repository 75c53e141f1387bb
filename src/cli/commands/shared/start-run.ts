import { RunReader } from '../../../client/shared/run-reader.js';
import { placeOf } from '../../../client/shared/wording.js';
import type { Work } from '../../../client/shared/work.js';
import { launch, StartInDoubt } from '../../../client/start.js';
import { type Finding, invalidInput } from '../../../model/findings.js';
import { EXIT, exitCode } from '../../../model/result.js';
import { connect } from '../../../temporal/connection.js';
import { type ClientOptions, durationFlag, type FollowOptions } from '../../options.js';
import { interruption } from '../../signals.js';
import type { Output } from '../../views/output.js';
import { showProgress } from '../../views/progress.js';
import { printStatus } from '../../views/status.js';

export interface LaunchOptions extends ClientOptions, FollowOptions {
  id?: string;
  again?: boolean;
}

const ANNOUNCEMENTS = {
  started: 'Started workflow',
  attached: 'The same request is already running. Attached to workflow',
  recorded: 'This id has run before; --again runs it anew. Showing the recorded result of workflow',
};

export function checkLaunchOptions({ id, again, waitTimeout }: LaunchOptions): void {
  durationFlag('--wait-timeout', waitTimeout);
  if (id !== undefined && (id === '' || id.length > 255))
    throw invalidInput('--id is not valid.', 'Give 1 to 255 characters.');
  if (again && id === undefined)
    throw invalidInput('--again has no meaning without --id.', 'Leave it out: every start runs anew.');
}

/** `findings` are the command's own, from reading its files. */
export async function startAndFollow(
  options: LaunchOptions,
  output: Output,
  work: Work,
  findings: Finding[] = [],
): Promise<number> {
  const { cluster, id, again } = options;
  const { type, namespace, target } = work;
  const timeoutMs = durationFlag('--wait-timeout', options.waitTimeout);
  output.subject = { type, cluster, namespace, target };
  output.say(`Cluster ${placeOf(cluster, namespace)}, ${work.title}`);
  output.keep(findings);

  const client = await connect(options);
  const interrupted = interruption();
  const run = await launch(client, { ...work, cluster, id, again }).catch((thrown: unknown) => {
    if (thrown instanceof StartInDoubt) output.subject = { ...output.subject, id: thrown.workflowId };
    throw thrown;
  });
  output.subject = { ...output.subject, id: run.workflowId, runId: run.runId };
  output.say(`${ANNOUNCEMENTS[run.how]} ${run.workflowId}`);
  const reader = new RunReader(client, run);
  if (!options.detach || run.how === 'recorded') return showProgress(reader, output, { timeoutMs, interrupted });

  // Even with --detach, wait the moment that it takes to learn whether the request was refused.
  const status = await reader.readWhen(
    ({ outcome, journal, attachedTo, message }) =>
      Boolean(outcome ?? attachedTo) || journal.length > 0 || message.startsWith('Waiting for'),
  );
  printStatus(output, status);
  return status.outcome ? exitCode(status) : EXIT.ok;
}
