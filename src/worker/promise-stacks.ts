import threads from 'node:worker_threads';

/** The object is replaced and not changed, because AsyncLocalStorage depends on the original. */
const PRELUDE = "const v8 = require('node:v8'); v8.promiseHooks = { ...v8.promiseHooks, createHook: () => () => {} };";

/**
 * The SDK takes a stack trace of every promise in a workflow, only to answer the query `__stack_trace`. That is much of
 * the workflow thread's time, and there is no option for it. So the threads that `create` starts go without the hook.
 * Errors keep their stack traces.
 */
export async function withoutPromiseStacks<T>(create: () => Promise<T>): Promise<T> {
  const { Worker } = threads;
  threads.Worker = class extends Worker {
    constructor(file: string | URL) {
      super(`${PRELUDE} require(${JSON.stringify(file)});`, { eval: true });
    }
  };
  try {
    return await create();
  } finally {
    threads.Worker = Worker;
  }
}
