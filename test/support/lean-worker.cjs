// Preloaded into the workers that a cluster test starts for itself, to save processor time.
const v8 = process.getBuiltinModule('node:v8');

// The SDK then runs workflows on the main thread, and does not load itself a second time.
process.env.TEMPORAL_DEBUG = 'true';
// As src/worker/promise-stacks.ts does for a thread.
v8.promiseHooks = { ...v8.promiseHooks, createHook: () => () => undefined };
// These workers are too short-lived for the optimising compiler to pay, except on their hottest code.
v8.setFlagsFromString('--interrupt-budget=2000000');
// The worker's one flag trades time for memory.
v8.setFlagsFromString = () => undefined;
