import type { SchedulerReport } from '../../model/scheduler.js';
import { weightChangeLines } from './weights.js';

export function schedulerLines({ from, to, profiles, flags }: SchedulerReport): string[] {
  return [
    `Weights from ${from} to ${to}`,
    ...profiles.flatMap(weightChangeLines),
    ...flags.removed.map((flag) => `Flag removed: ${flag}`),
    ...flags.added.map((flag) => `Flag added: ${flag}`),
  ];
}
