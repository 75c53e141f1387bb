// Preloaded into the workers of the cluster tests, to save processor time.
const v8 = process.getBuiltinModule('node:v8');

// Most of these workers are too short-lived for the optimising compiler to pay, except on their hottest code.
v8.setFlagsFromString('--interrupt-budget=2000000');
// The worker's one flag trades time for memory.
v8.setFlagsFromString = () => undefined;
