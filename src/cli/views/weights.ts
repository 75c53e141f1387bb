import type { ProfileWeights, WeightChange } from '../../model/scheduler.js';

function table(profile: string, rows: [plugin: string, figures: string][]): string[] {
  const width = Math.max(...rows.map(([plugin]) => plugin.length));
  const lines = rows.map(([plugin, figures]) => `  ${plugin.padEnd(width)}  ${figures}`);
  return [`Profile ${profile}`, ...(lines.length > 0 ? lines : ['  No plugin scores.'])];
}

export function weightLines({ name, scoreWeights }: ProfileWeights): string[] {
  return table(
    name,
    Object.entries(scoreWeights).map(([plugin, weight]) => [plugin, String(weight)]),
  );
}

export function weightChangeLines({ name, before, after }: WeightChange): string[] {
  const plugins = Object.keys({ ...before, ...after }).sort();
  return table(
    name,
    plugins.map((plugin) => [plugin, `${String(before[plugin] ?? 'off').padStart(5)} -> ${after[plugin] ?? 'off'}`]),
  );
}
