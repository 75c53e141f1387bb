import { DefaultLogger, type ReplayWorkerOptions, Runtime, Worker } from '@temporalio/worker';

Runtime.install({
  logger: new DefaultLogger('ERROR'),
  shutdownSignals: [],
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
});

/** Runs the built workflows over histories, and gives each one's error. */
export async function replay(
  histories: { workflowId: string; history: unknown }[],
  options: Partial<ReplayWorkerOptions> = {},
) {
  const workflowBundle = { codePath: 'dist/workflow-bundle.cjs' };
  const sinks = { rollward: { report: { fn: () => undefined } } };
  const errors: (Error | undefined)[] = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle, sinks, ...options }, histories))
    errors.push(error);
  return errors;
}
