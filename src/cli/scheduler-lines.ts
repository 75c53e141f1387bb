import type { SchedulerReport } from '../model/scheduler.js';

export function schedulerLines({ from, to, profiles, flags }: SchedulerReport): string[] {
  const weights = profiles.flatMap(({ name, before, after }) => [
    `Profile ${name}, from ${from} to ${to}`,
    ...[...new Set([...Object.keys(before), ...Object.keys(after)])]
      .sort()
      .map((plugin) => `  ${plugin.padEnd(34)}${before[plugin] ?? 'off'} -> ${after[plugin] ?? 'off'}`),
  ]);
  return [
    ...weights,
    ...flags.removed.map((flag) => `Flag removed: ${flag}`),
    ...flags.added.map((flag) => `Flag added: ${flag}`),
  ];
}
