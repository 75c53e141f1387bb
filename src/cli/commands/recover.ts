import { hostname } from 'node:os';
import { defaultActor } from '../../client/shared/actor.js';
import { KubeApi } from '../../kubernetes/api.js';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig.js';
import { WatchCache } from '../../kubernetes/watch-cache.js';
import { invalidInput } from '../../model/findings.js';
import { formatTarget, parseTarget } from '../../model/target.js';
import type { Sender } from '../../model/workflow-contract.js';
import { recoverRollout } from '../../recover/index.js';
import { durationFlag } from '../options.js';
import type { Output } from '../views/output.js';
import { printResult } from '../views/result.js';
import { throwAsProblem } from './shared/api-problem.js';

interface RecoverOptions extends KubeconfigOptions, Sender {
  namespace?: string;
  finish?: boolean;
  revert?: boolean;
  progressDeadline?: string;
}

export async function recover(options: RecoverOptions, output: Output, text: string): Promise<number> {
  const { namespace = 'default', reason } = options;
  const target = parseTarget(text);
  if (!options.finish && !options.revert)
    throw invalidInput('recover needs a direction.', 'Pass --finish or --revert.');
  const progressDeadlineMs = durationFlag('--progress-deadline', options.progressDeadline);
  const subject = { id: null, runId: null, cluster: null, namespace, target: formatTarget(target) };
  output.subject = subject;

  const api = KubeApi.connect(options);
  output.say(`Cluster at ${api.server}, namespace ${namespace}, ${subject.target}`);
  await output.enableLiveLine();
  const context = {
    api,
    cache: new WatchCache(api),
    showsLogs: true,
    signal: new AbortController().signal,
    report: ({ message }: { message: string }): void => output.waiting(message),
  };
  const user = options.actor ?? `${defaultActor()}@${hostname()}`;
  const direction = options.finish ? 'forward' : 'back';
  const order = { namespace, target, direction, user, reason, progressDeadlineMs } as const;
  const conclusion = await recoverRollout(context, order).catch(throwAsProblem);
  return printResult(output, { schemaVersion: 1, type: 'rollout', ...subject, ...conclusion });
}
