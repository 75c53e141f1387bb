import { setTimeout as sleep } from 'node:timers/promises';
import { createNamespace } from '../../../activities/release/namespace.js';
import { deleteContent, storeContent } from '../../../activities/release/store.js';
import type { RunReader } from '../../../client/shared/run-reader.js';
import { releaseWork } from '../../../client/shared/work.js';
import { checkWorker, StartInDoubt } from '../../../client/start.js';
import { readReleaseRequest } from '../../../manifests/release-request.js';
import { invalidInput } from '../../../model/findings.js';
import type { Status } from '../../../model/result.js';
import { connect } from '../../../temporal/connection.js';
import { type Draft, openSource, type ReleaseSource, type SourceOptions } from '../../files/release-source.js';
import { durationFlag } from '../../options.js';
import { interruption } from '../../signals.js';
import type { Output } from '../../views/output.js';
import { throwAsProblem } from '../shared/api-problem.js';
import { type EmbeddedOptions, withServers } from '../shared/embedded.js';
import { checkLaunchOptions, followRun, type LaunchOptions, startRun } from '../shared/start-run.js';

type DeployOptions = SourceOptions & LaunchOptions & EmbeddedOptions;

export async function deploy(
  given: DeployOptions,
  output: Output,
  name: string,
  ...helmWords: string[]
): Promise<number> {
  output.subject = { type: 'release' };
  checkLaunchOptions(given);
  if (given.config !== undefined && !given.embedded)
    throw invalidInput('--config does not apply without --embedded: the worker has its own.', 'Leave it out.');
  // An open run in an embedded server is that of a command which was killed, and nothing else would finish it.
  const options = { ...(given.embedded && { onConflict: 'wait' }), ...given };
  const source = await openSource(options, name, helmWords);
  output.subject = { type: 'release', namespace: source.request.namespace, target: `release/${name}` };
  const draft = await source.draft().catch(throwAsProblem);
  return withServers({ ...options, context: source.context }, output, (served) =>
    release(served, output, source, draft).catch(throwAsProblem),
  );
}

async function release(options: DeployOptions, output: Output, source: ReleaseSource, first: Draft): Promise<number> {
  const { api, request } = source;
  const client = await connect(options);
  if (first.isHomeless) {
    const { checkAsNew } = await import('../../../activities/release/review.js');
    // The worker's rights are what counts.
    await Promise.all([checkWorker(client, options.cluster), checkAsNew(api, request, first.content, ['Forbidden'])]);
    await createNamespace(api, request);
    output.say(`Created namespace ${request.namespace}.`);
  }
  const interrupted = interruption();
  const timeoutMs = durationFlag('--wait-timeout', options.waitTimeout);
  const deadline = Date.now() + (timeoutMs ?? Infinity);

  for (let draft = first, { again } = options; ; [draft, again] = [await source.draft(), true]) {
    const stored = await storeContent(api, request, draft.content);
    const discard = (): Promise<void> => deleteContent(api, request, stored).catch(() => undefined);
    const input = { ...source.input, stored };
    const work = releaseWork(input, readReleaseRequest(input).request);
    const run = await startRun(client, { ...options, again }, output, work, draft.findings).catch(
      async (thrown: unknown) => {
        if (!(thrown instanceof StartInDoubt)) await discard();
        throw thrown;
      },
    );
    if (run.how !== 'started') await discard();
    else if (draft.content.chart && !options.detach) {
      const stale = await Promise.race([turnsOutStale(run.reader, output, deadline), interrupted.then(() => false)]);
      if (stale) output.say('Another revision has been made meanwhile, so the chart is rendered again.');
      if (stale) continue;
    }
    const code = await followRun(run, options, output, {
      interrupted,
      timeoutMs: timeoutMs && Math.max(1, deadline - Date.now()),
    });
    // A worker on another cluster, or one without the right, cannot delete what was stored.
    if (run.how === 'started' && code !== 0 && (await run.reader.read().catch(() => undefined))?.outcome === 'refused')
      await discard();
    return code;
  }
}

/** A chart is rendered for one revision. While its run waits for the lock, another run may take that number. */
async function turnsOutStale(reader: RunReader, output: Output, deadline: number): Promise<boolean> {
  for (; Date.now() < deadline; await sleep(100)) {
    const status: Status | undefined = await reader.read().catch(() => undefined);
    if (status?.outcome) return status.findings.some(({ code }) => code === 'StaleRender');
    if (!status || status.held || status.journal.length > 0) break;
    output.waiting(status.message);
  }
  return false;
}
