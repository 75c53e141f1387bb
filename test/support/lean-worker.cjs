// Preloaded into the workers of the cluster tests, to save processor time.
const v8 = process.getBuiltinModule('node:v8');

// The SDK's hook takes a stack trace of every promise in a workflow, only for the query __stack_trace.
v8.promiseHooks.createHook = () => () => undefined;
// The worker's one flag trades time for memory, and makes V8 compile Node's own modules again for each thread.
v8.setFlagsFromString = () => undefined;
