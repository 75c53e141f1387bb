// Sets Temporal's SDK up for running workflows in a test's own process. It can be done only once, so this is a module.
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { globalHandlers } from '@temporalio/worker/lib/workflow/vm-shared';

Runtime.install({
  logger: new DefaultLogger('ERROR'),
  shutdownSignals: [],
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
});

// This hook takes a stack trace of every promise, only for the query __stack_trace. It took half of a replay's time,
// and is never removed, so it also slowed every later test in the process. The SDK has no option for it.
globalHandlers.setPromiseHook = () => undefined;
