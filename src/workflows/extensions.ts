import { pipelineStage } from './pipeline/extension.js';
import type { Extension } from './rollout/extension.js';
import { schedulerRollout } from './scheduler-upgrade/extension.js';

/** The order is that of their activities in a history, so a new one goes last. */
export const EXTENSIONS: Extension[] = [pipelineStage, schedulerRollout];
