export { apply } from './apply.js';
export { rollout } from './rollout.js';
export { schedulerUpgrade } from './scheduler-upgrade.js';
export { pipeline } from './pipeline/index.js';
