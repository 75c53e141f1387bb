/** The input with `verifyFor: 0`, wherever that applies and the input does not say otherwise. */
export function unverified(type: string, input: any) {
  if (type === 'rollout' || type === 'release' || (type === 'schedulerUpgrade' && (input.image ?? input.to)))
    return { verifyFor: 0, ...input };
  if (type !== 'pipeline' || !Array.isArray(input.stages)) return input;
  const inStage = ([field, value]) => [field, value && typeof value === 'object' ? unverified(field, value) : value];
  return { ...input, stages: input.stages.map((stage) => Object.fromEntries(Object.entries(stage).map(inStage))) };
}

export function unverifiedCommand(args: string[]) {
  const has = (...flags: string[]) => args.some((arg) => flags.includes(arg.split('=')[0]!));
  const rolls =
    ['start', 'undo', 'deploy'].includes(args[0]!) ||
    args.slice(0, 2).join() === 'pipeline,start' ||
    (args[1] === 'upgrade' && has('--image', '--to'));
  return rolls && !has('--verify-for') ? beforeHelms(args, '--verify-for=0') : args;
}

/** Adds flags to a command line, ahead of those that are for Helm. */
export function beforeHelms(args: string[], ...flags: string[]) {
  return args.toSpliced(args.includes('--') ? args.indexOf('--') : args.length, 0, ...flags);
}
