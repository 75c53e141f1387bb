import type { Result } from '../../model/result.js';
import type { ProfileWeights, SchedulerReport, WeightChange } from '../../model/scheduler.js';
import type { Output } from './output.js';

function table(profile: string, plugins: string[], figuresOf: (plugin: string) => string): string[] {
  const width = Math.max(...plugins.map((plugin) => plugin.length));
  const lines = plugins.map((plugin) => `  ${plugin.padEnd(width)}  ${figuresOf(plugin)}`);
  return [`Profile ${profile}`, ...(lines.length > 0 ? lines : ['  No plugin scores.'])];
}

export function weightLines({ name, scoreWeights }: ProfileWeights): string[] {
  return table(name, Object.keys(scoreWeights), (plugin) => String(scoreWeights[plugin]));
}

export function weightChangeLines({ name, before, after }: WeightChange): string[] {
  const plugins = Object.keys({ ...before, ...after }).sort();
  return table(
    name,
    plugins,
    (plugin) => `${String(before[plugin] ?? 'off').padStart(5)} -> ${after[plugin] ?? 'off'}`,
  );
}

function schedulerLines({ from, to, profiles, flags }: SchedulerReport): string[] {
  return [
    `Weights from ${from} to ${to}`,
    ...profiles.flatMap(weightChangeLines),
    ...flags.removed.map((flag) => `Flag removed: ${flag}`),
    ...flags.added.map((flag) => `Flag added: ${flag}`),
  ];
}

/**
 * Says what changed in a scheduler, and gives the lines for standard output in place of `lines`. It does not go by the
 * workflow's type, because a rollout that takes over an upgrade has the report too.
 */
export function withSchedulerReport(output: Output, { scheduler, outcome, dryRun }: Result, lines: string[]): string[] {
  if (!scheduler) return lines;
  const { file } = scheduler;
  if (dryRun ?? (outcome === 'succeeded' || file !== undefined)) output.say(...schedulerLines(scheduler));
  if (file === undefined) return lines;
  if (dryRun) return [...file.split('\n'), ...lines];
  // Standard output then holds the file alone, so that it can be redirected.
  output.say(...lines);
  return file.trimEnd().split('\n');
}
