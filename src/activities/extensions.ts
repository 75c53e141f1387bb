import type { Resolution } from '../lock/lease.js';
import type { Reports } from '../model/extensions.js';
import { pipelineStage } from './pipeline/extension.js';
import type { Extension } from './rollout/extension.js';
import { schedulerRollout } from './scheduler/extension.js';

export const EXTENSIONS: Extension[] = [pipelineStage, schedulerRollout];

export function reportsOf(resolution: Resolution): Reports {
  return EXTENSIONS.reduce<Reports>((reports, extension) => ({ ...reports, ...extension.report?.(resolution) }), {});
}
