export { apply } from './apply/index.js';
export { outbox } from './notify/outbox.js';
export { pipeline } from './pipeline/index.js';
export { release } from './release/index.js';
export { rollout } from './rollout/index.js';
export { schedulerUpgrade } from './scheduler-upgrade/index.js';
