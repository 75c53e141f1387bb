export { rollout } from './rollout.js';
